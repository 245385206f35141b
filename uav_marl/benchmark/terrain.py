"""Made-up mountains, and timing a coverage map over them."""

import tempfile
from pathlib import Path

import numpy as np

from uav_marl.benchmark.workloads import Work

MIDDLE_DEG = 10.5, 45.5  # longitude and latitude
CELLS_PER_DEG = 3600  # as in SRTM's tiles: 31 m north to south
MAP_CELLS = 361  # along each side of a coverage map, which is a tenth of a degree


def mountains_m(cells: int) -> np.ndarray:
    """A square of steep folds, which repeat seamlessly."""
    from scipy.ndimage import gaussian_filter

    noise = np.random.default_rng(0).normal(size=(600, 600))
    folds_m = sum(25 * width**2 * gaussian_filter(noise, width, mode="wrap") for width in (4, 8, 16))
    return np.pad(folds_m - np.min(folds_m), (0, max(0, cells - 600)), "wrap")[:cells, :cells].astype(np.int16)


def write_mountains(path: Path, cells: int) -> None:
    """A GeoTIFF round `MIDDLE_DEG`. Beyond the 1,200 cells in its middle it is flat, which is quick to write."""
    import rasterio

    west_deg, north_deg = MIDDLE_DEG + np.array([-0.5, 0.5]) * cells / CELLS_PER_DEG
    place = rasterio.Affine(1 / CELLS_PER_DEG, 0, west_deg, 0, -1 / CELLS_PER_DEG, north_deg)
    with rasterio.open(path, "w", "GTiff", cells, cells, 1, "EPSG:4326", place, "int16", tiled=True) as file:
        file.write(mountains_m(1200), 1, window=((cells // 2 - 600, cells // 2 + 600),) * 2)


def coverage_map(path: Path | None = None) -> Work:
    """From the file to the loss between one UAV and a handset in each cell round it. It counts those paths."""
    import pyproj

    from uav_marl.geo.elevation import read_terrain
    from uav_marl.physics.channel import HANDSET_M, rural_macro_loss_db

    folder = tempfile.TemporaryDirectory()
    if path is None:
        write_mountains(Path(folder.name, "mountains.tif"), 1200)
    plane = pyproj.Proj(proj="aeqd", lon_0=MIDDLE_DEG[0], lat_0=MIDDLE_DEG[1], datum="WGS84")
    steps_deg = (np.arange(MAP_CELLS) - MAP_CELLS // 2) / CELLS_PER_DEG
    # A square on the ground, as pycraf's map is.
    degrees = np.meshgrid(MIDDLE_DEG[0] + steps_deg / np.cos(np.radians(MIDDLE_DEG[1])), MIDDLE_DEG[1] + steps_deg)

    def work() -> float:
        cell_m = np.stack(plane(*degrees), -1)
        half_m = np.abs(cell_m).max()
        file = path or Path(folder.name, "mountains.tif")
        terrain = read_terrain([file], plane.srs, (-half_m,) * 2, (2 * half_m, 2 * half_m), None, coarse=False)
        uav, handsets = terrain.ends(np.full(2, half_m), 100), terrain.ends(cell_m + half_m, HANDSET_M)
        flat_db = rural_macro_loss_db(np.linalg.norm(cell_m, axis=-1), np.array([100.0]), 20, 2)
        return (flat_db + terrain.loss_db(uav, handsets, 2)).size

    return work
