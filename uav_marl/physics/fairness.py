"""Measures of how evenly something is shared."""

import numpy as np

from uav_marl.physics.arrays import FloatArray, ratio, total


def jain_index(amounts: FloatArray, members: FloatArray | int) -> FloatArray:
    """``(Σx)² / (n·Σx²)`` over the last axis, for n ``members``; 0 if nobody has anything.

    Entries that are not members must be 0.
    """
    whole = total(amounts)
    return np.minimum(ratio(whole * whole, members * total(amounts * amounts)), 1)


def fair_total(amounts: FloatArray, members: FloatArray) -> FloatArray:
    """The number of members times their geometric mean, over the last axis.

    ``members`` is a mask, or each entry's chance of being one.
    """
    count = total(members)
    return count * np.exp(ratio(total(members * np.log(np.maximum(amounts, 1e-30))), count))
