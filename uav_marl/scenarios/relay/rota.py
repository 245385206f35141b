"""Keeping given stations filled, with each relief sent so that it arrives before the UAV there must leave."""

import numpy as np

from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.geometry import distance_m, length
from uav_marl.scenarios.relay.pilot import Pilot, Sight

LEAST_STAY = 0.3  # of what a full battery allows. A UAV with less fetches a new one first


class StationKeeper:
    """UAVs hover and do not sway, as over terrain a few metres can cut a link. Spare ones wait by landing again."""

    def __init__(self, pilot: Pilot, sight: Sight) -> None:
        self._pilot, model = pilot, pilot.model
        self._station_m = np.array(model.config.stations_m, np.float32)
        self._out_m = length(model.to_base_m(self._station_m))
        self._post = np.full(sight.failed.shape, -1)  # each UAV's station

    def _stay_slots(self, battery_j: FloatArray | float, way_m: FloatArray) -> FloatArray:
        model = self._pilot.model
        return (battery_j - model.j_per_m * way_m - model.failsafe_j(self._out_m)) / max(model.slot_costs_j[0], 1)

    def act(self, sight: Sight) -> FloatArray:
        model, post, worlds = self._pilot.model, self._post, np.arange(len(self._post))
        free = sight.in_the_air & ~sight.returning
        post[~free] = -1
        way_m = distance_m(sight.uav_m, self._station_m)  # [world, uav, station], like the next few
        stays = self._stay_slots(sight.battery_j[..., None], way_m)
        arrives, posted = way_m / model.step_m, post[..., None] == np.arange(len(self._out_m))
        leaves = arrives + stays

        there = np.where(posted & (way_m < 0.1), leaves, -np.inf)
        relieved = (posted & (leaves < there.max(1, keepdims=True))).any(-1)
        post[relieved] = -1

        filled_until = np.where(posted, leaves, 0).max(1)
        fit = stays > LEAST_STAY * self._stay_slots(model.full_j, self._out_m)
        # One that lands now is next free a swap and a slot later, and the UAV on station may round its time down.
        notice_slots, left_slots = model.config.base.swap_slots + 3, model.config.slots - sight.slot
        for uav in np.flatnonzero((free & (post < 0)).any(0)):
            slack = np.where(filled_until > 0, filled_until - arrives[:, uav], -1e6 + np.arange(len(self._out_m)))
            useful = fit[:, uav] & (leaves[:, uav] > filled_until + 1) & (filled_until < left_slots + 1)
            station = (slack := np.where(useful, slack, np.inf)).argmin(1)
            goes = free[:, uav] & (post[:, uav] < 0) & (slack[worlds, station] < notice_slots)
            post[goes, uav], filled_until[goes, station[goes]] = station[goes], leaves[goes, uav, station[goes]]
        goal_m = np.where(post[..., None] < 0, model.base_m.values, self._station_m[post])
        return self._pilot.towards(sight, goal_m, post < 0)
