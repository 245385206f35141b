"""Numbers, degrees and times from a table's cells. What could be read in two ways is refused."""

import re
import unicodedata
import warnings
from collections.abc import Iterable

import numpy as np

from uav_marl.geo import headers
from uav_marl.geo.table import Table
from uav_marl.physics.arrays import FloatArray, IntArray

MAX_PEOPLE = 1e9
DAY_S = 86_400

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234: a fraction, or a thousand?
_PLAIN = re.compile(r"[-+]?\d{1,3}(\.\d+)?", re.ASCII)
_PART = r"\d+(?:\.\d+)?"
_SEXAGESIMAL = re.compile(rf"([-+]?)(\d+)[°度D: ]+({_PART})(?:['′’´分M: ]+(?:({_PART}) ?(?:[\"”秒]|''|′′|’’)?)?)?")
_PERSONS = re.compile(r"(人|名|people|persons?|pax|personas?|pessoas?|personnes?|kişi)$", re.IGNORECASE)


def _unwrapped(cell: str) -> str:
    """Without wide digits, a typeset minus, or what spreadsheets put round a number to keep it as text."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", re.sub("[º˚]", "°", cell).replace("´", "'")).replace("−", "-")
    return cell.removeprefix("'").removeprefix('="').removesuffix('"' if cell.startswith('="') else "")


def _tidy(cell: str) -> str:
    return "".join(_unwrapped(cell).split())


def _mark_shown_by(cell: str) -> str | None:
    """The decimal mark, if this cell leaves no doubt."""
    marks = re.findall("[.,]", cell)
    if not marks or _GROUPED.fullmatch(cell):
        return None
    return {".": ",", ",": "."}[marks[0]] if len(marks) > 1 and len(set(marks)) == 1 else marks[-1]


def _first_mark(cells: Iterable[str]) -> str | None:
    return next(filter(None, map(_mark_shown_by, map(_tidy, cells))), None)


def _decimal_mark(table: Table, cells: list[str]) -> str | None:
    """The one that these cells show, or else that the file has."""
    others = (cell for role in ("latitude", "longitude", "x", "y") if role in table.roles for cell in table.cells(role))
    return _first_mark(cells) or _first_mark(others) or table.decimal_mark


def _parsed(table: Table, role: str, cells: list[str], mark: str | None) -> FloatArray:
    grouping = re.compile("[,'’]" if mark != "," else "[.'’]")
    whole = rf"\d*|[1-9]\d{{0,2}}({grouping.pattern}\d{{3}})+"
    pattern = re.compile(rf"(?=[-+.,]*\d)[-+]?({whole})({re.escape(mark or '.')}\d*)?([eE][-+]?\d\d?)?")
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        if mark is None and _GROUPED.fullmatch(cell):
            raise table.error(index, role, "could be a fraction or thousands; write it without a separator")
        if not pattern.fullmatch(cell):
            with_mark = f" with the decimal mark {mark!r}" * bool(_mark_shown_by(cell))
            raise table.error(index, role, f"is not a number{with_mark}")
        values[index] = float(grouping.sub("", cell).replace(",", "."))
    return values


def numbers(table: Table, role: str) -> FloatArray:
    cells = list(map(_tidy, table.cells(role)))
    return _parsed(table, role, cells, _decimal_mark(table, cells))


def people(table: Table) -> IntArray:
    """Whole numbers, which may have a word for people after them."""
    cells = [_PERSONS.sub("", _tidy(cell)) for cell in table.cells("people")]
    mark = _decimal_mark(table, cells)
    grouped = [cell for cell in cells if mark and mark in cell and _GROUPED.fullmatch(cell)]
    if grouped and not _first_mark(cells):
        # A column that writes 250 without decimals does not write 1 as 1.000. Else nothing tells.
        thousands = any(cell.isdigit() and int(cell) for cell in cells) and any(cell.endswith("0") for cell in grouped)
        mark = {".": ",", ",": "."}[str(mark)] if thousands else None
    values = _parsed(table, "people", cells, mark)
    if (wrong := (values < 0) | (values % 1 != 0) | (values > MAX_PEOPLE)).any():
        raise table.error(int(wrong.argmax()), "people", "is not a whole number of people")
    return values.astype(int)


def _angle(cell: str, role: str, backwards: bool) -> float:
    """Decimal degrees, or degrees, minutes and seconds. ``backwards``: one with no sign or letter is west or south."""
    if _PLAIN.fullmatch(cell) and not backwards:
        return float(cell)
    positive, negative = ("N", "S") if role == "latitude" else ("E", "W")
    spaced = " ".join(_unwrapped(cell).upper().replace(",", ".").split())
    match = re.fullmatch(rf"([{positive}{negative}]?) ?([-+]? ?[\d.].*?) ?[°度]? ?([{positive}{negative}]?)", spaced)
    before, body, after = match.groups() if match else ("", "", "")
    if parts := _SEXAGESIMAL.fullmatch(body := re.sub(r"^([-+]) ", r"\1", body)):
        minutes, seconds = float(parts[3]), float(parts[4] or 0)
        if minutes >= 60 or seconds > 60:  # rounding can make 60 of seconds
            raise ValueError("has more than 59 minutes or 60 seconds")
        value = (-1 if parts[1] == "-" else 1) * (int(parts[2]) + minutes / 60 + seconds / 3600)
    elif re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(E[-+]?\d\d?)?", body):
        value = float(body)
    else:
        raise ValueError(f"is not a {role}")
    if (before and after) or ((before or after) and value < 0):
        raise ValueError("gives its hemisphere twice")
    return -abs(value) if negative in (before, after) or (backwards and not before + after) else value


def degrees(table: Table, role: str, column: str | None = None) -> FloatArray:
    """Latitudes or longitudes, from the ``column`` of that role unless another is named."""
    column = column or role
    values, backwards = np.empty(len(table.rows)), headers.counts_west_or_south(table.column(column), role)
    for index, cell in enumerate(table.cells(column)):
        try:
            values[index] = _angle(cell, role, backwards)
        except ValueError as error:
            raise table.error(index, column, str(error)) from None
    return values


def _pair(cell: str, longitude_first: bool) -> tuple[float, float]:
    """x and y from WKT, or from "lat, lon"."""
    if re.match(r"(srid=\d+;)?\s*(multi)?(point|polygon)", cell, re.IGNORECASE):
        import shapely

        shape = shapely.from_wkt(cell.rpartition(";")[2], on_invalid="ignore")
        if shape is None or shape.is_empty or (shape.geom_type == "MultiPoint" and len(shape.geoms) > 1):
            raise ValueError("is not one point or a polygon in WKT")
        return shape.point_on_surface().coords[0][:2]
    if cell.startswith("["):
        raise ValueError("could have the latitude or the longitude first; give each a column, or write 'lat, lon'")
    inner = _unwrapped(cell).strip("() ")
    splits = (re.split(between, inner) for between in (r"\s*;\s*", r",\s+", ",", r"(?<=[NS])\s+", r"\s+"))
    parts = next((parts for parts in splits if len(parts) == 2), None)
    if parts is None or not any("." in part or "," in part or "°" in part for part in parts):
        raise ValueError("is not a position, such as '10.5, 20.5' or POINT (20.5 10.5)")
    latitude, longitude = parts[::-1] if longitude_first else parts
    return _angle(longitude, "longitude", False), _angle(latitude, "latitude", False)


def pairs(table: Table) -> FloatArray:
    """``[row, 2]``, east and then north, from the one column that holds both."""
    values, longitude_first = np.empty((len(table.rows), 2)), headers.is_longitude_first(table.column("position"))
    for index, cell in enumerate(table.cells("position")):
        try:
            values[index] = _pair(cell, longitude_first)
        except ValueError as error:
            raise table.error(index, "position", str(error)) from None
    return values


def _past_midnight(table: Table, time_s: FloatArray, clock_s: FloatArray) -> FloatArray:
    """Clock times with no date. Those that gather round midnight cross it; other steps far back cannot be told."""
    if np.ptp(wrapped_s := (clock_s + DAY_S / 2) % DAY_S) < min(DAY_S / 4, np.ptp(clock_s)):
        return wrapped_s - wrapped_s.min()
    last_s: dict[str, float] = {}
    for index, (user, now_s) in enumerate(zip(table.cells("id"), clock_s, strict=True)):
        if last_s.get(user, 0) - now_s > DAY_S / 2:
            raise table.error(index, "time", "may be on the next day; add a column of dates")
        last_s[user] = now_s
    return time_s


def seconds(table: Table) -> FloatArray:
    """Since the earliest row, from seconds, clock times or dates."""
    import pandas as pd

    cells = pd.Series(table.cells("time"))
    if not cells.str.contains(r"\d[:/]\d|\d-\d+-\d|\d\.\d+\.\d{4}").any():
        values = numbers(table, "time")
        if values.max() > 1e11:
            raise table.error(int(values.argmax()), "time", "is too large for seconds; is it milliseconds?")
        if 30_000 < values.min() < values.max() < 60_000 and np.diff(np.unique(values)).min() < 0.01:
            raise table.error(0, "time", "looks like a spreadsheet's count of days; format the column as dates")
        return values - values.min()
    if clocks := cells.str.match(r"\d\d?:\d\d").all():
        days = pd.Series(table.cells("date")).str.removesuffix("T00:00:00") if "date" in table.roles else "2000-01-01"
        cells = days + " " + cells
    zoned = cells.str.contains(r":\d\d(?:[.,]\d+)?\s?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$")
    if zoned.any() and not zoned.all():
        raise table.error(int(zoned.argmin()), "time", "has no time zone, but other rows have")
    orders = [False] if cells.str.match(r"\d{4}").all() else [False, True]
    with warnings.catch_warnings(action="ignore"):
        readings = [
            pd.to_datetime(cells, errors="coerce", dayfirst=day_first, format="mixed", utc=True) for day_first in orders
        ]
    if (unread := readings[0].isna()).any():
        raise table.error(int(unread.argmax()), "time", "is not a time")
    # Where the order that it was told is impossible, pandas takes the other, so such a row settles the order.
    leading = cells.str.extract(r"^(\d\d?)\D(\d\d?)\D").astype(float).max()
    if len(readings) > 1 and (leading > 12).sum() == 1:
        readings = [readings[int(leading[0] > 12)]]
    first, *other = ((times - times.min()).dt.total_seconds().to_numpy() for times in readings)
    if other and ((first != other[0]).any() or (leading > 12).all()):
        raise table.error(
            int((first != other[0]).argmax()), "time", "could be day or month first; write dates as 2024-01-31"
        )
    if clocks and "date" not in table.roles:
        return _past_midnight(table, first, (readings[0] - readings[0].dt.normalize()).dt.total_seconds().to_numpy())
    return first
