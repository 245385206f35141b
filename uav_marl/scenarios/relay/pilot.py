"""What the relay policies share: reading the fleet's observations, and flying to goals. For NumPy and torch alike."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from uav_marl.physics.arrays import BoolArray, Constant, FloatArray, namespace, total
from uav_marl.physics.geometry import length, shorten, squared_distance_m2
from uav_marl.scenarios.relay.model import RelayModel
from uav_marl.scenarios.relay.simulator import STATUS
from uav_marl.world.actions import LEVEL_MOVES
from uav_marl.world.rules import Rules

NINE_MOVES = Constant([move[:2] for move in LEVEL_MOVES.values()])
# These were chosen on episodes apart from those reported.
SWAY_SAVING = 0.95  # of the most that slow flight can save over hovering
BATTERY_WORTH = 2  # in slots with everyone online


class Sight(NamedTuple):
    """What the UAVs of a batch see, in the simulator's units. From ``battery_j`` on, all are ``[world, uav]``."""

    clock: FloatArray
    user_m: FloatArray
    offline_s: FloatArray
    uav_m: FloatArray
    battery_j: FloatArray
    in_the_air: BoolArray
    returning: BoolArray
    failed: BoolArray
    connected: BoolArray
    swap_slots: FloatArray

    @classmethod
    def of(cls, seen: Mapping[str, FloatArray]) -> Self:
        status = {name: seen["status"][..., index] for index, name in enumerate(STATUS)}
        status |= {name: status[name] > 0.5 for name in ("in_the_air", "returning", "failed", "connected")}
        status["swap_slots"] = status["swap_slots"].round()
        user_m = seen["user_xy"][:, 0].reshape(seen["uav"].shape[0], -1, 2)
        return cls(seen["clock"][:, 0, 0].round(), user_m, seen["offline_s"][:, 0], seen["uav"], **status)

    @property
    def slot(self) -> int:
        return int(self.clock[0])


class Pilot:
    """Goals are ``[world, uav, 2]``. A UAV that waits at one, swaying, spends ``parked_j`` in each slot."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._slot_s = rules, rules.config.slot_s
        self.model = model = RelayModel(rules.config)
        costs_j = model.slot_costs_j
        thrifty = int(np.argmax(costs_j <= costs_j[0] - SWAY_SAVING * (costs_j[0] - costs_j.min())))
        self._sway_m = float(model.speeds_mps[thrifty]) * self._slot_s
        self.parked_j = max(float(costs_j[thrifty]), 1e-6 * model.full_j)

    def towards(self, sight: Sight, goal_m: FloatArray, lands: BoolArray | None = None) -> FloatArray:
        """The actions that fly straight to the goals, and to the height with the longest reach."""
        xp, model = namespace(goal_m), self.model
        height_m = xp.full_like(goal_m[..., :1], model.best_height_m)
        move_m = shorten(xp.concat([goal_m, height_m], axis=-1) - sight.uav_m, model.step_m)
        motion = self._rules.fleet.motion_for(move_m / self._slot_s)
        command = {"motion": motion, "land": -1 if lands is None else 2 * lands[..., None] - 1}
        return self._rules.action_form.nearest(goal_m.shape[:2], command, goal_m)

    def next_m(self, sight: Sight, goal_m: FloatArray) -> FloatArray:
        """Where the UAVs would be after a slot. The goals may have more axes in front."""
        xp, model, uav_m = namespace(goal_m), self.model, sight.uav_m[..., :2]
        goal_m = xp.where(sight.returning[..., None], model.base_m.like(goal_m), goal_m)
        move_m = shorten(xp.minimum(goal_m.clip(0), model.area_m.like(goal_m)) - uav_m, model.step_m)
        return uav_m + move_m * sight.in_the_air[..., None]

    def nearest_m2(self, sight: Sight, uav_m: FloatArray) -> FloatArray:
        """From each user to the nearest connected UAV, ``[option, world, user]``, with UAVs at ``[option, …]``."""
        xp = namespace(uav_m)
        airborne = xp.tile(sight.in_the_air, (len(uav_m), 1))
        connected = self.model.connected(uav_m.reshape(*airborne.shape, 2), airborne).reshape(*uav_m.shape[:3], 1)
        serving_m = xp.where(connected, uav_m, -2 * max(self.model.config.area_m))
        return xp.min(squared_distance_m2(serving_m, sight.user_m), axis=-2)

    def swaying_towards(self, sight: Sight, goal_m: FloatArray, lands: BoolArray) -> FloatArray:
        """`towards`, with one offset for all UAVs that are about there: the best for the users and the batteries.

        Slow flight may cost less than hovering, and UAVs that move together keep their links.
        """
        xp, model, uav_m = namespace(goal_m), self.model, sight.uav_m[..., :2]
        there = (length(goal_m - uav_m) < model.step_m) & ~lands
        options_m = goal_m + self._sway_m * NINE_MOVES.like(goal_m)[:, None, None] * there[..., None]
        next_m = self.next_m(sight, options_m)
        online = total(self.nearest_m2(sight, next_m) < model.best_reach_m**2) / sight.user_m.shape[1]
        spent_j = total(model.slot_j(length(next_m - uav_m) / self._slot_s) * sight.in_the_air)
        ties = 1e-5 * xp.arange(len(online), device=online.device)[:, None]  # or rounding would decide them
        best = xp.argmax(online - BATTERY_WORTH * spent_j / model.full_j - ties, axis=0)
        return self.towards(sight, options_m[best, xp.arange(best.shape[0], device=best.device)], lands)
