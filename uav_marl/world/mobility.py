"""How users move."""

import math
from abc import abstractmethod

from uav_marl.config.sections import Model, NonNegative, NonNegativeRange
from uav_marl.physics.arrays import FloatArray, namespace, stacked
from uav_marl.physics.geometry import reflect
from uav_marl.world.state import State
from uav_marl.world.streams import Stream, scaled


class Mobility(Model):
    """Moves the users from slot to slot. ``users`` has their ``position_m``, and whatever a model adds to it."""

    def begin(self, users: State, area_m: FloatArray, slot_s: float, random: Stream) -> None:
        """Once the layout has placed them. It may add arrays ``[world, …]`` to ``users``, or place them anew."""

    @abstractmethod
    def move(self, users: State, area_m: FloatArray, slot_s: float, random: Stream) -> FloatArray:
        """Their positions ``[world, user, 2]`` a slot later, inside the area."""

    def usual_speed_mps(self) -> float:
        """Of a model that adds up small steps, which rounding could swallow; 0 for any other."""
        return 0


class Static(Mobility):
    kind: str = "static"

    def move(self, users: State, area_m: FloatArray, slot_s: float, random: Stream) -> FloatArray:
        return users.position_m


class Drift(Mobility):
    """Users hold a fresh velocity for each slot, and are reflected at the border."""

    @abstractmethod
    def step_m(self, users: int, slot_s: float, random: Stream) -> FloatArray:
        """``[world, user, 2]``."""

    def move(self, users: State, area_m: FloatArray, slot_s: float, random: Stream) -> FloatArray:
        position_m = users.position_m
        return reflect(position_m + self.step_m(position_m.shape[1], slot_s, random), users.extent_m)

    def begin(self, users: State, area_m: FloatArray, slot_s: float, random: Stream) -> None:
        # NumPy is slow to broadcast along an axis of length 2.
        users.extent_m = namespace(area_m).zeros_like(users.position_m) + area_m


class MaxwellBoltzmann(Drift):
    """Each component of the velocity is Gaussian, so the speed is Rayleigh."""

    kind: str = "maxwell_boltzmann"
    rms_speed_mps: NonNegative = 1.2

    def usual_speed_mps(self) -> float:
        return self.rms_speed_mps

    def step_m(self, users: int, slot_s: float, random: Stream) -> FloatArray:
        return random.each_slot("normal", (users, 2), self._steps_m, slot_s)

    def _steps_m(self, normal: FloatArray, slot_s: float) -> FloatArray:
        return self.rms_speed_mps * normal * slot_s


class RandomWalk(Drift):
    """Speed and heading are uniform."""

    kind: str = "random_walk"
    speed_mps: NonNegativeRange = (0, 1)

    def usual_speed_mps(self) -> float:
        return self.speed_mps[1]

    def step_m(self, users: int, slot_s: float, random: Stream) -> FloatArray:
        return random.each_slot("uniform", (2, users), self._steps_m, slot_s)

    def _steps_m(self, uniform: FloatArray, slot_s: float) -> FloatArray:
        xp, speed_mps = namespace(uniform), scaled(uniform[..., 0, :], self.speed_mps)
        heading_rad = (2 * math.pi) * uniform[..., 1, :]
        return stacked([speed_mps * xp.cos(heading_rad) * slot_s, speed_mps * xp.sin(heading_rad) * slot_s])
