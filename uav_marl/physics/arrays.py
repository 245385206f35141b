"""Array types, and the few reductions that the equations share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy's stubs widen float32 in most arithmetic, so these names document the dtype rather than enforce it.
FloatArray = NDArray[Any]
BoolArray = NDArray[Any]
IntArray = NDArray[Any]

TINY = np.float32(1e-30)


def ratio(part: FloatArray, whole: FloatArray) -> FloatArray:
    """``part / whole`` for a whole that is never negative; 0 where both are 0."""
    return part / (whole + TINY)


def total(values: FloatArray) -> FloatArray:
    """The sum over the last axis, in float32. Unlike a matrix product, it rounds alike in batches of any size."""
    return np.add.reduce(values, -1, np.float32)


def one_hot(index: IntArray, uavs: int) -> BoolArray:
    """``[..., user]`` indices of UAVs as a ``[..., uav, user]`` mask."""
    return index[..., None, :] == np.arange(uavs)[:, None]


def only_least(cost: FloatArray) -> BoolArray:
    """Marks, in ``[..., uav, user]``, the UAV that costs each user least: the lowest index on a tie."""
    return one_hot(cost.argmin(-2), cost.shape[-2])


def owner(mask: BoolArray) -> IntArray:
    """The UAV that a ``[..., uav, user]`` mask marks for each user, or −1."""
    return np.where(mask.any(-2), mask.argmax(-2), -1)
