"""What a slot in the air costs."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import SerializeAsAny

from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.flight import kinetic_energy_j, rotary_wing_power_w
from uav_marl.world.sections import Model, NonNegative, Positive, by_kind


class FlightEnergy(Model):
    rises_with_speed: ClassVar[bool] = False
    """If so, a flight that is cut short cannot cost more than the commanded one, and is not priced again."""

    @abstractmethod
    def energy_j(self, speed_mps: FloatArray, fly_s: float, hover_s: float) -> FloatArray:
        """Of one flight at this speed and the hover after it, for any shape."""


class Kinetic(FlightEnergy):
    rises_with_speed: ClassVar[bool] = True

    kind: str = "kinetic"
    mass_kg: NonNegative = 9.8

    def energy_j(self, speed_mps: FloatArray, fly_s: float, hover_s: float) -> FloatArray:
        return kinetic_energy_j(speed_mps, self.mass_kg, fly_s)


class RotaryWing(FlightEnergy):
    """Hovering costs too, and slow flight less than hovering. The defaults are for a craft of 2 kg."""

    kind: str = "rotary_wing"
    blade_power_w: NonNegative = 79.86
    induced_power_w: NonNegative = 88.63
    tip_speed_mps: Positive = 120
    induced_speed_mps: Positive = 4.03
    drag_ratio: NonNegative = 0.6
    air_density_kg_m3: NonNegative = 1.225
    solidity: NonNegative = 0.05
    disc_area_m2: NonNegative = 0.503

    def power_w(self, speed_mps: FloatArray) -> FloatArray:
        drag_kg_per_m = self.drag_ratio * self.air_density_kg_m3 * self.solidity * self.disc_area_m2
        rotor = self.blade_power_w, self.induced_power_w, self.tip_speed_mps, self.induced_speed_mps
        return rotary_wing_power_w(speed_mps, *rotor, drag_kg_per_m)

    def energy_j(self, speed_mps: FloatArray, fly_s: float, hover_s: float) -> FloatArray:
        return self.power_w(speed_mps) * fly_s + (self.blade_power_w + self.induced_power_w) * hover_s


AnyFlightEnergy = Annotated[SerializeAsAny[FlightEnergy], by_kind(FlightEnergy, Kinetic, RotaryWing)]
