"""Shaded relief, as the background of a map."""

from typing import Any

import numpy as np
from PIL.ImageColor import getrgb

from uav_marl.geo.terrain import Terrain
from uav_marl.physics.arrays import FloatArray

LIGHT = np.array([-0.5, 0.5, 0.707])  # from the north-west, as on most maps
NO_DATA = "#ede6d1"


def pixels_m(area_m: Any, width_px: int, height_px: int) -> FloatArray:
    """Their centres ``[row, column, 2]``, with north at the top."""
    east_m, north_m = (
        (np.arange(count) + 0.5) * side_m / count for side_m, count in zip(area_m, (width_px, height_px), strict=True)
    )
    return np.stack(np.meshgrid(east_m, north_m[::-1]), -1)


def shaded_relief(terrain: Terrain, pixel_m: FloatArray) -> FloatArray:
    """Red, green and blue from 0 to 1, pale enough to draw on. The pixels span the terrain's area."""
    heights_m = np.pad(terrain.height_m(pixel_m), 1, "edge")
    across_m, up_m = 2 * np.array(terrain.area_m) / pixel_m.shape[1::-1]
    east = (heights_m[1:-1, 2:] - heights_m[1:-1, :-2]) / across_m
    north = (heights_m[:-2, 1:-1] - heights_m[2:, 1:-1]) / up_m
    lit = (LIGHT[2] - LIGHT[0] * east - LIGHT[1] * north) / np.sqrt(1 + east * east + north * north)
    grey = (0.92 + 0.4 * (lit - LIGHT[2])).clip(0.6, 1)[..., None]
    return np.where(np.isnan(grey), np.divide(getrgb(NO_DATA), 255), grey)
