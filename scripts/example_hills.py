"""Makes ``examples/hills.tif``: made-up ground under the made-up shelters."""

from pathlib import Path

import numpy as np
import rasterio
from scipy.ndimage import gaussian_filter

CELL_M, WEST_M, NORTH_M, COLUMNS, ROWS = 40, 586_800, 4_800_200, 200, 190
# East and south of the corner, the height, and the width along and across a line from south-west to north-east.
HILLS_M = [
    (3700, 3700, 330, 500, 1500),
    (3000, 1500, 260, 1100, 550),
    (5900, 2500, 380, 700, 1000),
    (5600, 4700, 190, 900, 450),
]

south_m, east_m = CELL_M * np.mgrid[:ROWS, :COLUMNS]
smooth_m = 15 + sum(
    height * np.exp(-(((east_m - x - south_m + y) / along) ** 2 + ((east_m - x + south_m - y) / across) ** 2) / 4)
    for x, y, height, along, across in HILLS_M
)
noise = np.random.default_rng(0).normal(size=smooth_m.shape)
folds = sum(width**2 * np.abs(gaussian_filter(noise, width)) for width in (2, 4, 9))
heights_m = (smooth_m + np.sqrt(smooth_m) * (5 - 0.8 * folds)).clip(0)
place = rasterio.transform.from_origin(WEST_M, NORTH_M, CELL_M, CELL_M)
path = Path(__file__).parents[1] / "examples/hills.tif"
with rasterio.open(
    path, "w", "GTiff", COLUMNS, ROWS, 1, "EPSG:32633", place, "int16", compress="deflate", predictor=2
) as file:
    file.write(heights_m.round().astype(np.int16), 1)
    file.units = ["m"]
