"""The mesh that joins the UAVs to the bases."""

import math
from dataclasses import dataclass

import numpy as np

from uav_marl.deployment.budget import Budget
from uav_marl.physics.arrays import BoolArray, FloatArray
from uav_marl.world.terrain import BASE_ANTENNA_M, backhaul_holds

LINK_SLACK_M = 0.5  # for positions that are rounded when they are written


@dataclass(frozen=True)
class Mesh:
    """A node is a UAV's index, or ``~index`` of a base."""

    budget: Budget
    base_m: FloatArray  # [base, 2]
    range_m: float = 2000
    link_mbps: float = 100

    @property
    def hop_m(self) -> float:
        return self.range_m - LINK_SLACK_M

    @property
    def most_people(self) -> float:
        """That one link carries, were all to use the minimum rate at once."""
        rate_kbps = self.budget.min_rate_kbps
        return math.floor(1e3 * self.link_mbps / rate_kbps) if rate_kbps else math.inf

    def ends(self, position_m: FloatArray, at_base: bool = False) -> FloatArray:
        """Antennas, for `holds`."""
        terrain = self.budget.config.ground
        return terrain.ends(position_m, BASE_ANTENNA_M if at_base else self.budget.height_m) if terrain else position_m

    def holds(self, first: FloatArray, last: FloatArray) -> BoolArray:
        """For `ends` that broadcast."""
        if terrain := self.budget.config.ground:
            return backhaul_holds(terrain, first, last, self.hop_m, per_cell=2, cautious=True)
        return np.linalg.norm(first - last, axis=-1) <= self.hop_m


def node_name(node: int) -> str:
    return f"uav_{node}" if node >= 0 else f"base_{~node}"
