"""The coverage planner: choose a user to hover above, then the best move on the way there."""

import numpy as np

from uav_marl.physics.arrays import FloatArray, only_least, pick
from uav_marl.physics.geometry import length, shorten, squared_distance_m2
from uav_marl.physics.units import from_db
from uav_marl.scenarios.coverage import forecast
from uav_marl.scenarios.coverage.baselines import CoverageBaseline
from uav_marl.world.clusters import cluster_centres_m
from uav_marl.world.planning_aids import best_of_others, least_indices

# In units of reward, for one UAV. Distances are in slots of flight at full speed.
TRAVEL_COST = 0.004  # for each slot to the target
IDLE_COST = 0.03  # for a target that has no demand now
STRAY_COST, STRAY_FREE = 0.05, 1.2  # for each slot from the target, beyond a free distance

TARGETS = 48  # users tried as targets, near the cluster's centre; as many again near the UAV
NEIGHBOURS = 3  # users with demand that are tried as this slot's destination

_ANGLES_RAD = np.arange(6) * np.pi / 3
_RING = np.stack([np.cos(_ANGLES_RAD), np.sin(_ANGLES_RAD), 0 * _ANGLES_RAD], -1)
# Round the straight move, in slots of flight: none, three higher, and two rings.
DETOURS = np.concatenate([[[0, 0, 0], [0, 0, 0.15], [0, 0, 0.35], [0, 0, 0.7]], 0.2 * _RING, 0.6 * _RING]).astype(
    np.float32
)


class Planner(CoverageBaseline):
    def link_bytes(self) -> float:
        users = self.config.users.count
        return 800 + 30 * min(users, 2 * TARGETS) * min(users, forecast.MAX_WITNESSES) / users

    def act(self, observations: FloatArray) -> FloatArray:
        seen, uav_m, user_m = self.look(observations)
        demand = seen["demand"]
        each_user_m = np.broadcast_to(user_m[:, None], (*demand.shape, 2))
        target_m = self._targets_m(uav_m, each_user_m, demand)
        place_m = self._places_m(uav_m, each_user_m, demand, target_m)
        view = forecast.outlook(self.model, place_m, user_m[:, None], self._teammates(uav_m, user_m))
        reward = forecast.expected_reward(self.model, view, demand, forecast.expected_rate(self.model, view, demand))
        away = length(place_m[..., :2] - target_m[:, :, None]) / self.step_m
        best_m = pick(place_m, reward * uav_m.shape[1] - STRAY_COST * np.maximum(away - STRAY_FREE, 0))
        move_m = self.kept_apart(uav_m, best_m - uav_m)
        snr_db = forecast.links(self.model, uav_m + move_m, user_m)[1]
        bandwidth = forecast.best_bandwidth(self.model, from_db(snr_db) * only_least(-snr_db), demand)
        return self.actions(move_m, self.config.slot_s, association=1, bandwidth=bandwidth)

    def _targets_m(self, uav_m: FloatArray, user_m: FloatArray, demand: FloatArray) -> FloatArray:
        """The user above whom each UAV does best in the long run, with the others at their clusters' centres."""
        uavs, users = demand.shape[1:]
        centre_m = cluster_centres_m(uav_m, user_m[:, 0]) if uavs > 1 else user_m.mean(2)
        to_centre_m2, to_uav_m2 = squared_distance_m2(centre_m, user_m[:, 0]), squared_distance_m2(uav_m, user_m[:, 0])
        costs = TRAVEL_COST * np.sqrt(to_uav_m2) / self.step_m + IDLE_COST * (1 - demand) + ~only_least(to_centre_m2)
        option_m = user_m
        if users > 2 * TARGETS:
            index = np.concatenate([least_indices(to_centre_m2, TARGETS), least_indices(to_uav_m2, TARGETS)], -1)
            option_m, costs = np.take_along_axis(user_m, index[..., None], 2), np.take_along_axis(costs, index, 2)
        mate_m = forecast.at_lowest(self.model, centre_m)[:, self.fleet.others]
        return pick(option_m, forecast.hover_values(self.model, option_m, user_m, demand, mate_m) * uavs - costs)

    def _places_m(self, uav_m: FloatArray, user_m: FloatArray, demand: FloatArray, target_m: FloatArray) -> FloatArray:
        """Where each UAV could be after this slot, ``[world, uav, place, 3]``."""
        here_m = uav_m[:, :, None]
        nearest = least_indices(np.where(demand > 0, squared_distance_m2(uav_m, user_m[:, 0]), np.inf), NEIGHBOURS)
        ground_m = np.concatenate([target_m[:, :, None], np.take_along_axis(user_m, nearest[..., None], 2)], 2)
        straight_m = shorten(forecast.at_lowest(self.model, ground_m) - here_m, self.step_m)
        move_m = np.concatenate([straight_m[:, :, :1] + self.step_m * DETOURS, straight_m[:, :, 1:]], 2)
        return self.fleet.inside(here_m + shorten(move_m, self.step_m))

    def _teammates(self, uav_m: FloatArray, user_m: FloatArray) -> forecast.Teammates | None:
        """As `forecast.teammates` for every UAV, without going through each one's teammates afresh."""
        if uav_m.shape[1] == 1:
            return None
        horizontal_m, snr_db = forecast.links(self.model, uav_m, user_m)
        snr = from_db(snr_db)
        best = best_of_others(snr)
        return forecast.Teammates(
            best, np.maximum(snr.sum(1, keepdims=True) - snr, best), -best_of_others(-horizontal_m)
        )
