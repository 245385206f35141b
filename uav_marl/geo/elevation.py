"""Reading the part of an elevation raster, or of its tiles, that lies under a site."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import rasterio
from rasterio.warp import Resampling, reproject

from uav_marl.config import memory
from uav_marl.config.errors import InputError
from uav_marl.geo.rasters import opened, system_of
from uav_marl.geo.terrain import Terrain, fitted_map
from uav_marl.physics.arrays import FloatArray

COARSEST_CELL_M = 130
UNITS_M = {"metres": 1, "feet": 0.3048}
LOWEST_M, HIGHEST_M = -450, 8900  # of any land. Lower values, and far higher ones, are marks for missing data
_SHARES = np.stack(np.meshgrid(*[np.linspace(0, 1, 9)] * 2), -1).reshape(-1, 2)  # of the area's sides


def checksum(paths: Sequence[Path]) -> str:
    """SHA-256 of one file; of several, that of their checksums in order."""
    sums = []
    for path in paths:
        with opened(path) as raster, Path(raster.files[0]).open("rb") as file:
            sums.append(hashlib.file_digest(file, "sha256").hexdigest())
    return sums[0] if len(sums) == 1 else hashlib.sha256("".join(sorted(sums)).encode()).hexdigest()


def _system(path: Path, raster: Any) -> pyproj.CRS:
    if (system := system_of(raster)) is None:
        how = "put its .prj file beside it, or assign one, as with `rio edit-info --crs EPSG:4326`"
        raise InputError(f"{path}: has no coordinate system; {how}")
    return system


def _unit_m(path: Path, raster: Any, unit: str | None) -> float:
    axes = _system(path, raster).axis_info
    said = (raster.units[0] or "").strip().lower() or next((one.unit_name for one in axes if one.direction == "up"), "")
    if unit or said.startswith(("met", "m ")) or said == "m":
        return UNITS_M[unit or "metres"]
    if any(word in said for word in ("ft", "foot", "feet")):
        return UNITS_M["feet"]
    if said or "foot" in axes[0].unit_name:
        problem = f"its heights are in {said!r}" if said else "its coordinates are in feet, and its heights may be too"
        raise InputError(f"{path}: {problem}; give --terrain-unit (terrain.unit) as metres or feet")
    return 1


def _cells(path: Path, raster: Any, crs: str, position_m: FloatArray) -> FloatArray:
    """Columns and rows ``[point, 2]``, from the raster's corner."""
    system = _system(path, raster).to_2d()
    x, y = pyproj.Transformer.from_crs(crs, system, always_xy=True).transform(*position_m.T)
    if system.is_geographic:  # it may count up to 360°, or lie across the date line
        middle = (raster.bounds.left + raster.bounds.right) / 2
        x = np.unwrap(x, period=360)
        x -= 360 * np.rint((x.mean() - middle) / 360)
    return np.stack(~raster.transform @ (x, y), -1) if np.isfinite([x, y]).all() else np.full_like(position_m, -1)


def _heights_m(path: Path, raster: Any, unit: str | None, shape: tuple[int, int], grid: dict[str, Any]) -> FloatArray:
    """On ``grid``. Cells that lie on it are taken as they are."""
    heights_m = np.full(shape, np.nan, np.float32)
    to_grid = ~grid["dst_transform"] @ raster.transform
    aligned = raster.crs == grid["dst_crs"] and to_grid.almost_equals(
        rasterio.Affine.translation(round(to_grid.c), round(to_grid.f)), 1e-3
    )
    resampling = Resampling.nearest if aligned else Resampling.bilinear
    reproject(rasterio.band(raster, 1), heights_m, dst_nodata=np.nan, resampling=resampling, tolerance=0, **grid)
    heights_m *= raster.scales[0]
    heights_m += raster.offsets[0]
    heights_m[heights_m > 30_000] = np.nan
    heights_m *= _unit_m(path, raster, unit)
    heights_m[heights_m < LOWEST_M] = np.nan
    if (heights_m > HIGHEST_M).any():
        how = "if they are in feet, give --terrain-unit feet (terrain.unit)"
        raise InputError(f"{path}: its heights reach {np.nanmax(heights_m):,.0f} m, above any mountain; {how}")
    return heights_m


def _check_plane(crs: str) -> None:
    try:
        in_metres = pyproj.CRS(crs).is_projected and pyproj.CRS(crs).axis_info[0].unit_name == "metre"
    except pyproj.exceptions.CRSError:
        in_metres = False
    if not in_metres:
        raise InputError(f"its crs must be a projection in metres, such as a PROJ string; not {crs!r:.60}")


def read_terrain(
    paths: Sequence[Path], crs: str, corner_m: Any, area_m: tuple[float, float], unit: str | None, coarse: bool
) -> Terrain:
    """Under an area that begins at ``corner_m`` in ``crs``. The finest tile gives the grid, and wins overlaps."""
    _check_plane(crs)
    position_m, tiles = _SHARES * area_m, []
    for path in paths:
        with opened(path) as raster:
            cell = _cells(path, raster, crs, position_m + corner_m)
            if (cell.max(0) > 0).all() and (cell.min(0) < (raster.width, raster.height)).all():
                slopes = np.linalg.lstsq(np.insert(position_m, 2, 1, 1), cell)[0][:2]
                sides_m = 1 / np.linalg.norm(slopes, axis=0)
                tiles.append((sides_m.max(), sides_m.min(), path, cell, raster.crs, raster.transform))
    if not tiles:
        raise InputError(f"{', '.join(map(str, paths))}: misses the site; {_where(paths[0], crs, corner_m)}")
    tiles.sort(key=lambda tile: (round(tile[0], 2), tile[2].name))
    if (longest_m := tiles[-1][0]) > COARSEST_CELL_M and not coarse:
        raise InputError(
            f"{tiles[-1][2]}: its cells are {longest_m:,.0f} m wide, and those over {COARSEST_CELL_M} m smooth away "
            "ridges that cut links; give a finer raster, or --coarse-terrain (terrain.coarse) to use it all the same"
        )
    _, cell_m, _, cell, system, transform = tiles[0]
    first = np.floor(cell.min(0)) - 4
    width, depth = (np.ceil(cell.max(0)) + 4 - first).astype(int).tolist()
    memory.require(10 * width * depth, f"{paths[0]}: the {width:,} × {depth:,} cells under the site")
    grid = {"dst_crs": system, "dst_transform": transform @ rasterio.Affine.translation(*first)}
    heights_m = None
    for _, _, path, *_ in tiles:
        with opened(path) as raster:
            tile_m = _heights_m(path, raster, unit, (depth, width), grid)
        heights_m = tile_m if heights_m is None else np.where(np.isnan(heights_m), tile_m, heights_m)
    assert heights_m is not None
    if np.isnan(heights_m[2:-2, 2:-2]).all():
        raise InputError(f"{paths[0]}: has only missing data under the site")
    edges = _with_edges_repeated(heights_m)
    return Terrain(heights_m, fitted_map(position_m, cell - first - 0.5, area_m), edges, area_m, float(cell_m))


def _with_edges_repeated(heights_m: FloatArray) -> FloatArray:
    """Gives the outer half of the raster's outer cells a height, and the window a rim of NaN. Returns those cells."""
    heights_m[[0, 1, -2, -1]] = heights_m[:, [0, 1, -2, -1]] = np.nan
    (left, right), (top, bottom) = (np.flatnonzero(np.isfinite(heights_m).any(axis))[[0, -1]] for axis in (0, 1))
    heights_m[[top - 1, bottom + 1]] = heights_m[[top, bottom]]
    heights_m[:, [left - 1, right + 1]] = heights_m[:, [left, right]]
    return np.array([left, right, top, bottom])


def _where(path: Path, crs: str, site_m: Any) -> str:
    with opened(path) as raster:
        places = (_system(path, raster).to_2d(), raster.xy(raster.height // 2, raster.width // 2)), (crs, site_m)
    degrees = (pyproj.Transformer.from_crs(system, 4326, always_xy=True).transform(*at) for system, at in places)
    return "it lies round {}, and the site near {}".format(*(f"{north:.2f}, {east:.2f}" for east, north in degrees))
