"""Coverage policies that follow one simple rule."""

import numpy as np

from uav_marl.physics.arrays import FloatArray, only_least
from uav_marl.physics.geometry import shorten, squared_distance_m2
from uav_marl.scenarios.coverage.forecast import at_lowest, favouring
from uav_marl.scenarios.coverage.model import CoverageModel
from uav_marl.world.clusters import centroids_m, cluster_centres_m, matched_m
from uav_marl.world.planning_aids import Baseline
from uav_marl.world.settings import WorldSettings

PARKING_SHARE = 235 / 2000  # of each side. It gives the mean distance that the SPOR paper reports for its baseline


class CoverageBaseline(Baseline):
    def __init__(self, config: WorldSettings) -> None:
        super().__init__(config)
        self.model = CoverageModel(self.config)
        self.step_m = max(self.config.uavs.max_speed_mps * self.config.slot_s, 1e-6)

    def towards(self, uav_m: FloatArray, ground_m: FloatArray, climb_m: float = 0) -> FloatArray:
        """One slot's move towards ``climb_m`` over the lowest altitude above ``ground_m``."""
        goal_m = at_lowest(self.model, ground_m) + np.array([0, 0, climb_m], np.float32)
        return self.kept_apart(uav_m, shorten(goal_m - uav_m, self.step_m))


class Fixed(CoverageBaseline):
    """Parks near the south-west corner, and serves all in reach equally. A fleet parks in a row along the diagonal."""

    needs_full_view = False

    def act(self, observations: FloatArray) -> FloatArray:
        _, uav_m, _ = self.look(observations)
        shares = np.linspace(PARKING_SHARE, 1 - PARKING_SHARE, uav_m.shape[1], dtype=np.float32)
        parking_m = shares[:, None] * np.array(self.config.area_m, np.float32)
        return self.actions(self.towards(uav_m, parking_m), self.config.slot_s, association=1, bandwidth=0)


class Centre(CoverageBaseline):
    """Parks high in the middle, and serves all in reach equally. A fleet parks in the middles of equal parts."""

    needs_full_view = False

    def act(self, observations: FloatArray) -> FloatArray:
        _, uav_m, _ = self.look(observations)
        parking_m = np.broadcast_to(_middles_m(self.config.area_m, uav_m.shape[1]), (*uav_m.shape[:2], 2))
        lowest_m, highest_m = self.config.uavs.altitude_m  # at the default settings, the highest scores best
        move_m = self.towards(uav_m, matched_m(uav_m, parking_m), highest_m - lowest_m)
        return self.actions(move_m, self.config.slot_s, association=1, bandwidth=0)


def _middles_m(area_m: tuple[float, float], parts: int) -> FloatArray:
    """Of rows of rectangles, which are equal in area and nearly square."""
    rows = np.array_split(np.arange(parts), np.clip(round((parts * area_m[1] / area_m[0]) ** 0.5), 1, parts))
    shares = [((part - row[0] + 0.5) / len(row), (row.mean() + 0.5) / parts) for row in rows for part in row]
    return (np.array(shares) * area_m).astype(np.float32)


class Centroid(CoverageBaseline):
    """Flies to the centroid of the users with demand, and favours the nearest. A fleet has k-means clusters."""

    def act(self, observations: FloatArray) -> FloatArray:
        seen, uav_m, user_m = self.look(observations)
        members = seen["demand"] * only_least(squared_distance_m2(cluster_centres_m(uav_m, user_m), user_m))
        move_m = self.towards(uav_m, centroids_m(members, user_m, uav_m[..., :2]))
        bandwidth = favouring(-squared_distance_m2(uav_m + move_m, user_m), seen["demand"])
        return self.actions(move_m, self.config.slot_s, association=1, bandwidth=bandwidth)
