"""What one UAV can expect at other places, if its teammates stay where they are. It uses the simulator's own model."""

import math
from typing import NamedTuple

import numpy as np

from uav_marl.physics.arrays import TINY, Constant, FloatArray, as_float, namespace, ratio, total
from uav_marl.physics.channel import sinr
from uav_marl.physics.fairness import fair_total
from uav_marl.physics.geometry import distance_m
from uav_marl.physics.units import from_db, to_db
from uav_marl.scenarios.coverage.model import CoverageModel

IDLE_WEIGHT = 0.7  # an idle user will mostly have demand by the time that a UAV gets anywhere
MAX_WITNESSES = 96


class Teammates(NamedTuple):
    """What the other UAVs offer each user, on ``[..., user]``."""

    best_snr: FloatArray
    total_snr: FloatArray
    nearest_m: FloatArray


class Outlook(NamedTuple):
    """On ``[..., place, user]``."""

    snr: FloatArray
    own_chance: FloatArray  # that this UAV reaches the user
    chance: FloatArray  # that any does
    distance_m: FloatArray  # to the nearest


def links(model: CoverageModel, uav_m: FloatArray, user_m: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Horizontal distances and mean SNRs in dB, on ``[..., uav, user]``."""
    horizontal_m = distance_m(uav_m, user_m)
    return horizontal_m, model.mean_snr_db(horizontal_m, uav_m[..., 2:])


def teammates(model: CoverageModel, mate_m: FloatArray, user_m: FloatArray) -> Teammates | None:
    if not mate_m.shape[-2]:
        return None
    horizontal_m, snr_db = links(model, mate_m, user_m)
    xp, snr = namespace(snr_db), from_db(snr_db)
    return Teammates(xp.max(snr, axis=-2), snr.sum(-2), xp.min(horizontal_m, axis=-2))


def _chance(model: CoverageModel, snr_db: FloatArray) -> FloatArray:
    """That shadowing leaves the link above the threshold. tanh stands in for the Gaussian's slower integral."""
    spread_db = max(model.config.channel.shadowing_db, 0.05)
    return 0.5 + 0.5 * namespace(snr_db).tanh((snr_db - model.config.radio.snr_threshold_db) * (0.85 / spread_db))


def outlook(model: CoverageModel, place_m: FloatArray, user_m: FloatArray, mates: Teammates | None) -> Outlook:
    own_m, snr_db = links(model, place_m, user_m)
    snr = from_db(snr_db)
    if mates is None:
        chance = _chance(model, snr_db)
        return Outlook(snr, chance, chance, own_m)
    best, every, nearest_m = (values[..., None, :] for values in mates)
    if model.shares_a_band:
        snr, best = sinr(snr, every), sinr(best, every - best + snr)
        snr_db = to_db(snr + TINY)
    own_chance, their_chance = _chance(model, snr_db), _chance(model, to_db(best + TINY))
    chance = own_chance + their_chance - own_chance * their_chance
    return Outlook(snr, own_chance * model.wins(snr, best), chance, namespace(snr).minimum(own_m, nearest_m))


def favouring(scores: FloatArray, demand: FloatArray) -> FloatArray:
    """``bandwidth`` entries: +1 for the user with demand and the highest score, and −1 for the rest."""
    xp = namespace(scores)
    favourite = xp.argmax(xp.where(demand > 0, scores, -math.inf), axis=-1, keepdims=True)
    return 2 * as_float(xp.arange(scores.shape[-1], device=scores.device) == favourite) - 1


def best_bandwidth(model: CoverageModel, snr: FloatArray, demand: FloatArray) -> FloatArray:
    """The best link takes all that it may for the sum of rates; equal shares are best for the fair one."""
    return namespace(snr).zeros_like(snr) if model.config.reward.throughput == "fair" else favouring(snr, demand)


def expected_rate(model: CoverageModel, view: Outlook, demand: FloatArray) -> FloatArray:
    """This UAV's part of the reward's rate at each place, if it shares its band as well as can be."""
    served = view.own_chance * demand[..., None, :]
    rates_mbps = model.rates_mbps(view.snr, served, best_bandwidth(model, view.snr * served, served))
    fair = model.config.reward.throughput == "fair"
    throughput_mbps = fair_total(ratio(rates_mbps, served), served) if fair else total(rates_mbps)
    return model.rate(throughput_mbps * total(served).clip(None, 1))


def expected_reward(
    model: CoverageModel, view: Outlook, weights: FloatArray, rate: FloatArray | float = 0
) -> FloatArray:
    """At each place, for users who have demand with these ``weights`` ``[..., user]``."""
    shares = ratio(weights, total(weights)[..., None])[..., None, :]
    xp = namespace(shares)
    return model.weigh(rate, xp.vecdot(view.chance, shares), xp.vecdot(view.distance_m, shares))


def hover_values(
    model: CoverageModel, place_m: FloatArray, user_m: FloatArray, demand: FloatArray, mate_m: FloatArray
) -> FloatArray:
    """The service and distance terms to expect in the long run, at the lowest altitude above each of ``place_m``.

    Among many users, an even sample from west to east stands in for all, which keeps the cost linear.
    """
    if (users := user_m.shape[-2]) > MAX_WITNESSES:
        xp = namespace(user_m)
        northwards = xp.argsort(user_m[..., 1], axis=-1, stable=True)
        eastwards = xp.argsort(xp.take_along_axis(user_m[..., 0], northwards, axis=-1), axis=-1, stable=True)
        sample = Constant(np.linspace(0, users - 1, MAX_WITNESSES), np.int64).like(user_m)
        order = xp.take_along_axis(northwards, eastwards[..., sample], axis=-1)
        user_m, demand = (
            xp.take_along_axis(user_m, order[..., None], axis=-2),
            xp.take_along_axis(demand, order, axis=-1),
        )
    view = outlook(model, at_lowest(model, place_m), user_m, teammates(model, mate_m, user_m))
    return expected_reward(model, view, IDLE_WEIGHT + (1 - IDLE_WEIGHT) * demand)


def at_lowest(model: CoverageModel, ground_m: FloatArray) -> FloatArray:
    """``[..., 2]`` as ``[..., 3]``, at the lowest altitude."""
    xp = namespace(ground_m)
    return xp.concat([ground_m, xp.full_like(ground_m[..., :1], model.lowest_m)], axis=-1)
