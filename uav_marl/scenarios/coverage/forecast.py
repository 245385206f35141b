"""What one UAV can expect at other places, if its teammates stay where they are. It uses the simulator's own model."""

from typing import NamedTuple

import numpy as np

from uav_marl.physics.arrays import FloatArray, ratio, total
from uav_marl.physics.fairness import fair_total
from uav_marl.physics.geometry import squared_distance_m2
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
    horizontal_m = np.sqrt(squared_distance_m2(uav_m, user_m))
    return horizontal_m, model.mean_snr_db(horizontal_m, uav_m[..., 2:])


def teammates(model: CoverageModel, mate_m: FloatArray, user_m: FloatArray) -> Teammates | None:
    if not mate_m.shape[-2]:
        return None
    horizontal_m, snr_db = links(model, mate_m, user_m)
    snr = from_db(snr_db)
    return Teammates(snr.max(-2), snr.sum(-2), horizontal_m.min(-2))


def _chance(model: CoverageModel, snr_db: FloatArray) -> FloatArray:
    """That shadowing leaves the link above the threshold. tanh stands in for the Gaussian's slower integral."""
    spread_db = max(model.config.channel.shadowing_db, 0.05)
    return 0.5 + 0.5 * np.tanh((snr_db - model.config.radio.snr_threshold_db) * (0.85 / spread_db))


def outlook(model: CoverageModel, place_m: FloatArray, user_m: FloatArray, mates: Teammates | None) -> Outlook:
    distance_m, snr_db = links(model, place_m, user_m)
    snr = from_db(snr_db)
    if mates is None:
        chance = _chance(model, snr_db)
        return Outlook(snr, chance, chance, distance_m)
    best, every, nearest_m = (values[..., None, :] for values in mates)
    if model.config.radio.spectrum == "shared":
        snr, best = snr / (1 + every), best / (1 + (every - best) + snr)
        snr_db = to_db(snr + 1e-30)
    own_chance, their_chance = _chance(model, snr_db), _chance(model, to_db(best + 1e-30))
    chance = own_chance + their_chance - own_chance * their_chance
    return Outlook(snr, own_chance * (snr >= best), chance, np.minimum(distance_m, nearest_m))


def favouring(scores: FloatArray, demand: FloatArray) -> FloatArray:
    """``bandwidth`` entries: +1 for the user with demand and the highest score, and −1 for the rest."""
    favourite = np.where(demand > 0, scores, -np.inf).argmax(-1, keepdims=True)
    return np.where(np.arange(scores.shape[-1]) == favourite, np.float32(1), np.float32(-1))


def best_bandwidth(model: CoverageModel, snr: FloatArray, demand: FloatArray) -> FloatArray:
    """The best link takes all that it may for the sum of rates; equal shares are best for the fair one."""
    return np.zeros_like(snr) if model.config.reward.throughput == "fair" else favouring(snr, demand)


def expected_rate(model: CoverageModel, view: Outlook, demand: FloatArray) -> FloatArray:
    """This UAV's part of the reward's rate at each place, if it shares its band as well as can be."""
    served = view.own_chance * demand[..., None, :]
    rates_mbps = model.rates_mbps(view.snr, served, best_bandwidth(model, view.snr * served, served))
    fair = model.config.reward.throughput == "fair"
    throughput_mbps = fair_total(ratio(rates_mbps, served), served) if fair else total(rates_mbps)
    return model.rate(throughput_mbps * np.minimum(total(served), 1))


def expected_reward(
    model: CoverageModel, view: Outlook, weights: FloatArray, rate: FloatArray | float = 0
) -> FloatArray:
    """At each place, for users who have demand with these ``weights`` ``[..., user]``."""
    shares = ratio(weights, total(weights)[..., None])[..., None, :]
    return model.weigh(rate, np.vecdot(view.chance, shares), np.vecdot(view.distance_m, shares))


def hover_values(
    model: CoverageModel, place_m: FloatArray, user_m: FloatArray, demand: FloatArray, mate_m: FloatArray
) -> FloatArray:
    """The service and distance terms to expect in the long run, at the lowest altitude above each of ``place_m``.

    Among many users, an even sample from west to east stands in for all, which keeps the cost linear.
    """
    if (users := user_m.shape[-2]) > MAX_WITNESSES:
        order = np.lexsort((user_m[..., 1], user_m[..., 0]))[..., np.linspace(0, users - 1, MAX_WITNESSES).astype(int)]
        user_m, demand = np.take_along_axis(user_m, order[..., None], -2), np.take_along_axis(demand, order, -1)
    view = outlook(model, at_lowest(model, place_m), user_m, teammates(model, mate_m, user_m))
    return expected_reward(model, view, IDLE_WEIGHT + (1 - IDLE_WEIGHT) * demand)


def at_lowest(model: CoverageModel, ground_m: FloatArray) -> FloatArray:
    """``[..., 2]`` as ``[..., 3]``, at the lowest altitude."""
    return np.concatenate([ground_m, np.broadcast_to(model.lowest_m, (*ground_m.shape[:-1], 1))], -1)
