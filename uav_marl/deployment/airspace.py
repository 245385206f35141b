"""Where a UAV may hover, and what it must stay linked to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy.spatial.distance import cdist

from uav_marl.deployment.backhaul import Mesh
from uav_marl.deployment.endurance import Endurance
from uav_marl.geo.terrain import Terrain
from uav_marl.physics.arrays import BoolArray, FloatArray


@dataclass(frozen=True)
class Airspace:
    terrain: Terrain | None = None
    no_fly: Any = None  # a Shapely geometry, in the scenario's metres
    mesh: Mesh | None = None
    endurance: Endurance | None = None  # given with a mesh

    @property
    def is_plain(self) -> bool:
        """Whether only the distances to people tell places apart."""
        return self.terrain is None and self.no_fly is None and self.mesh is None

    def from_base_m(self, position_m: FloatArray) -> FloatArray:
        """UAVs launch from the nearest."""
        assert self.mesh
        return cdist(position_m, self.mesh.base_m).min(1)

    def allows(self, position_m: FloatArray) -> BoolArray:
        allowed = np.ones(len(position_m), bool)
        if self.terrain:
            allowed &= np.isfinite(self.terrain.height_m(position_m))
        if self.no_fly is not None:
            allowed &= ~shapely.intersects_xy(self.no_fly, position_m)
        if self.endurance:
            allowed &= self.from_base_m(position_m) <= self.endurance.farthest_m
        return allowed
