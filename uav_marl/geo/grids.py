"""Delimited text and xlsx: grids of cells, in which the header has to be found."""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from uav_marl.config.errors import InputError
from uav_marl.geo import headers
from uav_marl.geo.table import MAX_ROWS, Reading, Row, Table, check_size, text

HEADER_ROWS = 50  # how far down a header is looked for
DELIMITERS = ",;\t|"


def _is_tags(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return bool(filled) and all(re.match(r"#[a-z]", cell, re.IGNORECASE) for cell in filled)


def _padded(cells: list[str], width: int) -> list[str]:
    return cells if len(cells) == width else (cells + [""] * width)[:width]


def _header_at(top: list[Row], index: int) -> tuple[list[str], list[str], int]:
    """If a header begins or ends in this row: its names, its HXL tags, and where the data begin."""
    cells = top[index][1]
    above, below = (top[at][1] if 0 <= at < len(top) else [] for at in (index - 1, index + 1))
    if _is_tags(below):
        return cells, _padded(below, len(cells)), index + 2
    if _is_tags(cells):
        return cells, cells, index + 1
    if sum(map(bool, above)) > 1:  # the upper row of two names the columns that the lower one leaves empty
        cells = [lower or upper for lower, upper in itertools.zip_longest(cells, above, fillvalue="")]
    return cells, [], index + 1


def _names(cells: list[str]) -> int:
    return sum(bool(cell) and not re.match(r"[-+]?\d", cell) for cell in cells)


def _below_header(source: str, rows: Iterator[Row], reading: Reading) -> tuple[Table, Iterator[Row]]:
    """The table with no rows yet, and its rows. With no header for a position, the row with most names stands in."""
    top = list(itertools.islice(rows, HEADER_ROWS))
    found = [_header_at(top, index) for index in range(len(top))]
    located = (
        one
        for single in (False, True)
        for one in found
        if headers.position_roles(one[0], reading.columns, one[1], single)
    )
    header, tags, start = next(located, None) or max(found, key=lambda one: _names(one[0]), default=([], [], 0))
    return Table(source, header, [], tags), itertools.chain(top[start:], rows)


def _looks_like_a_row(line: str, columns: int) -> bool:
    return max(map(line.count, DELIMITERS)) >= columns - 1 and len(re.findall(r"\d+", line)) >= 2


def _fill(table: Table, rows: Iterable[Row]) -> None:
    width = len(table.header)
    for number, cells in rows:
        if any(cells[width:]):
            problem = f"has {len(cells)} cells, but the header has {width}; is a comma in a cell not quoted?"
            raise InputError(f"{table.source}, row {number}: {problem}")
        if any(_looks_like_a_row(line, width) for cell in cells if "\n" in cell for line in cell.split("\n")[1:]):
            raise InputError(f"{table.source}, row {number}: a quote is left open, and swallows the rows below")
        if any(cells):
            table.rows.append((number, _padded(cells, width)))
            check_size(table.source, len(table.rows))


def _lines(path: Path, content: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(content, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from enumerate(([cell.strip() for cell in cells] for cells in reader), 1)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}; is a quote left open?") from None


def _has_position(table: Table, reading: Reading) -> bool:
    return bool(headers.position_roles(table.header, reading.columns, table.tags))


def read_delimited(path: Path, content: str, reading: Reading) -> Table:
    """With the delimiter that gives a header for a position, and the most columns."""
    start = content[:1_000_000]  # enough to choose by, and far less to copy
    heads = {one: _below_header(str(path), _lines(path, start, one), reading)[0] for one in DELIMITERS}
    delimiter = max(heads, key=lambda one: (_has_position(heads[one], reading), _names(heads[one].header)))
    table, rows = _below_header(str(path), _lines(path, content, delimiter), reading)
    table.decimal_mark = "." if delimiter == "," else None
    if _has_position(table, reading):
        _fill(table, rows)
    return table


def _hidden_rows(sheet: Any) -> set[int]:
    """openpyxl tells of them only if it holds the whole workbook in memory."""
    with sheet._get_source() as source:
        tags = re.findall(rb"""<(?:\w+:)?row\s[^>]*\bhidden=["'](?:1|true)[^>]*>""", source.read())
    return {int(number[1]) for tag in tags if (number := re.search(rb"""\br=["'](\d+)""", tag))}


def read_workbook(path: Path, content: bytes, reading: Reading) -> dict[str, Table]:
    """By the sheets' names. Only those that have positions, and that may be wanted, have their rows."""
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError) as error:
        raise InputError(f"{path}: not an xlsx workbook ({error}); save it as xlsx or CSV") from None
    tables = {}
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs write a wrong size, which would cut rows off
        cells = enumerate((list(map(text, values)) for values in sheet.iter_rows(values_only=True)), 1)
        source = f"{path}, sheet {sheet.title!r}" if len(book.worksheets) > 1 else str(path)
        tables[sheet.title], rows = _below_header(source, cells, reading)
        if _has_position(table := tables[sheet.title], reading) and reading.wants(sheet.title):
            table.rows = list(itertools.islice((row for row in rows if any(row[1])), MAX_ROWS + 1))
            check_size(path, len(table.rows))
            width = max(map(len, [table.header, *(cells for _, cells in table.rows)]))
            table.header, table.tags = _padded(table.header, width), table.tags and _padded(table.tags, width)
            table.rows = [(number, _padded(cells, width)) for number, cells in table.rows]
            table.hidden = _hidden_rows(sheet)
    return tables
