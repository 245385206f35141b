"""What every format is read into: a table whose cells are text, and the options that say how to read it."""

import datetime
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from uav_marl.config.errors import InputError

MAX_ROWS = 1_000_000
ALL_SHEETS = "*"

Row = tuple[int, list[str]]  # its number as the user sees it, and its cells


@dataclass(frozen=True)
class Reading:
    """Each is a flag of ``plan``, and a key of a layout or trace from a file."""

    columns: Mapping[str, str] = field(default_factory=dict)  # a header for each role
    sheet: str | None = None
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)  # for each header, the values to keep
    crs: str | None = None
    encoding: str | None = None
    skip_incomplete: bool = False
    people_per_row: int | None = None

    def decoded(self) -> "Reading":
        """For text that is now UTF-8."""
        return replace(self, encoding=None)

    def wants(self, sheet: str) -> bool:
        return self.sheet in (None, ALL_SHEETS) or str(self.sheet).strip().casefold() == sheet.strip().casefold()


@dataclass
class Table:
    source: str  # the file, and the sheet if it has several
    header: list[str]
    rows: list[Row]
    tags: list[str] = field(default_factory=list)  # HXL's, for each column
    roles: dict[str, int] = field(default_factory=dict)  # the column that holds the latitude, the people and so on
    decimal_mark: str | None = None  # if the kind of file settles it
    crs: str | None = None  # if the file says
    shapes: Any = None  # Shapely's, for each feature that the file has
    row_word: str = "row"
    hidden: set[int] = field(default_factory=set)  # the numbers of the rows that a spreadsheet does not show
    skipped: list[tuple[int, Row, str]] = field(default_factory=list)  # its place among all rows, the row, and why
    notes: list[str] = field(default_factory=list)  # what the user should know of how it was read

    def cells(self, role: str) -> list[str]:
        column = self.roles[role]
        return [cells[column] for _, cells in self.rows]

    def column(self, role: str) -> str:
        return self.header[self.roles[role]]

    def error(self, index: int, role: str, problem: str) -> InputError:
        number, cells = self.rows[index]
        cell = cells[self.roles[role]]
        where = f"{self.source}, {self.row_word} {number}, column {self.column(role)!r}"
        return InputError(f"{where}: {f'{cell!r:.60}' if cell else 'an empty cell'} {problem}")

    def skip(self, reasons: Mapping[int, str]) -> None:
        """Sets aside the rows at these indices."""
        gone = {place for place, _, _ in self.skipped}
        places = [place for place in range(len(self.rows) + len(gone)) if place not in gone]
        self.skipped += [(places[index], self.rows[index], reason) for index, reason in reasons.items()]
        self.rows = [row for index, row in enumerate(self.rows) if index not in reasons]
        if not self.rows:
            raise InputError(f"{self.source}: has no complete row")


def text(value: Any) -> str:
    """A typed value, from a spreadsheet, JSON or GDAL, as a cell."""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value).strip()


def check_size(path: Path | str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{path}: has more than the limit of {MAX_ROWS:,} rows")


def listed(names: Sequence[str], most: int = 30) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
