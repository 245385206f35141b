"""Distances and borders. Positions have x (east), y (north) and, for UAVs, h on their last axis."""

from collections.abc import Callable

import numpy as np

from uav_marl.physics.arrays import BoolArray, FloatArray, east_and_north, namespace


def squared_distance_m2(uav_m: FloatArray, user_m: FloatArray) -> FloatArray:
    """Squared horizontal distances ``[..., uav, user]`` from ``[..., uav, 2 or 3]`` and ``[..., user, 2]``."""
    east_m, north_m = east_and_north(user_m[..., None, :, :])
    east_m, north_m = east_m - uav_m[..., 0:1], north_m - uav_m[..., 1:2]
    east_m *= east_m
    north_m *= north_m
    east_m += north_m
    return east_m


def distance_m(uav_m: FloatArray, user_m: FloatArray) -> FloatArray:
    """The same, but not squared."""
    return namespace(uav_m).sqrt(squared_distance_m2(uav_m, user_m))


def length(vectors: FloatArray) -> FloatArray:
    """Euclidean length over the last axis."""
    xp = namespace(vectors)
    return xp.sqrt(xp.vecdot(vectors, vectors))


def shorten(vectors: FloatArray, longest: float) -> FloatArray:
    """The vectors, with those longer than ``longest`` (above 0) cut to it."""
    xp = namespace(vectors)
    return vectors * (xp.number(longest) / xp.maximum(length(vectors), xp.number(longest)))[..., None]


def reflect(position_m: FloatArray, extent_m: FloatArray) -> FloatArray:
    """Folds positions into ``[0, extent]`` as mirrors at both ends would, from any distance."""
    xp, period_m = namespace(position_m), extent_m + extent_m
    folded_m = xp.abs(position_m - period_m * xp.round(position_m / period_m))
    return xp.minimum(folded_m, extent_m)  # rounding can leave it one step outside


def farthest_m(holds: Callable[[FloatArray], BoolArray], shape: tuple[int, ...]) -> FloatArray:
    """How far something ``holds`` that fails beyond some distance, to within a centimetre, by bisection."""
    near_m: FloatArray = np.zeros(shape, np.float32)
    step_m = np.float32(2**22)
    while step_m > 0.005:
        near_m, step_m = near_m + step_m * holds(near_m + step_m), step_m / 2
    return near_m
