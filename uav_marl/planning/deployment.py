"""From chosen candidates to UAVs in the air: who goes to which, and where exactly each hovers."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog, minimize
from scipy.spatial.distance import cdist

from uav_marl.errors import InputError
from uav_marl.physics.arrays import FloatArray, IntArray
from uav_marl.planning.budget import Budget
from uav_marl.planning.placement import SLACK_M

CENTRING_ROUNDS = 3


@dataclass
class Deployment:
    position_m: FloatArray  # [uav, 3]
    taken: IntArray  # [row, uav]: how many of a row's people each UAV takes


def assign(distance_m: FloatArray, people: IntArray, radius_m: FloatArray, capacity: FloatArray) -> IntArray:
    """As many people as fit, each to as near a UAV as may be. Distances are ``[row, uav]``."""
    within = (distance_m <= radius_m) & (people > 0)[:, None]
    taken = np.zeros(within.shape, int)
    rows = np.flatnonzero(within.any(1))
    taken[rows, np.where(within, distance_m, np.inf)[rows].argmin(1)] = people[rows]
    if (taken.sum(0) <= capacity).all():
        return taken
    row, uav = within.nonzero()
    links = np.arange(len(row))
    matrix = sparse.coo_array(
        (np.ones(2 * len(row)), (np.append(row, len(people) + uav), np.tile(links, 2))), (sum(within.shape), len(row))
    )
    # A transport problem, so its best corner is whole people. One more person outweighs any chain of longer links.
    costs = np.square(distance_m[row, uav] / radius_m.max()) / (len(capacity) + 1) - 1
    taken[row, uav] = np.rint(linprog(costs, matrix, np.append(people, capacity)).x)
    return taken


def _centre_m(point_m: FloatArray, start_m: FloatArray) -> FloatArray:
    """Of the smallest circle round the points; never worse than ``start_m``."""

    def farthest_m(place_m: FloatArray) -> float:
        return np.linalg.norm(point_m - place_m, axis=1).max()

    simplex_m = (point_m.min(0) + point_m.max(0)) / 2 + np.array([[0, 0], [30, 0], [0, 30]])
    found_m = minimize(
        farthest_m, simplex_m[0], method="Nelder-Mead", options={"initial_simplex": simplex_m, "xatol": 0.01}
    ).x
    return min(start_m, found_m, key=farthest_m)


def deploy(
    place_m: FloatArray, radius_m: FloatArray, uavs: int, point_m: FloatArray, people: IntArray, budget: Budget
) -> Deployment:
    """Centres each UAV over its people, since a best placement tends to leave some on the rim.

    UAVs beyond those that were placed go above the people who are farthest from any.
    """
    while len(place_m) < uavs:
        farthest = (cdist(point_m, place_m).min(1) * (people > 0)).argmax()
        place_m, radius_m = np.vstack([place_m, point_m[farthest]]), np.append(radius_m, budget.reach_m)
    capacity, place_m = np.array([budget.capacity(one_m) for one_m in radius_m]), place_m.copy()
    for _ in range(CENTRING_ROUNDS):
        taken = assign(cdist(point_m, place_m), people, radius_m - SLACK_M, capacity)
        for uav in np.flatnonzero(taken.any(0)):
            place_m[uav] = _centre_m(point_m[taken[:, uav] > 0], place_m[uav])
    place_m = _kept_apart(place_m, budget).round(2)
    distance_m = cdist(point_m, place_m)
    taken = assign(distance_m, people, radius_m, capacity)
    worst_m = (distance_m * (taken > 0)).max(0)
    height_m = budget.heights_m[budget.snr_db(worst_m[:, None], budget.heights_m).argmax(1)]
    return Deployment(
        np.column_stack([place_m, height_m.astype(float).round(2).clip(*budget.model.config.uavs.altitude_m)]), taken
    )


def _kept_apart(place_m: FloatArray, budget: Budget) -> FloatArray:
    """Moves a UAV that is too near an earlier one outwards on a spiral, as where several serve one crowd."""
    config = budget.model.config
    gap_m, turns = config.uavs.min_separation_m + SLACK_M, np.arange(4000)
    spiral_m = (0.5 * gap_m * np.sqrt(turns))[:, None] * np.stack([np.cos(2.4 * turns), np.sin(2.4 * turns)], -1)
    result_m = np.empty((0, 2))
    for one_m in place_m:
        option_m = (one_m + spiral_m).clip(0, config.area_m)
        free = (cdist(option_m, result_m) >= gap_m).all(1)
        if not free.any():
            raise InputError(f"the site has no room for {len(place_m)} UAVs at uavs.min_separation_m from each other")
        result_m = np.vstack([result_m, option_m[free.argmax()]])
    return result_m
