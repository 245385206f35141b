"""GDAL's vector formats: GeoJSON, KML, KMZ, GPX, GeoPackage and Shapefile. Each layer is a table."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import pyproj
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from uav_marl.config import reads
from uav_marl.config.errors import InputError
from uav_marl.geo.table import MAX_ROWS, Reading, Table, check_size, text

_AREAS = shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON
# Fields that GDAL adds to every feature of KML and GPX, and that are not the user's data.
_OF_THE_FORMAT = {"tessellate", "extrude", "visibility", "drawOrder", "altitudeMode", "ele", "track_seg_point_id"}
_GPX_PARTS = {False: ["waypoints"], True: ["track_points"]}  # for a site, and for a trace


def _points(table: Table, geometries: Any) -> Any:
    """A polygon stands for a point inside it."""
    several = (shapely.get_num_geometries(geometries) > 1) & ~np.isin(shapely.get_type_id(geometries), _AREAS)
    if (wrong := several | (shapely.get_dimensions(geometries) == 1)).any():
        kind, number = geometries[wrong.argmax()].geom_type, wrong.argmax() + 1
        raise InputError(f"{table.source}, feature {number}: must be one point or a polygon, not a {kind}")
    points = shapely.point_on_surface(geometries)
    return np.where(shapely.is_empty(points), None, points)


def _read_layer(source: Any, index: int, table: Table, reading: Reading) -> None:
    meta, _, wkb, fields = pyogrio.raw.read(
        source, index, reading.encoding, force_2d=True, max_features=MAX_ROWS + 1, datetime_as_string=True
    )
    columns = {name: list(map(text, values.tolist())) for name, values in zip(meta["fields"], fields, strict=True)}
    columns = {name: cells for name, cells in columns.items() if name not in _OF_THE_FORMAT}
    if "tessellate" in meta["fields"] or "magvar" in meta["fields"]:
        columns = {name: cells for name, cells in columns.items() if any(cells)}
    table.header, cells = list(columns), list(columns.values())
    if wkb is not None and not {"latitude", "longitude", "x", "y", "position"} & reading.columns.keys():
        table.shapes, table.crs = shapely.from_wkb(wkb, on_invalid="fix"), meta["crs"]
        points = _points(table, table.shapes)
        roles = ["longitude", "latitude"] if table.crs and pyproj.CRS(table.crs).is_geographic else ["x", "y"]
        table.header, table.roles = [*roles, *table.header], {role: column for column, role in enumerate(roles)}
        cells = [*(list(map(text, axis(points).tolist())) for axis in (shapely.get_x, shapely.get_y)), *cells]
    table.rows = list(enumerate(map(list, zip(*cells, strict=True)), 1))
    check_size(table.source, len(table.rows))
    if meta["encoding"].upper() != "UTF-8" and not all(cell.isascii() for column in cells for cell in column):
        table.notes.append(f"Its text was read as {meta['encoding']}; --encoding overrides that.")


def read_layers(path: Path, source: Path | bytes, reading: Reading, trace: bool) -> dict[str, Table]:
    """The layers that have features, by name. Only those that may be wanted have their rows."""
    for file in path.parent.glob("*") if path.suffix.lower() == ".shp" else ():
        if file.stem == path.stem and file.suffix.lower() in (".dbf", ".shx", ".prj", ".cpg"):
            reads.note(file)  # GDAL opens them unseen
    try:
        with warnings.catch_warnings(action="ignore"):
            names = pyogrio.list_layers(source)[:, 0].tolist()
            usable = _GPX_PARTS[trace] if {"waypoints", "track_points"} <= set(names) else names
            infos = {
                index: pyogrio.read_info(source, index, force_feature_count=True)
                for index, name in enumerate(names)
                if name in usable
            }
            layers = {index: info for index, info in infos.items() if info["features"]}
            tables = {}
            for index, info in layers.items():
                name = names[index] if names.index(names[index]) == index else f"{names[index]} ({index + 1})"
                where = f"{path}, layer {name!r}" if len(layers) > 1 else str(path)
                header = [*info["fields"], *(["geometry"] if info["geometry_type"] else [])]
                tables[name] = Table(where, header, [], decimal_mark=".", row_word="feature")
                if reading.wants(name) and (
                    reading.sheet or sum(bool(one["geometry_type"]) for one in layers.values()) < 2
                ):
                    _read_layer(source, index, tables[name], reading)
    except (DataSourceError, DataLayerError, UnicodeError, LookupError) as error:
        raise InputError(f"{path}: cannot be read: {str(error).partition(';')[0]}") from None
    if not tables:
        raise InputError(f"{path}: has no {'track' if trace else 'places'}")
    return tables
