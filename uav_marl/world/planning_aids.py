"""What the scenarios' planners share: reading observations, sharing out users, and keeping out of each other's way."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from uav_marl.physics.arrays import BoolArray, FloatArray, only_least, total
from uav_marl.physics.flight import held_uavs
from uav_marl.physics.geometry import squared_distance_m2
from uav_marl.world.settings import WorldSettings
from uav_marl.world.simulator import simulator_for

K_MEANS_ROUNDS = 5
SWITCH_GAIN = 0.85  # clusters away from the UAVs must be this much tighter, or near-ties would send them to and fro


class Baseline:
    """A policy that learns nothing. It has a simulator for its settings and fields, and never steps it."""

    def __init__(self, config: WorldSettings) -> None:
        self.simulator = simulator_for(config)
        self.config, self.fleet = self.simulator.config, self.simulator.fleet

    def look(self, observations: FloatArray) -> tuple[dict[str, FloatArray], FloatArray, FloatArray]:
        """All fields in the simulator's units, the UAVs ``[world, uav, 3]`` and the users ``[world, user, 2]``."""
        seen = self.simulator.observation_fields.read(observations)
        return seen, seen["uav"], seen["user_xy"][:, 0].reshape(len(seen["uav"]), -1, 2)

    def actions(self, move_m: FloatArray, flight_s: float, **fields: FloatArray | float) -> FloatArray:
        motion = self.fleet.motion_for(move_m / flight_s)
        return self.simulator.action_fields.join(move_m.shape[:2], {"motion": motion, **fields})

    def kept_apart(self, uav_m: FloatArray, move_m: FloatArray, airborne: BoolArray | None = None) -> FloatArray:
        """The moves, but a UAV that would be held turns right, further each time, and in the end waits."""
        separation_m = self.config.uavs.min_separation_m * 1.001  # observations are rounded
        right = np.array([[0.7071, -0.7071, 0], [0.7071, 0.7071, 0], [0, 0, 1]], np.float32)
        for turn in right, right, 0 * right:
            move_m = self.fleet.inside(uav_m + move_m) - uav_m
            held = held_uavs(uav_m, move_m, separation_m, airborne)
            if not held.any():
                break
            move_m = np.where(held[..., None], move_m @ turn, move_m)
        return move_m


def _k_means(centre_m: FloatArray, user_m: FloatArray) -> tuple[FloatArray, FloatArray]:
    for _ in range(K_MEANS_ROUNDS):
        members = only_least(squared_distance_m2(centre_m, user_m)).astype(np.float32)
        counts = total(members)[..., None]
        centre_m = np.where(counts > 0, members @ user_m / np.maximum(counts, 1), centre_m)
    return centre_m, total(squared_distance_m2(centre_m, user_m).min(1))


def cluster_centres_m(uav_m: FloatArray, user_m: FloatArray) -> FloatArray:
    """A k-means centre ``[world, uav, 2]`` for each UAV, matched so that the squared flights are least in sum."""
    worlds, uavs = np.arange(len(uav_m)), uav_m.shape[1]
    spread_m = np.empty((len(worlds), uavs, 2), np.float32)
    gap_m2 = squared_distance_m2(user_m.mean(1, keepdims=True), user_m)[:, 0]
    for index in range(uavs):  # each the user farthest from those before
        spread_m[:, index] = user_m[worlds, gap_m2.argmax(1)]
        to_new_m2 = squared_distance_m2(spread_m[:, index, None], user_m)[:, 0]
        gap_m2 = np.minimum(gap_m2, to_new_m2) if index else to_new_m2
    (near_m, near_error), (far_m, far_error) = _k_means(uav_m[..., :2], user_m), _k_means(spread_m, user_m)
    centre_m = np.where((far_error < SWITCH_GAIN * near_error)[:, None, None], far_m, near_m)
    order = np.array([linear_sum_assignment(costs)[1] for costs in squared_distance_m2(uav_m, centre_m)])
    return centre_m[worlds[:, None], order]


def best_of_others(values: FloatArray) -> FloatArray:
    """For each entry of ``[world, uav, user]``, the largest among the other UAVs' entries for that user."""
    second, first = np.moveaxis(np.partition(values, -2, axis=1)[:, -2:, None], 1, 0)
    return np.where(values == first, second, first)


def pick(options: FloatArray, scores: FloatArray) -> FloatArray:
    """Of ``[..., option, entry]``, the one with the highest of ``scores`` ``[..., option]``."""
    return np.take_along_axis(options, scores.argmax(-1)[..., None, None], -2)[..., 0, :]


def least_indices(costs: FloatArray, count: int) -> FloatArray:
    """Where the ``count`` least entries along the last axis are, or all if there are fewer; in no order."""
    return np.argpartition(costs, min(count, costs.shape[-1]) - 1, -1)[..., :count]
