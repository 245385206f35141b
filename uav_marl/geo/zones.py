"""A file of polygons, such as no-fly zones, as one shape on a site's plane."""

from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely

from uav_marl.config.errors import InputError
from uav_marl.geo.formats import read_tables
from uav_marl.geo.table import ALL_SHEETS, Reading

CLEARANCE_M = 0.5  # for positions that are rounded when they are written
PIECES = 200  # across the site, since an edge that is straight in one system bends in another


def read_zones(path: Path, crs: str, area_m: tuple[float, float]) -> Any:
    """The part of all its layers that lies over the area, whose corner is the origin of ``crs``."""
    parts = []
    for table in read_tables(path, Reading(sheet=ALL_SHEETS), trace=False).values():
        if table.shapes is None:
            raise InputError(f"{table.source}: has no polygons; give GeoJSON, KML, KMZ, a GeoPackage or a Shapefile")
        if (wrong := shapely.get_dimensions(table.shapes) != 2).any():
            raise InputError(f"{table.source}, feature {wrong.argmax() + 1}: is no polygon, so it covers no ground")
        if table.crs is None:
            raise InputError(f"{table.source}: has no coordinate system; put its .prj file beside it")
        if pyproj.CRS(table.crs).is_geographic and (np.abs(shapely.total_bounds(table.shapes)) > [360, 90] * 2).any():
            raise InputError(f"{table.source}: has latitudes beyond ±90°; its coordinates are swapped, or not degrees")
        to_file = pyproj.Transformer.from_crs(crs, table.crs, always_xy=True)
        west, south, east, north = to_file.transform_bounds(-100, -100, area_m[0] + 100, area_m[1] + 100)
        spans = [(west, east)] if west < east else [(west, 180), (-180, east)]  # across the date line
        window = shapely.union_all([shapely.box(left, south, right, north) for left, right in spans])
        near = shapely.intersection(shapely.make_valid(table.shapes, method="structure"), window)
        back = pyproj.Transformer.from_crs(table.crs, crs, always_xy=True).transform
        parts += [*shapely.transform(shapely.segmentize(near, (north - south) / PIECES), back, interleaved=False)]
    zones = shapely.union_all(shapely.buffer(parts, CLEARANCE_M))
    shapely.prepare(zones)
    return zones
