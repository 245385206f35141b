"""Delimited text, xlsx and GeoJSON as one kind of table, whose cells are text."""

import csv
import datetime
import io
import itertools
import json
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from uav_marl.errors import InputError, read_bytes
from uav_marl.names import suggest

MAX_ROWS = 1_000_000
HEADER_ROWS = 50  # how far down a header is looked for
DELIMITERS = ",;\t|"

USUAL_NAMES = {
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng", "long"),
    "x": ("x", "x_m"),
    "y": ("y", "y_m"),
    "people": ("people", "population"),
    "id": ("id", "user", "user_id", "userid", "person"),
    "time": ("time", "t", "time_s", "seconds", "timestamp", "datetime", "tracked_at"),
    "date": ("date",),
}

Row = tuple[int, list[str]]  # its number as the user sees it, and its cells


@dataclass
class Table:
    path: Path
    header: list[str]
    rows: list[Row]
    roles: dict[str, int]  # the column that holds the latitude, the people and so on
    decimal_mark: str | None = None  # if the kind of file settles it
    row_word: str = "row"

    def cells(self, role: str) -> list[str]:
        return [cells[self.roles[role]] for _, cells in self.rows]

    def error(self, index: int, role: str, problem: str) -> InputError:
        number, cells = self.rows[index]
        where = f"{self.path}, {self.row_word} {number}, column {self.header[self.roles[role]]!r}"
        cell = cells[self.roles[role]]
        return InputError(f"{where}: {f'{cell!r:.60}' if cell else 'an empty cell'} {problem}")


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).casefold().strip())


def _without_unit(name: str) -> str:
    return _folded(re.sub(r"[(\[]\s*(deg\w*|°|wgs.?84|m|s|utc|[NE]|°[NE]|dd|persons)\s*[)\]]", "", name, flags=re.I))


def _matches(header: Sequence[str], role: str, columns: Mapping[str, str]) -> list[int]:
    if role in columns:
        return [index for index, name in enumerate(header) if _folded(name) == _folded(columns[role])]
    taken = set(map(_folded, columns.values()))
    usual = USUAL_NAMES[role]
    return [index for index, name in enumerate(header) if _without_unit(name) in usual and _folded(name) not in taken]


def _position_roles(header: Sequence[str], columns: Mapping[str, str]) -> tuple[str, str] | None:
    pairs = [("latitude", "longitude"), ("x", "y")]
    named = [pair for pair in pairs if set(pair) & set(columns)]
    return next((pair for pair in named or pairs if all(_matches(header, role, columns) for role in pair)), None)


def read_table(path: Path, columns: Mapping[str, str], required: Sequence[str], optional: Sequence[str]) -> Table:
    """The table in a file, with a position and the ``required`` roles. ``columns`` names those with unusual headers."""
    for role in columns:
        if role not in (roles := ["latitude", "longitude", "x", "y", *required, *optional]):
            raise InputError(f"columns: unknown role {role!r}. {suggest(role, roles)}")
    if not (content := read_bytes(path)).strip():
        raise InputError(f"{path}: is empty")
    if content.startswith(b"PK\x03\x04"):
        table = _below_header(path, _sheets(path, content), columns)
    elif (decoded := charset_normalizer.from_bytes(content).best()) is None:
        raise InputError(f"{path}: not text, xlsx or GeoJSON; save it as CSV in UTF-8")
    elif (text := str(decoded).lstrip("\ufeff")).lstrip().startswith("{"):
        table, columns = (
            _features(path, text),
            {key: name for key, name in columns.items() if key in (*required, *optional)},
        )
    else:
        table = _below_header(
            path, ((_lines(path, text, one), "." if one == "," else None) for one in DELIMITERS), columns
        )
    position = () if table.roles else _position_roles(table.header, columns) or ()
    for role in *position, *required, *optional:
        found = [table.header[index] for index in _matches(table.header, role, columns)]
        if len(found) > 1:
            raise InputError(f"{path}: the columns {found} could each be the {role}; name one, or rename the others")
        if found:
            table.roles[role] = table.header.index(found[0])
        elif role in required or role in columns:
            raise _missing(path, repr(columns.get(role, role)), table.header)
    if not table.rows:
        raise InputError(f"{path}: has no rows")
    return table


def _missing(path: Path, what: str, header: Sequence[str]) -> InputError:
    how = "Name one with `columns`, or with --column ROLE=HEADER."
    return InputError(f"{path}: no column for {what}. Its columns are: {', '.join(filter(None, header))[:1500]}. {how}")


def _lines(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from enumerate(([cell.strip() for cell in cells] for cells in reader), 1)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}; is a quote left open?") from None


def _text(value: Any) -> str:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return (
        ""
        if value is None
        else json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict | list)
        else str(value).strip()
    )


def _sheets(path: Path, content: bytes) -> Iterator[tuple[Iterator[Row], str | None]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError) as error:
        raise InputError(f"{path}: not an xlsx workbook ({error}); save it as xlsx or CSV") from None
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs write a wrong size, which would cut rows off
        yield enumerate((list(map(_text, cells)) for cells in sheet.iter_rows(values_only=True)), 1), None


def _below_header(
    path: Path, readings: Iterable[tuple[Iterator[Row], str | None]], columns: Mapping[str, str]
) -> Table:
    """The one reading, of each delimiter or sheet, that has a row with headers for a position."""
    tables, widest = [], list[str]()
    for rows, decimal_mark in readings:
        for _, cells in itertools.islice(rows, HEADER_ROWS):
            if _position_roles(cells, columns):
                tables.append(Table(path, cells, _data_rows(path, cells, rows), {}, decimal_mark))
                break
            widest = max(
                widest, cells, key=lambda one: sum(bool(cell) and not re.match(r"[-+]?\d", cell) for cell in one)
            )
    if len(tables) > 1:
        raise InputError(f"{path}: {len(tables)} sheets have positions; keep one")
    if not tables:
        named = [repr(name) for name in columns.values() if _folded(name) not in map(_folded, widest)]
        raise _missing(path, " and ".join(named) or "latitude and longitude, or x and y", widest)
    return tables[0]


def _looks_like_a_row(line: str, columns: int) -> bool:
    return max(map(line.count, DELIMITERS)) >= columns - 1 and len(re.findall(r"\d+", line)) >= 2


def _data_rows(path: Path, header: list[str], rows: Iterator[Row]) -> list[Row]:
    kept: list[Row] = []
    for number, cells in rows:
        if any(cells[len(header) :]):
            problem = f"has {len(cells)} cells, but the header has {len(header)}; is a comma in a cell not quoted?"
            raise InputError(f"{path}, row {number}: {problem}")
        if any(_looks_like_a_row(line, len(header)) for cell in cells if "\n" in cell for line in cell.split("\n")[1:]):
            raise InputError(f"{path}, row {number}: a quote is left open, and swallows the rows below")
        if any(cells):
            kept.append((number, (cells + [""] * len(header))[: len(header)]))
        if len(kept) > MAX_ROWS:
            raise InputError(f"{path}: has more than the limit of {MAX_ROWS:,} rows")
    return kept


def _features(path: Path, text: str) -> Table:
    try:
        data = json.loads(text)
        features = data["features"] if data["type"] == "FeatureCollection" else [data]
        system = str((data.get("crs") or {}).get("properties", {}).get("name", "CRS84"))
        properties = [dict(feature.get("properties") or {}) for feature in features]
        geometries = [dict(feature["geometry"] or {}) for feature in features]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not a GeoJSON collection of points: {type(error).__name__}: {error}") from None
    if not system.endswith(("CRS84", "4326", "6668", "4612", "4258", "4269")):  # all within metres of WGS 84
        raise InputError(f"{path}: its coordinates are in {system}; export it in WGS 84")
    names = list(dict.fromkeys(name for one in properties for name in one))
    rows = []
    for number, (geometry, own) in enumerate(zip(geometries, properties, strict=True), 1):
        place = geometry.get("coordinates")
        if geometry.get("type") == "MultiPoint" and isinstance(place, list) and len(place) == 1:
            place = place[0]
        elif geometry.get("type") != "Point":
            place = None
        if not isinstance(place, list) or len(place) < 2:
            raise InputError(f"{path}, feature {number}: must be one point, not {geometry.get('type') or 'empty'}")
        rows.append((number, [*map(_text, place[:2]), *(_text(own.get(name)) for name in names)]))
    return Table(path, ["longitude", "latitude", *names], rows, {"longitude": 0, "latitude": 1}, ".", "feature")
