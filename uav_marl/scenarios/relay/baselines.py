"""Relay policies that follow one simple rule. They leave it to the failsafe to bring a UAV in for a new battery."""

import math
from typing import NamedTuple

import numpy as np

from uav_marl.physics.arrays import BoolArray, FloatArray, pick
from uav_marl.physics.geometry import shorten, squared_distance_m2
from uav_marl.scenarios.relay.model import RelayModel
from uav_marl.scenarios.relay.simulator import STATUS
from uav_marl.scenarios.relay.villages import Villages, grown_stations_m, polished_stations_m
from uav_marl.world.actions import LEVEL_MOVES
from uav_marl.world.clusters import cluster_centres_m, matched_m
from uav_marl.world.planning_aids import Baseline
from uav_marl.world.settings import WorldSettings

NINE_MOVES = np.array(list(LEVEL_MOVES.values()), np.float32)[:, :2]
MOST_VILLAGES = 32


class Sight(NamedTuple):
    """What the UAVs of a batch see, in the simulator's units. From ``battery_j`` on, all are ``[world, uav]``."""

    slot: int
    user_m: FloatArray
    offline_s: FloatArray
    uav_m: FloatArray
    battery_j: FloatArray
    in_the_air: BoolArray
    returning: BoolArray
    failed: BoolArray
    connected: BoolArray
    swap_slots: FloatArray


class RelayBaseline(Baseline):
    def __init__(self, config: WorldSettings) -> None:
        super().__init__(config)
        self.model = RelayModel(self.config)
        self._last: Sight | None = None

    def see(self, observations: FloatArray) -> Sight:
        seen, uav_m, user_m = self.look(observations)
        status = dict(zip(STATUS, np.moveaxis(seen["status"], -1, 0), strict=True))
        flags = {name: status[name] > 0.5 for name in ("in_the_air", "returning", "failed", "connected")}
        status |= {**flags, "swap_slots": status["swap_slots"].round()}
        return Sight(round(float(seen["clock"][0, 0, 0])), user_m, seen["offline_s"][:, 0], uav_m, **status)

    def goes_on(self, sight: Sight) -> bool:
        """Whether this is the slot after the last one that was asked about, so that what was kept still holds."""
        last, self._last = self._last, sight
        return last is not None and (last.slot + 1, len(last.uav_m)) == (sight.slot, len(sight.uav_m))

    def villages(self, sight: Sight) -> Villages:
        return Villages.among(sight.user_m, self.model.best_reach_m, MOST_VILLAGES)

    def towards(self, sight: Sight, goal_m: FloatArray, land: BoolArray | bool = False) -> FloatArray:
        """The actions that fly straight to ``[world, uav, 2]``, and to the height with the longest reach."""
        move_m = shorten(np.insert(goal_m, 2, self.model.best_height_m, -1) - sight.uav_m, self.model.step_m)
        return self.actions(move_m, self.config.slot_s, land=np.where(land, 1, -1)[..., None])

    def next_m(self, sight: Sight, goal_m: FloatArray) -> FloatArray:
        """Where the UAVs would be after a slot, for goals ``[…, world, uav, 2]``."""
        goal_m = np.where(sight.returning[..., None], self.model.base_m.values, goal_m)
        move_m = shorten(goal_m.clip(0, self.fleet.highest_m.values[:2]) - sight.uav_m[..., :2], self.model.step_m)
        return sight.uav_m[..., :2] + move_m * sight.in_the_air[..., None]

    def nearest_m2(self, sight: Sight, uav_m: FloatArray) -> FloatArray:
        """From each user to the nearest connected UAV, ``[option, world, user]``, with UAVs at ``[option, …]``."""
        airborne = np.tile(sight.in_the_air, (len(uav_m), 1))
        connected = self.model.connected(uav_m.reshape(*airborne.shape, 2), airborne).reshape(*uav_m.shape[:3], 1)
        return squared_distance_m2(np.where(connected, uav_m, -2 * max(self.config.area_m)), sight.user_m).min(-2)


class Centroid(RelayBaseline):
    """Parks the UAVs over k-means clusters of users, whatever the backhaul."""

    def act(self, observations: FloatArray) -> FloatArray:
        sight = self.see(observations)
        return self.towards(sight, cluster_centres_m(sight.uav_m, sight.user_m))


class Greedy(RelayBaseline):
    """Each UAV in turn takes the move that has most users online next; of equals, the one nearest to the rest."""

    def link_bytes(self) -> float:
        return 120

    def act(self, observations: FloatArray) -> FloatArray:
        sight, model = self.see(observations), self.model
        goal_m = sight.uav_m[..., :2].copy()
        for uav in range(goal_m.shape[1]):
            options_m = np.tile(goal_m, (len(NINE_MOVES), 1, 1, 1))
            options_m[:, :, uav] += model.step_m * NINE_MOVES[:, None]
            beyond_m = np.sqrt(self.nearest_m2(sight, self.next_m(sight, options_m))) - model.best_reach_m
            scores = (beyond_m < 0).sum(-1) - beyond_m.clip(0).mean(-1) / (4 * math.hypot(*self.config.area_m))
            goal_m[:, uav] = pick(options_m[:, :, uav].swapaxes(0, 1), scores.T)
        return self.towards(sight, goal_m)


class Static(RelayBaseline):
    """Finds the best stations for the whole fleet at the start, and each UAV keeps its own for good."""

    def link_bytes(self) -> float:
        return 200

    def act(self, observations: FloatArray) -> FloatArray:
        sight = self.see(observations)
        if not self.goes_on(sight):
            villages = self.villages(sight)
            station_m = grown_stations_m(self.model, villages, self.config.uavs.count)
            self._station_m = matched_m(sight.uav_m, polished_stations_m(self.model, villages, station_m))
        return self.towards(sight, self._station_m)
