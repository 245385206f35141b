"""The rules of flight: where UAVs start, and how they move. Positions are ``[world, uav, 3]``."""

from typing import NamedTuple

import numpy as np

from uav_marl.physics.arrays import BoolArray, Constant, FloatArray, may_have_any, namespace
from uav_marl.physics.flight import Pairs, commanded_velocity_mps, held_uavs, motion_for
from uav_marl.physics.geometry import length
from uav_marl.world.settings import WorldSettings
from uav_marl.world.streams import Stream


class Flight(NamedTuple):
    from_m: FloatArray
    to_m: FloatArray
    velocity_mps: FloatArray  # as commanded
    held: BoolArray  # [world, uav]


class Fleet:
    def __init__(self, config: WorldSettings) -> None:
        self._uavs = config.uavs
        self._control = config.interface.control
        self.lowest_m = Constant([0, 0, config.uavs.altitude_m[0]])
        self.highest_m = Constant([*config.area_m, config.uavs.altitude_m[1]])
        count = config.uavs.count
        self.pairs = Pairs(count)
        self.others = np.nonzero(~np.eye(count, dtype=bool))[1].reshape(count, count - 1)
        self.teammates = count - 1 if config.interface.teammates else 0  # that each UAV sees
        self._teammate_index = Constant(self.others[:, : self.teammates].ravel(), np.int64)

    def starts_m(self, random: Stream) -> FloatArray:
        xp, worlds, device = namespace(random.keys), random.worlds, random.keys.device
        if self._uavs.start_m is not None:
            return xp.tile(Constant(self._uavs.starts_3d_m()).like(random.keys), (worlds, 1, 1))
        lowest_m, highest_m = self.lowest_m.like(random.keys), self.highest_m.like(random.keys)
        start_m = xp.empty((worlds, self._uavs.count, 3), dtype=xp.float32, device=device)
        for uav in range(self._uavs.count):
            draws = random.child(uav)  # its own, since worlds need different numbers of tries
            waiting = xp.ones(worlds, dtype=xp.bool, device=device)
            while waiting.any():
                place_m = self.inside(lowest_m + draws.uniform(3) * (highest_m - lowest_m))
                start_m[waiting, uav] = place_m[waiting]
                waiting &= (length(start_m[:, :uav] - place_m[:, None]) < self._uavs.min_separation_m).any(-1)
        return start_m

    def inside(self, position_m: FloatArray) -> FloatArray:
        """Positions clipped to the area and the altitude range."""
        xp = namespace(position_m)
        return xp.minimum(xp.maximum(position_m, self.lowest_m.like(position_m)), self.highest_m.like(position_m))

    def velocity_mps(self, motion: FloatArray) -> FloatArray:
        """The ``[..., 3]`` that ``motion`` entries command, under this fleet's control."""
        return commanded_velocity_mps(motion, self._control, self._uavs.max_speed_mps)

    def fly(self, from_m: FloatArray, velocity_mps: FloatArray, flight_s: float, airborne: BoolArray | None) -> Flight:
        """The UAVs move as commanded, but for those that would come too close, or are not ``airborne``."""
        if airborne is not None:
            velocity_mps = velocity_mps * airborne[..., None]
        to_m = self.inside(from_m + velocity_mps * namespace(from_m).number(flight_s))
        held = held_uavs(from_m, to_m - from_m, self.pairs, self._uavs.min_separation_m, airborne)
        if may_have_any(held):
            to_m = namespace(to_m).where(held[..., None], from_m, to_m)
        return Flight(from_m, to_m, velocity_mps, held)

    def motion_for(self, velocity_mps: FloatArray) -> FloatArray:
        """The inverse of `velocity_mps`."""
        return motion_for(velocity_mps, self._control, self._uavs.max_speed_mps, self._uavs.motion_entries)

    def of_teammates(self, values: FloatArray) -> FloatArray:
        """From ``[world, uav, entry]``, what each UAV sees of the others, end to end."""
        if not self.teammates:
            return values[..., :0]
        seen = namespace(values).take(values, self._teammate_index.like(values), axis=1)
        return seen.reshape(*values.shape[:2], -1)
