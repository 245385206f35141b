"""What lies under a plan's maps: the relief, and where a handset would have a link."""

import numpy as np
import shapely
from matplotlib.colors import to_rgb
from scipy.spatial import KDTree

from uav_marl.deployment.budget import Budget
from uav_marl.deployment.plans import Plan
from uav_marl.drawing.relief import NO_DATA, pixels_m, shaded_relief
from uav_marl.physics.arrays import BoolArray, FloatArray

LONGEST_SIDE_PX = 900
COVERED = "#b3dcf5"


def size_px(sides: FloatArray) -> tuple[int, int]:
    width_px, height_px = np.ceil(LONGEST_SIDE_PX * sides / sides.max()).astype(int).tolist()
    return width_px, height_px


def coverage(budget: Budget, uav_m: FloatArray, point_m: FloatArray) -> BoolArray:
    """Which of ``[point, 2]`` are in reach of any UAV."""
    covered, tree = np.zeros(len(point_m), bool), KDTree(point_m, 64, balanced_tree=False)
    for position_m in uav_m:
        near = np.array(tree.query_ball_point(position_m, budget.reach_m), int)
        near_m = point_m[near := near[~covered[near]]]
        hills_db = budget.hills_db(position_m, near_m, rough=True)
        covered[near] = budget.as_far_as_m(np.linalg.norm(near_m - position_m, axis=1), hills_db) <= budget.reach_m
    return covered


def backdrop(plan: Plan, pixel_m: FloatArray) -> FloatArray:
    """Red, green and blue bytes, for pixels at ``[row, column, 2]``."""
    terrain = plan.airspace.terrain
    colours = shaded_relief(terrain, pixel_m) if terrain else np.ones((*pixel_m.shape[:2], 3))
    colours[coverage(plan.budget, plan.position_m, pixel_m.reshape(-1, 2)).reshape(pixel_m.shape[:2])] *= to_rgb(
        COVERED
    )
    return (255 * colours).astype(np.uint8)


def backdrop_key(plan: Plan) -> dict[str, str]:
    """What its colours mean."""
    terrain = plan.airspace.terrain
    has_gaps = terrain and np.isnan(terrain.height_m(pixels_m(terrain.area_m, 100, 100))).any()
    return {"coverage": COVERED} | ({"no terrain data": NO_DATA} if has_gaps else {})


def no_fly_rings_m(plan: Plan) -> list[FloatArray]:
    """The outlines of the zones, and of their holes."""
    zones = shapely.get_parts(plan.airspace.no_fly) if plan.airspace.no_fly is not None else []
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(zones)]
