"""Relay policies that follow one simple rule. They leave it to the failsafe to bring a UAV in for a new battery."""

import math

import numpy as np

from uav_marl.physics.arrays import FloatArray, pick
from uav_marl.scenarios.relay.pilot import NINE_MOVES, Pilot, Sight
from uav_marl.scenarios.relay.stations import grown_stations_m, polished_stations_m
from uav_marl.scenarios.relay.villages import Groups
from uav_marl.world.clusters import cluster_centres_m, matched_m
from uav_marl.world.planning_aids import Baseline
from uav_marl.world.settings import WorldSettings


class RelayBaseline(Baseline):
    def __init__(self, config: WorldSettings) -> None:
        super().__init__(config)
        self.pilot = Pilot(self.rules)
        self.model = self.pilot.model
        self._last: Sight | None = None

    def see(self, observations: FloatArray) -> Sight:
        return Sight.of(self.look(observations)[0])

    def goes_on(self, sight: Sight) -> bool:
        """Whether this is the slot after the last one that was asked about, so that what was kept still holds."""
        last, self._last = self._last, sight
        return last is not None and (last.slot + 1, len(last.uav_m)) == (sight.slot, len(sight.uav_m))


class Centroid(RelayBaseline):
    """Parks the UAVs over k-means clusters of users, whatever the backhaul."""

    def act(self, observations: FloatArray) -> FloatArray:
        sight = self.see(observations)
        return self.pilot.towards(sight, cluster_centres_m(sight.uav_m, sight.user_m))


class Greedy(RelayBaseline):
    """Each UAV in turn takes the move that has most users online next; of equals, the one nearest to the rest."""

    def link_bytes(self) -> float:
        return 120

    def act(self, observations: FloatArray) -> FloatArray:
        sight, model, pilot = self.see(observations), self.model, self.pilot
        goal_m = sight.uav_m[..., :2].copy()
        for uav in range(goal_m.shape[1]):
            options_m = np.tile(goal_m, (len(NINE_MOVES.values), 1, 1, 1))
            options_m[:, :, uav] += model.step_m * NINE_MOVES.values[:, None]
            beyond_m = np.sqrt(pilot.nearest_m2(sight, pilot.next_m(sight, options_m))) - model.best_reach_m
            scores = (beyond_m < 0).sum(-1) - beyond_m.clip(0).mean(-1) / (4 * math.hypot(*self.config.area_m))
            goal_m[:, uav] = pick(options_m[:, :, uav].swapaxes(0, 1), scores.T)
        return self.pilot.towards(sight, goal_m)


class Static(RelayBaseline):
    """Finds the best stations for the whole fleet at the start, and each UAV keeps its own for good.

    Where the settings give the stations, the UAVs are dealt out to those in turn.
    """

    def link_bytes(self) -> float:
        return 200

    def act(self, observations: FloatArray) -> FloatArray:
        sight = self.see(observations)
        if self.config.stations_m:
            station_m = np.resize(np.array(self.config.stations_m, np.float32), (self.config.uavs.count, 2))
            self._station_m = np.tile(station_m, (len(observations), 1, 1))
        elif not self.goes_on(sight):
            villages = Groups.among(sight.user_m, self.model.best_reach_m)
            station_m = grown_stations_m(self.model, villages, self.config.uavs.count)
            self._station_m = matched_m(sight.uav_m, polished_stations_m(self.model, villages, station_m))
        return self.pilot.towards(sight, self._station_m)
