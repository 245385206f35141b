"""Stations from which a fleet can keep villages online."""

from typing import NamedTuple

import numpy as np

from uav_marl.physics.arrays import Constant, FloatArray, IntArray, as_float, namespace, pick, ratio, total
from uav_marl.physics.geometry import distance_m, length, shorten, squared_distance_m2
from uav_marl.scenarios.relay.model import RelayModel
from uav_marl.scenarios.relay.villages import Groups, share_in_reach

LINK_SLACK = 0.999  # of the backhaul's range, as observations are rounded
# Ways to grow a tree of stations: how many spreads of a village must be in reach, and how much a further hop deters.
GROWTHS = Constant([(spreads, power) for spreads in (0, 1, 2) for power in (0.3, 1, 2)])
POLISH_ROUNDS, POLISH_TRIES = 40, 16
PULLS_REACHES = np.geomspace(0.5, 0.1, 6).tolist()
USUALLY_OUT = 0.7  # the share of a fleet that is on station


class Tree(NamedTuple):
    """On ``[..., station]``. Each station links to an earlier one, or to the base, whose index is −1."""

    station_m: FloatArray
    parent: IntArray


def longest_hop_m(model: RelayModel) -> float:
    """How far from another a station may be placed, for the forecast to still count their link."""
    return max(LINK_SLACK**2 * model.config.backhaul.range_m, 1e-3)


def _grown(model: RelayModel, villages: Groups, count: int) -> Tree:
    """One for each way to grow, ``[way, world, station]``. Each station heads for the most users for its hops."""
    xp, hop_m, reach_m = namespace(villages.share), longest_hop_m(model), model.best_reach_m
    growths = GROWTHS.like(villages.share)[..., None, None]
    near_enough_m, power = (reach_m - growths[:, 0] * villages.spread_m).clip(0), growths[:, 1]
    centre_m = xp.broadcast_to(villages.centre_m, (len(growths), *villages.centre_m.shape))
    node_m = xp.broadcast_to(model.base_m.like(centre_m), centre_m.shape)  # each village's nearest
    node, gap_m = xp.full_like(node_m[..., :1], -1), length(centre_m - node_m)
    missing, stations_m, parents = villages.share, [], []
    for index in range(count):
        hops = xp.ceil((gap_m - near_enough_m) / hop_m).clip(1)
        gain = missing / hops**power * (1e-3 + 0.999 * as_float(hops <= count - index))
        from_m = pick(node_m, gain)
        stations_m.append(new_m := from_m + shorten(pick(centre_m, gain) - from_m, hop_m))
        parents.append(pick(node, gain)[..., 0])
        to_new_m = distance_m(new_m[..., None, :], centre_m)[..., 0, :]
        missing = xp.minimum(missing, villages.share * (1 - share_in_reach(to_new_m**2, villages.spread_m, reach_m)))
        nearer = (to_new_m < gap_m - 1)[..., None]  # rounding must not decide between two in one place
        node_m, node = xp.where(nearer, new_m[..., None, :], node_m), xp.where(nearer, index, node)
        gap_m = xp.minimum(gap_m, to_new_m)
    return Tree(xp.stack(stations_m, axis=2), xp.stack(parents, axis=2))


def _in_reach(model: RelayModel, villages: Groups, station_m: FloatArray) -> FloatArray:
    """``[..., world, station, village]``."""
    away_m2 = squared_distance_m2(station_m, villages.centre_m)
    return share_in_reach(away_m2, villages.spread_m[:, None], model.best_reach_m)


def _missed(in_reach: FloatArray) -> FloatArray:
    """The share of each village that the stations up to each leave out, were their reaches independent."""
    return (1 - in_reach).cumprod(-2)


def served_in_turn(model: RelayModel, villages: Groups, station_m: FloatArray) -> FloatArray:
    """The share of the users that the stations up to each reach, ``[..., world, station]``."""
    return total(villages.share[:, None] * (1 - _missed(_in_reach(model, villages, station_m))))


def ranked_tree(model: RelayModel, villages: Groups, count: int) -> Tree:
    """A tree ``[world, station]`` whose first stations are good by themselves, for a fleet that is seldom all out."""
    xp = namespace(villages.share)
    filled = xp.arange(1, count + 1, dtype=xp.float32, device=villages.share.device) / model.config.uavs.count
    weights = xp.exp(-10 * (filled - USUALLY_OUT) ** 2) + 0.01
    trees = _grown(model, villages, count)
    best = xp.argmax(total(weights * served_in_turn(model, villages, trees.station_m)), axis=0)
    worlds = xp.arange(best.shape[0], device=best.device)
    return _pulled(model, villages, Tree(*(part[best, worlds] for part in trees)), weights)


def _pulled(model: RelayModel, villages: Groups, tree: Tree, weights: FloatArray) -> Tree:
    """Users at the edge of reach pull at the stations, and a link that grows too long pulls at both its ends."""
    xp, hop_m, station_m = namespace(weights), longest_hop_m(model), tree.station_m
    first = as_float(tree.parent < 0)[..., None]
    upward = as_float(tree.parent[..., None] == xp.arange(len(weights), device=weights.device))
    base_m, spread_m = first * model.base_m.like(weights), villages.spread_m[:, None]
    for size_reaches in PULLS_REACHES:
        in_reach = _in_reach(model, villages, station_m)
        missed = weights[:, None] * _missed(in_reach)
        at_stake = villages.share[:, None] * (missed.sum(1)[:, None] - missed.cumsum(1) + missed)
        away_m = xp.sqrt(squared_distance_m2(station_m, villages.centre_m) + spread_m**2)
        pull = at_stake * in_reach * (model.best_reach_m**2 / (spread_m * away_m))
        move_m = pull @ villages.centre_m - total(pull)[..., None] * station_m
        longest_m = xp.max(length(move_m), axis=-1)[:, None, None]
        station_m = station_m + size_reaches * model.best_reach_m * ratio(move_m, longest_m + 1)
        link_m = station_m - upward @ station_m - base_m
        excess_m = (link_m - shorten(link_m, hop_m)) / 2
        station_m = station_m - (1 + first) * excess_m + upward.mT @ excess_m
    station_m = xp.minimum(station_m.clip(0), model.area_m.like(weights))
    for index in range(len(weights)):  # from the base outwards, so that in the end every link holds
        from_m = (upward[:, index, None] @ station_m)[:, 0] + base_m[:, index]
        station_m[:, index] = from_m + shorten(station_m[:, index] - from_m, hop_m)
    return Tree(station_m, tree.parent)


def _share_online(model: RelayModel, villages: Groups, station_m: FloatArray) -> FloatArray:
    """``[option, world]``, with UAVs at ``[option, world, uav, 2]``."""
    flat_m = station_m.reshape(-1, *station_m.shape[2:])
    connected = model.connected(flat_m, np.ones(flat_m.shape[:2], bool)).reshape(station_m.shape[:3])
    away_m2 = np.where(connected[..., None], squared_distance_m2(station_m, villages.centre_m), np.inf).min(-2)
    return total(villages.share * share_in_reach(away_m2, villages.spread_m, model.best_reach_m))


def _best(model: RelayModel, villages: Groups, station_m: FloatArray) -> FloatArray:
    return station_m[_share_online(model, villages, station_m).argmax(0), np.arange(station_m.shape[1])]


def grown_stations_m(model: RelayModel, villages: Groups, count: int) -> FloatArray:
    """``[world, count, 2]``: the tree that serves most when all its stations are filled."""
    return _best(model, villages, _grown(model, villages, count).station_m)


def polished_stations_m(model: RelayModel, villages: Groups, station_m: FloatArray) -> FloatArray:
    """The best of many small random moves. Every world gets the same ones, so none depends on its batch."""
    random, count = np.random.default_rng(0), station_m.shape[1]
    for size_m in model.best_reach_m * np.geomspace(0.6, 0.05, POLISH_ROUNDS):
        moves_m = size_m * random.normal(size=(POLISH_TRIES, 1, count, 2))
        moves_m *= random.random((POLISH_TRIES, 1, count, 1)) < 1.5 / count
        moves_m[0] = 0
        station_m = _best(model, villages, (station_m + moves_m).clip(0, model.area_m.values).astype(np.float32))
    return station_m
