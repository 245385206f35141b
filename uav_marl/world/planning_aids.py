"""What the scenarios' planners share: reading observations, choosing among options, and keeping apart."""

from typing import ClassVar

import numpy as np

from uav_marl.physics.arrays import BoolArray, FloatArray
from uav_marl.physics.flight import held_uavs
from uav_marl.world.rules import Rules
from uav_marl.world.settings import WorldSettings


class Baseline:
    """A policy that learns nothing. It works from the scenario's rules, in NumPy."""

    needs_full_view: ClassVar[bool] = True
    """If so, it is refused under a sensing range, where the users that it does not see would seem to be at (0, 0)."""

    def __init__(self, config: WorldSettings) -> None:
        self.rules = Rules.of(config)
        self.config, self.fleet = self.rules.config, self.rules.fleet
        if self.needs_full_view:
            self.rules.require_full_view(type(self).__name__)
        self.config.check_memory(type(self).__name__, 1, self.link_bytes())

    def link_bytes(self) -> float:
        """The peak memory of a decision, for each pair of a UAV and a user."""
        return 30

    def look(self, observations: FloatArray) -> tuple[dict[str, FloatArray], FloatArray, FloatArray]:
        """All fields in the simulator's units, the UAVs ``[world, uav, 3]`` and the users ``[world, user, 2]``."""
        self.config.check_memory(type(self).__name__, len(observations), self.link_bytes())
        seen = self.rules.observation_fields.read(self.rules.observation_fields.checked(observations))
        return seen, seen["uav"], seen["user_xy"][:, 0].reshape(len(seen["uav"]), -1, 2)

    def actions(self, move_m: FloatArray, flight_s: float, **fields: FloatArray | float) -> FloatArray:
        """The actions that come nearest to flying ``move_m`` ``[world, uav, 3]``, with the other ``fields``."""
        motion = self.fleet.motion_for(move_m / flight_s)
        return self.rules.action_form.nearest(move_m.shape[:2], {"motion": motion, **fields})

    def kept_apart(self, uav_m: FloatArray, move_m: FloatArray, airborne: BoolArray | None = None) -> FloatArray:
        """The moves, but a UAV that would be held turns right, further each time, and in the end waits."""
        separation_m = self.config.uavs.min_separation_m * 1.001  # observations are rounded
        right = np.array([[0.7071, -0.7071, 0], [0.7071, 0.7071, 0], [0, 0, 1]], np.float32)
        for turn in right, right, 0 * right:
            move_m = self.fleet.inside(uav_m + move_m) - uav_m
            held = held_uavs(uav_m, move_m, self.fleet.pairs, separation_m, airborne)
            if not held.any():
                break
            move_m = np.where(held[..., None], move_m @ turn, move_m)
        return move_m


def best_of_others(values: FloatArray) -> FloatArray:
    """For each entry of ``[world, uav, user]``, the largest among the other UAVs' entries for that user."""
    ranked = np.partition(values, -2, axis=1)
    second, first = ranked[:, -2:-1], ranked[:, -1:]
    return np.where(values == first, second, first)


def least_indices(costs: FloatArray, count: int) -> FloatArray:
    """Where the ``count`` least entries along the last axis are, or all if there are fewer; in no order."""
    return np.argpartition(costs, min(count, costs.shape[-1]) - 1, -1)[..., :count]
