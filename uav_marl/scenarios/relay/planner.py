"""The relay planner: it keeps a schedule for the fleet, and in each slot tries to better it."""

import numpy as np

from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.geometry import length
from uav_marl.scenarios.relay.baselines import RelayBaseline
from uav_marl.scenarios.relay.changes import Changes
from uav_marl.scenarios.relay.forecast import NEVER, Forecast, Schedules
from uav_marl.scenarios.relay.pilot import Sight
from uav_marl.scenarios.relay.rota import StationKeeper
from uav_marl.scenarios.relay.stations import ranked_tree
from uav_marl.scenarios.relay.villages import MOST_VILLAGES, Groups
from uav_marl.world.settings import WorldSettings

# These were chosen on episodes apart from those reported.
TRIES, ROUNDS, FIRST_ROUNDS = 24, 10, 30
SURVEY_EVERY_SLOTS = 10
DIFFERENT_ROUNDS = 101


class Planner(RelayBaseline):
    """Reliefs go ahead of time because the forecast sees the gap that a returning UAV would leave."""

    def __init__(self, config: WorldSettings) -> None:
        super().__init__(config)
        self._changes = [Changes(self.model, TRIES, seed) for seed in range(DIFFERENT_ROUNDS)]

    def link_bytes(self) -> float:
        uavs = self.config.uavs.count
        return 150 + 5000 * (uavs + 10 + 4 * MOST_VILLAGES / uavs) / (uavs + self.config.users.count)

    def act(self, observations: FloatArray) -> FloatArray:
        sight = self.see(observations)
        goes_on = self.goes_on(sight)
        if self.config.stations_m:
            self._keeper: StationKeeper = self._keeper if goes_on else StationKeeper(self.pilot, sight)
            return self._keeper.act(sight)
        if not goes_on or sight.slot % SURVEY_EVERY_SLOTS == 0:
            self._villages = Groups.among(sight.user_m, self.model.best_reach_m)
            self._station_m = ranked_tree(self.model, self._villages, self.config.uavs.count).station_m
        planned = self._moved_on(sight) if goes_on else self._first_schedule(sight)
        forecast = Forecast(self.model, sight, self._villages, self.pilot.parked_j)
        worlds = np.arange(len(sight.uav_m))
        for turn in range(ROUNDS if goes_on else FIRST_ROUNDS):
            changes = self._changes[(ROUNDS * sight.slot + turn) % DIFFERENT_ROUNDS]
            scores, tried = forecast.judge(changes.applied(planned, self._station_m, self._villages))
            planned = Schedules(*(part[..., scores.argmax(0), worlds][..., None, :] for part in tried))
        self._planned = planned
        return self._follow(sight)

    def _first_schedule(self, sight: Sight) -> Schedules:
        """A station for each UAV, with the fullest batteries furthest out."""
        outward = length(self.model.to_base_m(self._station_m)).argsort(1)
        rank = (sight.battery_j * ~sight.failed).argsort(1).argsort(1)
        station_m = np.take_along_axis(self._station_m, np.take_along_axis(outward, rank, 1)[..., None], 1).T[
            :, :, None
        ]
        never = np.full(station_m.shape[1:], NEVER, np.float32)
        return Schedules(np.stack([station_m, station_m]), never, never > 0)

    def _moved_on(self, sight: Sight) -> Schedules:
        """A slot later. For a UAV that has landed, or has left with no swap, the second place is now the first."""
        place_m, leave_slots, swaps = self._planned
        done = (sight.swap_slots.T[:, None] == self.config.base.swap_slots) | ((leave_slots < 1) & ~swaps)
        return Schedules(np.where(done, place_m[1], place_m), np.where(done, NEVER, leave_slots - 1), swaps | done)

    def _follow(self, sight: Sight) -> FloatArray:
        first_m, second_m = self._planned.place_m[:, :, :, 0].transpose(0, 3, 2, 1)
        leaves, swaps = self._planned.leave_slots[:, 0].T < 1, self._planned.swaps[:, 0].T
        lands = leaves & swaps
        goal_m = np.where(lands[..., None], self.model.base_m.values, np.where(leaves[..., None], second_m, first_m))
        return self.pilot.swaying_towards(sight, goal_m, lands)
