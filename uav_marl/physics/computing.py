"""The time and energy of running tasks."""

from uav_marl.physics.arrays import FloatArray, namespace, unsorted
from uav_marl.physics.units import GIGA


def joules_per_gigacycle(cpu_ghz: FloatArray | float, capacitance: float) -> FloatArray:
    """``capacitance·f²`` a cycle."""
    return namespace(cpu_ghz).number(capacitance * GIGA**3) * cpu_ghz * cpu_ghz


def finish_times_s(turn_s: FloatArray) -> FloatArray:
    """When each turn along the last axis ends, if they are taken shortest first; the lowest index first on a tie."""
    xp = namespace(turn_s)
    order = xp.argsort(turn_s, axis=-1, stable=True)
    return unsorted(xp.take_along_axis(turn_s, order, axis=-1).cumsum(-1), order)
