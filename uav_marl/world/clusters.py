"""Sharing users out among UAVs."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from uav_marl.physics.arrays import FloatArray, only_least, total
from uav_marl.physics.geometry import squared_distance_m2

K_MEANS_ROUNDS = 5
SWITCH_GAIN = 0.85  # clusters away from the UAVs must be this much tighter, or near-ties would send them to and fro


def _k_means(centre_m: FloatArray, user_m: FloatArray) -> tuple[FloatArray, FloatArray]:
    for _ in range(K_MEANS_ROUNDS):
        members = only_least(squared_distance_m2(centre_m, user_m)).astype(np.float32)
        counts = total(members)[..., None]
        centre_m = np.where(counts > 0, members @ user_m / np.maximum(counts, 1), centre_m)
    return centre_m, total(squared_distance_m2(centre_m, user_m).min(1))


def matched_m(uav_m: FloatArray, place_m: FloatArray) -> FloatArray:
    """The places ``[world, uav, 2]``, shared out among the UAVs so that the squared flights are least in sum."""
    order = np.array([linear_sum_assignment(costs)[1] for costs in squared_distance_m2(uav_m, place_m)])
    return np.take_along_axis(place_m, order[..., None], 1)


def cluster_centres_m(uav_m: FloatArray, user_m: FloatArray) -> FloatArray:
    """A k-means centre ``[world, uav, 2]`` for each UAV."""
    worlds, uavs = np.arange(len(uav_m)), uav_m.shape[1]
    spread_m = np.empty((len(worlds), uavs, 2), np.float32)
    gap_m2 = squared_distance_m2(user_m.mean(1, keepdims=True), user_m)[:, 0]
    for index in range(uavs):  # each the user farthest from those before
        spread_m[:, index] = user_m[worlds, gap_m2.argmax(1)]
        to_new_m2 = squared_distance_m2(spread_m[:, index, None], user_m)[:, 0]
        gap_m2 = np.minimum(gap_m2, to_new_m2) if index else to_new_m2
    (near_m, near_error), (far_m, far_error) = _k_means(uav_m[..., :2], user_m), _k_means(spread_m, user_m)
    return matched_m(uav_m, np.where((far_error < SWITCH_GAIN * near_error)[:, None, None], far_m, near_m))
