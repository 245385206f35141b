"""Sharing users out among UAVs."""

from uav_marl.physics.arrays import FloatArray, as_float, namespace, only_least, total
from uav_marl.physics.assignment import assigned
from uav_marl.physics.geometry import squared_distance_m2

K_MEANS_ROUNDS = 5
SWITCH_GAIN = 0.85  # clusters away from the UAVs must be this much tighter, or near-ties would send them to and fro


def _k_means(centre_m: FloatArray, user_m: FloatArray) -> tuple[FloatArray, FloatArray]:
    xp = namespace(user_m)
    for _ in range(K_MEANS_ROUNDS):
        centre_m = centroids_m(as_float(only_least(squared_distance_m2(centre_m, user_m))), user_m, centre_m)
    return centre_m, total(xp.min(squared_distance_m2(centre_m, user_m), axis=1))


def centroids_m(members: FloatArray, user_m: FloatArray, otherwise_m: FloatArray) -> FloatArray:
    """Of each UAV's ``members`` ``[world, uav, user]``, or ``otherwise_m`` if it has none."""
    xp, counts = namespace(user_m), total(members)[..., None]
    return xp.where(counts > 0, members @ user_m / xp.maximum(counts, 1), otherwise_m)


def matched_m(uav_m: FloatArray, place_m: FloatArray) -> FloatArray:
    """The places ``[world, uav, 2]``, shared out among the UAVs so that the squared flights are least in sum."""
    return namespace(uav_m).take_along_axis(place_m, assigned(squared_distance_m2(uav_m, place_m))[..., None], axis=1)


def cluster_centres_m(uav_m: FloatArray, user_m: FloatArray) -> FloatArray:
    """A k-means centre ``[world, uav, 2]`` for each UAV."""
    xp, spread_m = namespace(uav_m), []
    worlds = xp.arange(uav_m.shape[0], device=uav_m.device)
    gap_m2 = squared_distance_m2(xp.mean(user_m, axis=1, keepdims=True), user_m)[:, 0]
    for index in range(uav_m.shape[1]):  # each the user farthest from those before
        spread_m.append(user_m[worlds, xp.argmax(gap_m2, axis=1)][:, None])
        to_new_m2 = squared_distance_m2(spread_m[-1], user_m)[:, 0]
        gap_m2 = xp.minimum(gap_m2, to_new_m2) if index else to_new_m2
    near_m, near_error = _k_means(uav_m[..., :2], user_m)
    far_m, far_error = _k_means(xp.concat(spread_m, axis=1), user_m)
    return matched_m(uav_m, xp.where((far_error < SWITCH_GAIN * near_error)[:, None, None], far_m, near_m))
