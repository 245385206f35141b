"""A limit on how far a UAV sees users and teammates."""

from collections.abc import Mapping

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.physics.arrays import Constant, FloatArray, as_float, namespace
from uav_marl.physics.geometry import squared_distance_m2
from uav_marl.world.fields import Field
from uav_marl.world.fleet import Fleet
from uav_marl.world.settings import WorldSettings

ALL_SEEN: dict[str, FloatArray | float] = {"user_seen": 1, "teammate_seen": 1}


class Sensing:
    """``layout`` is the scenario's own, followed by the fields that say who is seen."""

    def __init__(self, range_m: float, config: WorldSettings, fleet: Fleet, layout: Mapping[str, Field]) -> None:
        self._range_m2, self._fleet = range_m**2, fleet
        users, mates = config.users.count, fleet.teammates
        self.layout = {**layout, "user_seen": Field(users, of="user"), "teammate_seen": Field(mates, of="teammate")}
        # What decides whether each entry shows: first a 1, then whether each user is seen, then each teammate.
        gates = {None: np.arange(1), "user": 1 + np.arange(users), "teammate": 1 + users + np.arange(mates)}
        index = []
        for name, field in self.layout.items():
            index.append(gates[field.of].repeat(field.size // max(1, len(gates[field.of]))))
            if len(index[-1]) != field.size:
                raise InputError(
                    f"the field {name!r} has {field.size} entries, which is not so many for each {field.of}"
                )
        self._gate = Constant(np.concatenate(index), np.int64)

    def limited(self, observations: FloatArray, uav_m: FloatArray, user_m: FloatArray) -> FloatArray:
        xp = namespace(uav_m)
        mate_m = self._fleet.of_teammates(uav_m[..., :2]).reshape(*uav_m.shape[:2], self._fleet.teammates, 2)
        mate_m2 = squared_distance_m2(uav_m[..., None, :], mate_m)[..., 0, :]
        away_m2 = xp.concat([0 * uav_m[..., :1], squared_distance_m2(uav_m, user_m), mate_m2], axis=-1)
        return observations * xp.take(as_float(away_m2 <= self._range_m2), self._gate.like(uav_m), axis=-1)
