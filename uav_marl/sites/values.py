"""Numbers, degrees and times from a table's cells. What could be read in two ways is refused."""

import re
import unicodedata
import warnings

import numpy as np

from uav_marl.physics.arrays import FloatArray
from uav_marl.sites.tables import Table

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234: a fraction, or a thousand?
_SEXAGESIMAL = re.compile(r"([-+]?)(\d+)°(\d+(?:\.\d+)?)['′](?:(\d+(?:\.\d+)?)(?:\"|''|′′))?")


def _tidy(cell: str) -> str:
    """Without spaces, wide digits, a typeset minus, or what spreadsheets put round a number to keep it as text."""
    cell = re.sub(r"\s", "", unicodedata.normalize("NFKC", cell.replace("º", "°"))).replace("−", "-")
    return cell.removeprefix("'").removeprefix('="').removesuffix('"' if cell.startswith('="') else "")


def _mark_shown_by(cell: str) -> str | None:
    """The decimal mark, if this cell leaves no doubt."""
    marks = re.findall("[.,]", cell)
    if not marks or _GROUPED.fullmatch(cell):
        return None
    return {".": ",", ",": "."}[marks[0]] if len(marks) > 1 and len(set(marks)) == 1 else marks[-1]


def numbers(table: Table, role: str) -> FloatArray:
    """A column of numbers, with the decimal mark that it shows, or else that the file has."""
    cells = list(map(_tidy, table.cells(role)))
    others = [
        _tidy(cell)
        for other in ("latitude", "longitude", "x", "y")
        if other in table.roles
        for cell in table.cells(other)
    ]
    shown = next(filter(None, map(_mark_shown_by, cells)), None)
    mark = shown or next(filter(None, map(_mark_shown_by, others)), table.decimal_mark)
    grouping = "[,'’]" if mark != "," else "[.'’]"
    pattern = re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}({grouping}\d{{3}})+)({re.escape(mark or '.')}\d*)?([eE][-+]?\d\d?)?"
    )
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        if mark is None and _GROUPED.fullmatch(cell):
            raise table.error(index, role, "could be a fraction or thousands; write it without a separator")
        if not pattern.fullmatch(cell) or not re.match(r"[-+.,]*\d", cell):
            raise table.error(
                index, role, "is not a number" + f" with the decimal mark {mark!r}" * bool(_mark_shown_by(cell))
            )
        values[index] = float(re.sub(grouping, "", cell).replace(",", "."))
    return values


def degrees(table: Table, role: str) -> FloatArray:
    """Decimal degrees or degrees, minutes and seconds, with a sign or a letter for the hemisphere."""
    positive, negative = "NS" if role == "latitude" else "EW"
    lettered = re.compile(rf"([{positive}{negative}]?)([-+]?[\d.].*?)°?([{positive}{negative}]?)")
    values = np.empty(len(table.rows))
    for index, cell in enumerate(table.cells(role)):
        match = lettered.fullmatch(_tidy(cell).upper().replace(",", "."))
        before, body, after = match.groups() if match else ("", "", "")
        if parts := _SEXAGESIMAL.fullmatch(body):
            value = (-1 if parts[1] == "-" else 1) * (
                int(parts[2]) + float(parts[3]) / 60 + float(parts[4] or 0) / 3600
            )
        elif re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(E[-+]?\d\d?)?", body):
            value = float(body)
        else:
            raise table.error(index, role, f"is not a {role}")
        if (before and after) or ((before or after) and value < 0):
            raise table.error(index, role, "gives its hemisphere twice")
        values[index] = -value if negative in (before, after) else value
    return values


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
    if cells.str.match(r"\d\d?:\d\d").all():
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
    return first
