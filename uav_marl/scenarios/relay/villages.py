"""Finding villages among the users, and stations from which a fleet can keep them online."""

import math
from typing import NamedTuple, Self

import numpy as np

from uav_marl.physics.arrays import FloatArray, as_float, pick, ratio, total
from uav_marl.physics.geometry import distance_m, shorten, squared_distance_m2
from uav_marl.scenarios.relay.model import RelayModel

SEEDS = 64  # users who are tried as a village's centre
RADIUS_REACHES = 0.8
LINK_SLACK = 0.999  # of the backhaul's range, as observations are rounded
# Ways to grow a tree of stations: how many spreads of a village must be in reach, and how much a further hop deters.
GROWTHS = np.array([(spreads, power) for spreads in (0, 1, 2) for power in (0.3, 1, 2)], np.float32)
POLISH_ROUNDS, POLISH_TRIES = 40, 16


class Villages(NamedTuple):
    """Groups of users that one UAV can reach, the largest first. All on ``[world, village, …]``; some may be empty."""

    centre_m: FloatArray
    share: FloatArray  # of all users
    spread_m: FloatArray  # the standard deviation along each axis
    members: FloatArray  # 0 or 1 for each user

    @classmethod
    def among(cls, user_m: FloatArray, reach_m: float, count: int) -> Self:
        radius_m2, users = (RADIUS_REACHES * reach_m) ** 2, user_m.shape[1]
        seed_m = user_m[:, :: math.ceil(users / SEEDS)]
        near = as_float(squared_distance_m2(seed_m, user_m) <= radius_m2 / 2)
        left = np.ones(user_m.shape[:2], np.float32)
        found: list[tuple[FloatArray, ...]] = []
        while len(found) < count and left.any():
            centre_m = pick(seed_m, (near @ left[..., None])[..., 0])
            for _ in range(2):
                members = left * (squared_distance_m2(centre_m[:, None], user_m)[:, 0] <= radius_m2)
                offset_m = (members[..., None] * (user_m - centre_m[:, None])).sum(1)
                centre_m = centre_m + ratio(offset_m, total(members)[:, None])
            variance_m2 = ratio(
                total(members * squared_distance_m2(centre_m[:, None], user_m)[:, 0]), 2 * total(members)
            )
            found.append((centre_m, total(members) / users, np.sqrt(variance_m2 + (reach_m / 15) ** 2 + 1), members))
            left = left - members
        found += [(centre_m, 0 * found[0][1], found[0][2], 0 * members)] * (count - len(found))
        return cls(*(np.stack(part, 1) for part in zip(*found, strict=True)))


def longest_hop_m(model: RelayModel) -> float:
    """How far from another a station may be placed, for the forecast to still count their link."""
    return max(LINK_SLACK**2 * model.config.backhaul.range_m, 1e-3)


def share_in_reach(away_m2: FloatArray, spread_m: FloatArray, reach_m: float) -> FloatArray:
    """Roughly, of a Gaussian village whose centre is this far, squared, from a UAV."""
    return 0.5 + 0.5 * np.tanh((reach_m - np.sqrt(away_m2 + spread_m * spread_m)) * (0.85 / spread_m))


def share_online(model: RelayModel, villages: Villages, station_m: FloatArray) -> FloatArray:
    """``[option, world]``, with UAVs at ``[option, world, uav, 2]``."""
    flat_m = station_m.reshape(-1, *station_m.shape[2:])
    connected = model.connected(flat_m, np.ones(flat_m.shape[:2], bool)).reshape(station_m.shape[:3])
    away_m2 = np.where(connected[..., None], squared_distance_m2(station_m, villages.centre_m), np.inf).min(-2)
    return total(villages.share * share_in_reach(away_m2, villages.spread_m, model.best_reach_m))


def _best(model: RelayModel, villages: Villages, station_m: FloatArray) -> FloatArray:
    return station_m[share_online(model, villages, station_m).argmax(0), np.arange(station_m.shape[1])]


def grown_stations_m(model: RelayModel, villages: Villages, count: int) -> FloatArray:
    """A tree ``[world, count, 2]`` from the base. Each station heads for the village that gains most for its hops."""
    hop_m, reach_m = longest_hop_m(model), model.best_reach_m
    spreads, power = GROWTHS.T[..., None, None]
    centre_m = np.broadcast_to(villages.centre_m, (len(GROWTHS), *villages.centre_m.shape))
    node_m = np.broadcast_to(model.base_m.values, centre_m.shape)  # each village's nearest, and how far it is
    gap_m, missing, stations_m = np.linalg.norm(centre_m - node_m, axis=-1), villages.share, []
    for left in range(count, 0, -1):
        hops = np.ceil((gap_m - (reach_m - spreads * villages.spread_m).clip(0)) / hop_m).clip(1)
        gain = missing / hops**power * np.where(hops <= left, 1, 1e-3)
        from_m = pick(node_m, gain)
        stations_m.append(new_m := from_m + shorten(pick(centre_m, gain) - from_m, hop_m))
        to_new_m = distance_m(new_m[..., None, :], centre_m)[..., 0, :]
        missing = np.minimum(missing, villages.share * (1 - share_in_reach(to_new_m**2, villages.spread_m, reach_m)))
        node_m, gap_m = (
            np.where((to_new_m < gap_m)[..., None], new_m[..., None, :], node_m),
            np.minimum(gap_m, to_new_m),
        )
    return _best(model, villages, np.stack(stations_m, 2))


def polished_stations_m(model: RelayModel, villages: Villages, station_m: FloatArray) -> FloatArray:
    """The best of many small random moves. Every world gets the same ones, so none depends on its batch."""
    random, count = np.random.default_rng(0), station_m.shape[1]
    for size_m in model.best_reach_m * np.geomspace(0.6, 0.05, POLISH_ROUNDS):
        moves_m = size_m * random.normal(size=(POLISH_TRIES, 1, count, 2))
        moves_m *= random.random((POLISH_TRIES, 1, count, 1)) < 1.5 / count
        moves_m[0] = 0
        station_m = _best(model, villages, (station_m + moves_m).clip(0, model.config.area_m).astype(np.float32))
    return station_m
