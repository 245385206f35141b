"""The UAVs of every world: where they start, and how they fly."""

import numpy as np

from uav_marl.physics.arrays import BoolArray, FloatArray
from uav_marl.physics.flight import commanded_velocity_mps, held_uavs, motion_for
from uav_marl.physics.geometry import length
from uav_marl.world.settings import WorldSettings
from uav_marl.world.streams import Stream


class Fleet:
    """Positions are ``[world, uav, 3]``. A step replaces its arrays, and never writes into them."""

    position_m: FloatArray
    start_m: FloatArray  # in this episode
    velocity_mps: FloatArray  # as last commanded
    held: BoolArray  # in the last flight

    def __init__(self, config: WorldSettings) -> None:
        self._uavs = config.uavs
        self._control = config.interface.control
        self.lowest_m = np.array([0, 0, config.uavs.altitude_m[0]], np.float32)
        self.highest_m = np.array([*config.area_m, config.uavs.altitude_m[1]], np.float32)
        count = config.uavs.count
        self.others = np.nonzero(~np.eye(count, dtype=bool))[1].reshape(count, count - 1)
        self.teammate_index = self.others if config.interface.teammates else self.others[:, :0]

    def launch(self, random: Stream) -> None:
        self.position_m = self.start_m = self._starts_m(random)

    def _starts_m(self, random: Stream) -> FloatArray:
        if self._uavs.start_m is not None:
            return np.tile(np.array(self._uavs.starts_3d_m(), np.float32), (random.worlds, 1, 1))
        start_m = np.empty((random.worlds, self._uavs.count, 3), np.float32)
        for uav in range(self._uavs.count):
            draws = random.child(uav)  # its own, since worlds need different numbers of tries
            waiting = np.ones(random.worlds, bool)
            while waiting.any():
                place_m = self.inside(self.lowest_m + draws.uniform(3) * (self.highest_m - self.lowest_m))
                start_m[waiting, uav] = place_m[waiting]
                waiting &= (length(start_m[:, :uav] - place_m[:, None]) < self._uavs.min_separation_m).any(-1)
        return start_m

    def inside(self, position_m: FloatArray) -> FloatArray:
        """Positions clipped to the area and the altitude range."""
        return np.minimum(np.maximum(position_m, self.lowest_m), self.highest_m)

    def fly(self, motion: FloatArray, duration_s: float, airborne: BoolArray | None = None) -> None:
        """Moves the UAVs as commanded, but for those that would come too close, or are not ``airborne``."""
        self.velocity_mps = commanded_velocity_mps(motion, self._control, self._uavs.max_speed_mps)
        if airborne is not None:
            self.velocity_mps *= airborne[..., None]
        target_m = self.inside(self.position_m + self.velocity_mps * duration_s)
        self.held = held_uavs(self.position_m, target_m - self.position_m, self._uavs.min_separation_m, airborne)
        if np.count_nonzero(self.held):
            target_m[self.held] = self.position_m[self.held]
        self.position_m = target_m

    def motion_for(self, velocity_mps: FloatArray) -> FloatArray:
        """The ``motion`` entries that command a velocity ``[..., 3]``, under this fleet's control."""
        return motion_for(velocity_mps, self._control, self._uavs.max_speed_mps, self._uavs.motion_entries)

    def teammates_m(self) -> FloatArray:
        """``[world, uav, 3·teammates]``: what each UAV sees of the others."""
        if not self.teammate_index.size:
            return self.position_m[..., :0]
        return self.position_m.take(self.teammate_index, 1).reshape(*self.position_m.shape[:2], -1)
