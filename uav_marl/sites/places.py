"""A file's rows as positions in metres, on a plane that touches the earth in their middle."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uav_marl.errors import InputError
from uav_marl.physics.arrays import FloatArray, IntArray
from uav_marl.sites import values
from uav_marl.sites.tables import Table, read_table

MAX_WIDTH_M = 200_000
MAX_PEOPLE = 1e9


@dataclass
class Places:
    table: Table
    position_m: FloatArray  # [row, 2]
    projection: Any  # a `pyproj.Proj`; None if the file is in metres

    def to_degrees(self, position_m: FloatArray) -> FloatArray:
        """Longitude and latitude."""
        return np.stack(self.projection(*np.transpose(position_m), inverse=True), -1)


def _project(table: Table) -> Places:
    import pyproj

    latitude, longitude = values.degrees(table, "latitude"), values.degrees(table, "longitude")
    if (impossible := np.abs(latitude) > 90).any():
        row = int(impossible.argmax())
        swapped = abs(longitude[row]) <= 90 and abs(latitude[row]) <= 180
        raise table.error(row, "latitude", "is beyond ±90°" + "; latitude and longitude look swapped" * bool(swapped))
    if (impossible := np.abs(longitude) > 180).any():
        raise table.error(int(impossible.argmax()), "longitude", "is beyond ±180°")
    # Medians, so that a stray point stands out; of sine and cosine, so that the date line does not matter.
    middle_rad = np.arctan2(*(np.median(wave(np.radians(longitude))) for wave in (np.sin, np.cos)))
    projection = pyproj.Proj(
        proj="aeqd", lat_0=float(np.median(latitude)), lon_0=float(np.degrees(middle_rad)), datum="WGS84"
    )
    return Places(table, np.stack(projection(longitude, latitude), -1), projection)


def _locate(table: Table) -> Places:
    if "latitude" in table.roles:
        places = _project(table)
    else:
        places = Places(table, np.stack([values.numbers(table, "x"), values.numbers(table, "y")], -1), None)
        fractional = (places.position_m * 100 % 1 > 1e-6).any()
        if (np.abs(places.position_m) <= 180).all() and fractional and np.ptp(places.position_m, axis=0).max() < 2:
            raise table.error(0, "x", "looks like degrees, not metres; name the columns as longitude and latitude")
    if (width_m := np.ptp(places.position_m, axis=0).max()) > MAX_WIDTH_M:
        away_m = np.abs(places.position_m - np.median(places.position_m, 0))
        row, axis = np.unravel_index(away_m.argmax(), away_m.shape)
        role = (("longitude", "latitude") if places.projection else ("x", "y"))[axis]
        problem = f"makes the site {width_m / 1e3:,.0f} km wide, and the limit is {MAX_WIDTH_M // 1000} km"
        raise table.error(int(row), role, f"{problem}; is it a stray point, or are its coordinates swapped?")
    return places


def read_site(path: Path, columns: Mapping[str, str]) -> tuple[Places, IntArray]:
    """The rows' places, and how many people each stands for."""
    places = _locate(read_table(path, columns, [], ["people"]))
    table = places.table
    if "people" not in table.roles:
        return places, np.ones(len(table.rows), int)
    people = values.numbers(table, "people")
    if (wrong := (people < 0) | (people % 1 != 0) | (people > MAX_PEOPLE)).any():
        raise table.error(int(wrong.argmax()), "people", "is not a whole number of people")
    if not people.any():
        raise InputError(f"{path}: every row has 0 people")
    return places, people.astype(int)


def _ids(table: Table) -> list[str]:
    ids = [unicodedata.normalize("NFKC", cell) for cell in table.cells("id")]
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(ids):
        other = spellings.setdefault("".join(filter(str.isprintable, name.casefold())).strip(".,;: "), name)
        if not name or other != name:
            problem = f"and {other!r} may be one user or two; spell them alike, or further apart"
            raise table.error(ids.index(name), "id", problem if name else "is not an id")
    return ids


def read_trace(path: Path, columns: Mapping[str, str]) -> tuple[Places, list[FloatArray]]:
    """For each id in the order of its first row, its ``[time_s, x, y]`` in the order of time."""
    table = read_table(path, columns, ["id"], ["time", "date"])
    if "time" not in table.roles and "date" in table.roles:
        table.roles["time"] = table.roles.pop("date")
    elif "time" not in table.roles:
        table = read_table(path, columns, ["id", "time"], [])  # for its message
    places, ids = _locate(table), _ids(table)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(ids))}
    user, time_s = np.array([numbers[name] for name in ids]), values.seconds(table)
    rows = np.column_stack([time_s, places.position_m])[np.lexsort((time_s, user))]
    return places, np.split(rows, np.bincount(user).cumsum()[:-1])
