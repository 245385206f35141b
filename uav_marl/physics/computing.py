"""The time and energy of running tasks."""

from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.units import GIGA


def joules_per_gigacycle(cpu_ghz: FloatArray | float, capacitance: float) -> FloatArray | float:
    """``capacitance·f²`` a cycle."""
    return (capacitance * GIGA**3) * cpu_ghz * cpu_ghz
