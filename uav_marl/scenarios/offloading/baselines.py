"""Offloading policies that follow one simple rule."""

import numpy as np

from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.geometry import shorten
from uav_marl.scenarios.offloading.simulator import OFFLOADED_SHARE
from uav_marl.world.clusters import cluster_centres_m
from uav_marl.world.planning_aids import Baseline

WAY_SHARE = 0.25  # the best of a grid at the default settings, on episodes apart from those reported


class Local(Baseline):
    """Hovers, and leaves every task to its user."""

    needs_full_view = False

    def act(self, observations: FloatArray) -> FloatArray:
        _, uav_m, _ = self.look(observations)
        return self.actions(np.zeros_like(uav_m), self.config.fly_s, offload=-1)


class Hotspots(Baseline):
    """Parks a UAV over each k-means cluster of users, and offloads a fixed share of every task."""

    def act(self, observations: FloatArray) -> FloatArray:
        seen, uav_m, user_m = self.look(observations)
        airborne = seen["battery"][..., 0] > 0
        parking_m = np.insert(cluster_centres_m(uav_m, user_m), 2, self.config.uavs.altitude_m[0], axis=-1)
        # A share of the way in each slot, as flight costs the square of the speed.
        move_m = shorten(WAY_SHARE * (parking_m - uav_m), self.config.uavs.max_speed_mps * self.config.fly_s + 1e-6)
        move_m = self.kept_apart(uav_m, move_m * airborne[..., None], airborne)
        return self.actions(move_m, self.config.fly_s, offload=2 * OFFLOADED_SHARE - 1)
