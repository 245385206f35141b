"""A table's rows as positions in metres, on a plane that touches the earth in their middle."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.geo import headers, values
from uav_marl.geo.table import Reading, Table
from uav_marl.physics.arrays import FloatArray

MAX_WIDTH_M = 200_000
LOCAL = "local"  # as a coordinate system: plain metres, from any origin
AREA_SLACK_DEG = 3  # systems are often used a little beyond the area that they were made for


def _plane(middle_deg: tuple[float, float], offset_m: Any) -> str:
    return "+proj=aeqd +lon_0={} +lat_0={} +x_0={} +y_0={} +datum=WGS84".format(*middle_deg, *offset_m)


@dataclass
class Places:
    table: Table
    position_m: FloatArray  # [row, 2]
    middle_deg: tuple[float, float] | None  # longitude and latitude; None if the file is in plain metres

    def crs(self, offset_m: Any = (0, 0)) -> str | None:
        """Of the positions, once they are moved by ``offset_m``."""
        return self.middle_deg and _plane(self.middle_deg, offset_m)

    @functools.cached_property
    def projection(self) -> Any:
        """A `pyproj.Proj`, or None."""
        import pyproj

        return self.middle_deg and pyproj.Proj(self.crs())

    def to_degrees(self, position_m: FloatArray) -> FloatArray:
        """Longitude and latitude."""
        return np.stack(self.projection(*np.transpose(position_m), inverse=True), -1)


def _axes(table: Table) -> tuple[str, str]:
    """The roles of the columns for east and for north."""
    if "position" in table.roles:
        return "position", "position"
    return ("x", "y") if "x" in table.roles else ("longitude", "latitude")


def _system(table: Table, reading: Reading) -> Any:
    """A `pyproj.CRS`, or None where none is given."""
    if (name := reading.crs or table.crs) is None or name.lower() == LOCAL:
        return None
    import pyproj

    try:
        system = pyproj.CRS(name).to_2d()
    except pyproj.exceptions.CRSError:
        raise InputError(
            f"--crs: {name!r:.60} is no coordinate system; give one such as EPSG:32633, or local"
        ) from None
    if not (system.is_projected or system.is_geographic):
        raise InputError(f"{table.source}: {system.name} has no place on the earth's surface; give another --crs")
    bare = "x" in table.roles and headers.folded(table.column("x")) == "x" and "x" not in reading.columns
    if system.is_projected and system.axis_info[0].direction == "north" and bare and table.row_word != "feature":
        how = "name the column that runs east as x, and the other as y, with --column x=HEADER --column y=HEADER"
        raise InputError(f"{table.source}: in {system.name}, surveyors call the northing X, and GIS programs Y; {how}")
    return system


def _coordinates(table: Table, system: Any, local: bool) -> FloatArray:
    """``[row, 2]``, east and north, in the file's own unit."""
    east, north = _axes(table)
    if east == "position":
        return values.pairs(table)
    if system.is_geographic if system else east == "longitude" and not local:
        return np.stack([values.degrees(table, "longitude", east), values.degrees(table, "latitude", north)], -1)
    return np.stack([values.numbers(table, east), values.numbers(table, north)], -1)


def _check_metres(table: Table, position_m: FloatArray) -> None:
    """x and y with no system are plain metres, unless they look like something else."""
    if (far := np.abs(position_m).max(1) > MAX_WIDTH_M).any():
        how = "give its coordinate system, as --crs EPSG:32633, or --crs local for plain metres"
        role = _axes(table)[np.abs(position_m[far.argmax()]).argmax()]
        raise table.error(
            int(far.argmax()), role, f"is over {MAX_WIDTH_M // 1000} km from its origin, as on a map; {how}"
        )
    stray = ~position_m.any(1)
    rest_m = position_m[~stray]
    fractional = (np.abs(rest_m * 10 - np.rint(rest_m * 10)) > 1e-6).any()
    if fractional and (np.abs(rest_m) <= 180).all() and np.median(np.abs(rest_m - np.median(rest_m, 0)), 0).max() < 4:
        how = "give --crs EPSG:4326 for degrees, or --crs local for metres"
        if stray.any():
            problem = "puts it at 0, 0, and the other rows look like degrees, not metres"
            raise table.error(int(stray.argmax()), "x", f"{problem}; {how}. --skip-incomplete then leaves it out")
        raise table.error(0, "x", f"looks like degrees, not metres; {how}")


def _to_wgs84(table: Table, coordinates: FloatArray, system: Any) -> FloatArray:
    import pyproj

    degrees = np.stack(pyproj.Transformer.from_crs(system, 4326, always_xy=True).transform(*coordinates.T), -1)
    outside = ~np.isfinite(degrees).all(1)
    if system.is_projected and (area := system.area_of_use) and not outside.any():
        width_deg, along_deg = (area.east - area.west) % 360 or 360, (degrees[:, 0] - area.west + AREA_SLACK_DEG) % 360
        outside = np.abs(degrees[:, 1] - (area.south + area.north) / 2) > (area.north - area.south) / 2 + AREA_SLACK_DEG
        outside |= along_deg > width_deg + 2 * AREA_SLACK_DEG
        outside |= (np.abs(coordinates) <= 180).all() and (coordinates % 1).any()  # degrees, in a system of metres
    if outside.any():
        problem = f"is not where {system.name} is used; is that the right --crs, and is x the easting?"
        raise table.error(int(outside.argmax()), _axes(table)[0], problem)
    return degrees


def _check_degrees(table: Table, degrees: FloatArray) -> None:
    (east, north), (longitude, latitude) = _axes(table), degrees.T
    if (impossible := np.abs(latitude) > 90).any():
        row = int(impossible.argmax())
        swapped = abs(longitude[row]) <= 90 and abs(latitude[row]) <= 180
        hint = "latitude and longitude look swapped" if swapped else "if these are not degrees, give their --crs"
        raise table.error(row, north, f"is beyond ±90°; {hint}")
    if (impossible := np.abs(longitude) > 180).any():
        raise table.error(int(impossible.argmax()), east, "is beyond ±180°")


def _projected(table: Table, degrees: FloatArray) -> Places:
    import pyproj

    # Medians, so that a stray point stands out; of sine and cosine, so that the date line does not matter.
    middle_rad = np.arctan2(*(np.median(wave(np.radians(degrees[:, 0]))) for wave in (np.sin, np.cos)))
    middle_deg = float(np.degrees(middle_rad)), float(np.median(degrees[:, 1]))
    return Places(table, np.stack(pyproj.Proj(_plane(middle_deg, (0, 0)))(*degrees.T), -1), middle_deg)


def _check_width(places: Places) -> None:
    if (width_m := np.ptp(places.position_m, axis=0).max()) <= MAX_WIDTH_M:
        return
    size = f"{width_m / 1e3:,.0f} km wide, and the limit is {MAX_WIDTH_M // 1000} km"
    away_m = np.abs(places.position_m - np.median(places.position_m, 0))
    near = away_m.max(1) <= MAX_WIDTH_M / 2
    if near.sum() < max(2, 0.6 * len(near)) or (~near).sum() > max(1, 0.02 * len(near)):
        raise InputError(
            f"{places.table.source}: the site is too wide: {size}; choose a part with --where COLUMN=VALUE"
        )
    row, axis = np.unravel_index(away_m.argmax(), away_m.shape)
    problem = f"makes the site {size}; is it a stray point, or are its coordinates swapped?"
    raise places.table.error(int(row), _axes(places.table)[axis], problem)


def _without_placeholders(table: Table, coordinates: FloatArray, reading: Reading) -> FloatArray:
    """A place that could not be found on the map is often written as 0, 0."""
    at_zero = ~coordinates.any(1)
    if not at_zero.any() or at_zero.all() or np.median(np.abs(coordinates[~at_zero]).max(1)) < 1:
        return coordinates
    if not reading.skip_incomplete:
        problem = "puts it at 0, 0, which stands for no position; --skip-incomplete leaves out such rows"
        raise table.error(int(at_zero.argmax()), _axes(table)[1], problem)
    table.skip(dict.fromkeys(np.flatnonzero(at_zero).tolist(), "no position"))
    return coordinates[~at_zero]


def locate(table: Table, reading: Reading) -> Places:
    system, local = _system(table, reading), (reading.crs or "").lower() == LOCAL
    if local and "latitude" in table.roles and table.row_word != "feature":
        raise InputError(f"--crs local is for x and y in metres, but {table.source} has latitudes and longitudes")
    coordinates = _coordinates(table, system, local)
    if local or (system is None and "x" in table.roles):
        if not local:
            _check_metres(table, coordinates)
        places = Places(table, coordinates, None)
    else:
        coordinates = _without_placeholders(table, coordinates, reading)
        if system is None or system.is_geographic:
            _check_degrees(table, coordinates)
        places = _projected(table, _to_wgs84(table, coordinates, system) if system else coordinates)
    _check_width(places)
    return places
