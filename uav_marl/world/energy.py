"""Batteries, and what a slot in the air costs."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import Field, SerializeAsAny

from uav_marl.config.sections import NUMBER, Model, NonNegative, Positive, Section, by_kind
from uav_marl.physics.arrays import BoolArray, FloatArray, may_have_any, namespace
from uav_marl.physics.flight import kinetic_energy_j, rotary_wing_power_w
from uav_marl.physics.geometry import length
from uav_marl.world.fleet import Flight


class FlightEnergy(Model):
    """What a slot in the air takes from a battery."""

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


class Energy(Section):
    """Charges are ``[world, uav]``, in float64: float32 would round a slot's energy off a large battery."""

    battery_kj: Annotated[float, Field(ge=1e-6, le=1e12), NUMBER] = 500
    flight: Annotated[SerializeAsAny[FlightEnergy], by_kind(FlightEnergy, Kinetic, RotaryWing)] = Kinetic()

    def full_j(self, uav_m: FloatArray) -> FloatArray:
        xp = namespace(uav_m)
        return xp.full(uav_m.shape[:2], self.battery_kj * 1e3, dtype=xp.float64, device=uav_m.device)

    @staticmethod
    def airborne(battery_j: FloatArray) -> BoolArray | None:
        """None stands for all."""
        return battery_j > 0 if may_have_any(namespace(battery_j).logical_not(battery_j)) else None

    def flown_j(self, flight: Flight, fly_s: float, hover_s: float, airborne: BoolArray | None) -> FloatArray:
        """By the commanded speed or, where the border or a held move made the flight slower, by the dearer one."""
        xp, commanded_mps = namespace(flight.to_m), length(flight.velocity_mps)
        energy_j = self.flight.energy_j(commanded_mps, fly_s, hover_s)
        if not self.flight.rises_with_speed:
            flown_mps = xp.minimum(length(flight.to_m - flight.from_m) / fly_s, commanded_mps)
            energy_j = xp.maximum(energy_j, self.flight.energy_j(flown_mps, fly_s, hover_s))
        return energy_j if airborne is None else energy_j * airborne

    @staticmethod
    def drained_j(battery_j: FloatArray, spent_j: FloatArray) -> FloatArray:
        xp = namespace(battery_j)
        return xp.maximum(battery_j - spent_j, xp.number(0))
