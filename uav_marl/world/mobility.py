"""How users move."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.geometry import reflect
from uav_marl.world.sections import Model, NonNegative, NonNegativeRange
from uav_marl.world.streams import Stream, scaled


class Mobility(Model):
    """Moves the users from slot to slot."""

    @abstractmethod
    def walk(self, start_m: FloatArray, area_m: FloatArray, slot_s: float, random: Stream) -> Iterator[FloatArray]:
        """Positions ``[world, user, 2]`` inside the area for each slot, the first included, without end."""

    def usual_speed_mps(self) -> float:
        """Of a model that adds up small steps, which rounding could swallow; 0 for any other."""
        return 0


class Static(Mobility):
    kind: str = "static"

    def walk(self, start_m: FloatArray, area_m: FloatArray, slot_s: float, random: Stream) -> Iterator[FloatArray]:
        return itertools.repeat(start_m)


class Drift(Mobility):
    """Users hold a fresh velocity for each slot, and are reflected at the border."""

    @abstractmethod
    def velocities_mps(self, users: int, random: Stream) -> Iterator[FloatArray]:
        """Blocks ``[slot, world, user, 2]``, without end."""

    def walk(self, start_m: FloatArray, area_m: FloatArray, slot_s: float, random: Stream) -> Iterator[FloatArray]:
        position_m = start_m
        users = start_m.shape[1]
        extent_m = np.tile(area_m, (users, 1))  # NumPy is slow to broadcast along an axis of length 2
        yield position_m
        for block_mps in self.velocities_mps(users, random):
            for step_m in block_mps * slot_s:
                position_m = reflect(position_m + step_m, extent_m)
                yield position_m


class MaxwellBoltzmann(Drift):
    """Each component of the velocity is Gaussian, so the speed is Rayleigh."""

    kind: str = "maxwell_boltzmann"
    rms_speed_mps: NonNegative = 1.2

    def usual_speed_mps(self) -> float:
        return self.rms_speed_mps

    def velocities_mps(self, users: int, random: Stream) -> Iterator[FloatArray]:
        return (self.rms_speed_mps * block for block in random.normal_blocks(users, 2))


class RandomWalk(Drift):
    """Speed and heading are uniform."""

    kind: str = "random_walk"
    speed_mps: NonNegativeRange = (0, 1)

    def usual_speed_mps(self) -> float:
        return self.speed_mps[1]

    def velocities_mps(self, users: int, random: Stream) -> Iterator[FloatArray]:
        for block in random.uniform_blocks(2, users):
            speed_mps = scaled(block[:, :, 0], self.speed_mps)
            heading_rad = (2 * math.pi) * block[:, :, 1]
            yield np.stack([speed_mps * np.cos(heading_rad), speed_mps * np.sin(heading_rad)], -1)
