"""Array types, and the few reductions that the equations share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy's stubs widen float32 in most arithmetic, so these names document the dtype rather than enforce it.
FloatArray = NDArray[Any]
BoolArray = NDArray[Any]
IntArray = NDArray[Any]

TINY = np.array(1e-30, np.float32)  # an array, since NumPy converts a scalar anew in every operation


def ratio(part: FloatArray | float, whole: FloatArray | float) -> FloatArray:
    """``part / whole`` for a whole that is never negative; 0 where both are 0."""
    return part / (whole + TINY)


def total(values: FloatArray) -> FloatArray:
    """The sum over the last axis, in float32. Unlike a matrix product, it rounds alike in batches of any size."""
    return np.add.reduce(values, -1, np.float32)


def unsorted(values: FloatArray, order: IntArray) -> FloatArray:
    """Puts back values that were taken in ``order`` along the last axis."""
    result = np.empty_like(values)
    np.put_along_axis(result, order, values, -1)
    return result


def only_least(cost: FloatArray, allowed: BoolArray | None = None) -> BoolArray:
    """Marks, in ``[..., uav, user]``, the UAV that costs each user least, if it is ``allowed``; on a tie the first."""
    marked = cost == np.minimum.reduce(cost, -2, keepdims=True)
    if allowed is not None:
        marked &= allowed
    # Ties are rare, and argmin along this axis would take several times as long.
    if np.count_nonzero(marked) > np.count_nonzero(np.logical_or.reduce(marked, -2)):
        marked &= marked.cumsum(-2) == 1
    return marked


def owner(mask: BoolArray) -> IntArray:
    """The UAV that a ``[..., uav, user]`` mask marks for each user, or −1."""
    return np.where(mask.any(-2), mask.argmax(-2), -1)
