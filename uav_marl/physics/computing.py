"""The time and energy of running tasks."""

import numpy as np

from uav_marl.physics.arrays import FloatArray, unsorted
from uav_marl.physics.units import GIGA


def joules_per_gigacycle(cpu_ghz: FloatArray | float, capacitance: float) -> FloatArray | float:
    """``capacitance·f²`` a cycle."""
    return (capacitance * GIGA**3) * cpu_ghz * cpu_ghz


def finish_times_s(turn_s: FloatArray) -> FloatArray:
    """When each turn along the last axis ends, if they are taken shortest first; the lowest index first on a tie."""
    order = np.argsort(turn_s, -1, kind="stable")
    return unsorted(np.take_along_axis(turn_s, order, -1).cumsum(-1), order)
