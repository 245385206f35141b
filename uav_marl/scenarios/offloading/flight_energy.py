"""What a slot in the air costs."""

from abc import abstractmethod
from typing import Annotated

from pydantic import SerializeAsAny

from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.flight import kinetic_energy_j
from uav_marl.world.sections import Model, NonNegative, by_kind


class FlightEnergy(Model):
    @abstractmethod
    def energy_j(self, speed_mps: FloatArray, fly_s: float, hover_s: float) -> FloatArray:
        """Of one flight at the commanded speed and the hover after it, for any shape."""


class Kinetic(FlightEnergy):
    kind: str = "kinetic"
    mass_kg: NonNegative = 9.8

    def energy_j(self, speed_mps: FloatArray, fly_s: float, hover_s: float) -> FloatArray:
        return kinetic_energy_j(speed_mps, self.mass_kg, fly_s)


AnyFlightEnergy = Annotated[SerializeAsAny[FlightEnergy], by_kind(FlightEnergy, Kinetic)]
