"""Measures of how evenly something is shared."""

from uav_marl.physics.arrays import TINY, FloatArray, namespace, ratio, total


def jain_index(amounts: FloatArray, members: FloatArray | int, whole: FloatArray | None = None) -> FloatArray:
    """``(Σx)² / (n·Σx²)`` over the last axis, for n ``members``; 0 if nobody has anything.

    Entries that are not members must be 0. ``whole`` is Σx, if that is at hand.
    """
    whole = total(amounts) if whole is None else whole
    xp = namespace(whole)
    return xp.minimum(ratio(whole * whole, members * xp.vecdot(amounts, amounts)), xp.number(1))


def fair_total(amounts: FloatArray, members: FloatArray) -> FloatArray:
    """The number of members times their geometric mean, over the last axis.

    ``members`` is a mask, or each entry's chance of being one.
    """
    xp, count = namespace(amounts), total(members)
    return count * xp.exp(ratio(total(members * xp.log(xp.maximum(amounts, TINY))), count))
