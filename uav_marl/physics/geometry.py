"""Distances and borders. Positions have x (east), y (north) and, for UAVs, h on their last axis."""

import numpy as np

from uav_marl.physics.arrays import FloatArray


def squared_distance_m2(uav_m: FloatArray, user_m: FloatArray) -> FloatArray:
    """Squared horizontal distances ``[..., uav, user]`` from ``[..., uav, 2 or 3]`` and ``[..., user, 2]``."""
    east_m = user_m[..., None, :, 0] - uav_m[..., 0:1]
    north_m = user_m[..., None, :, 1] - uav_m[..., 1:2]
    east_m *= east_m
    north_m *= north_m
    east_m += north_m
    return east_m


def length(vectors: FloatArray) -> FloatArray:
    """Euclidean length over the last axis."""
    return np.sqrt(np.vecdot(vectors, vectors))


def shorten(vectors: FloatArray, longest: float) -> FloatArray:
    """The vectors, with those longer than ``longest`` (above 0) cut to it."""
    return vectors * (longest / np.maximum(length(vectors), longest))[..., None]


def reflect(position_m: FloatArray, extent_m: FloatArray) -> FloatArray:
    """Folds positions into ``[0, extent]`` as mirrors at both ends would, from any distance."""
    period_m = extent_m + extent_m
    folded_m = np.abs(position_m - period_m * np.rint(position_m / period_m))
    return np.minimum(folded_m, extent_m, out=folded_m)  # rounding can leave it one step outside
