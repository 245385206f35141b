"""Conversions between the units that settings use."""

import math
from typing import Any

from uav_marl.physics.arrays import namespace

GIGA = 1e9
MEGA = 1e6
MEGABITS_PER_MB = 8
_DOUBLINGS_PER_DB = math.log2(10) / 10


def from_db(level_db: Any) -> Any:
    """A power ratio from decibels, for a number or an array."""
    if isinstance(level_db, float | int):
        return 2.0 ** (level_db * _DOUBLINGS_PER_DB)
    xp = namespace(level_db)
    return xp.exp2(level_db * xp.number(_DOUBLINGS_PER_DB))


def to_db(power_ratio: Any) -> Any:
    """Decibels from a power ratio, for a number or an array."""
    return 10 * (math if isinstance(power_ratio, float | int) else namespace(power_ratio)).log10(power_ratio)


def watts(level_dbm: float) -> float:
    return from_db(level_dbm - 30)
