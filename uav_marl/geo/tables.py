"""A file as one table: the right sheet, the columns' roles, and the rows that are wanted and complete."""

import contextlib
import datetime
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from uav_marl.config.errors import InputError
from uav_marl.config.names import suggest
from uav_marl.geo import headers
from uav_marl.geo.formats import read_tables
from uav_marl.geo.table import ALL_SHEETS, Reading, Table, check_size, listed

# What lists have where a value is not known.
_UNKNOWN = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "tbd", "s/d", "不明", "未定"}
_WHAT = {"people": "count of people", "id": "id", "time": "time", "date": "date"}


def read_table(path: Path, reading: Reading, required: Sequence[str], optional: Sequence[str]) -> Table:
    """The table in a file, with a position and the ``required`` roles."""
    for role in reading.columns:
        if role not in (roles := [*(one for position in headers.POSITIONS for one in position), *required, *optional]):
            raise InputError(f"columns: unknown role {role!r}. {suggest(role, roles)}")
    if sum(bool(set(position) & set(reading.columns)) for position in headers.POSITIONS) > 1:
        raise InputError("columns: name latitude and longitude, or x and y, or one position; not a mix of them")
    tables = _chosen(path, read_tables(path, reading, trace="id" in required), reading)
    for table in tables:
        _find_roles(table, reading, required, optional)
        _keep_wanted(table, reading)
        if hidden := sum(number in table.hidden for number, _ in table.rows):
            table.notes.append(
                f"{hidden:,} of its rows {'is' if hidden == 1 else 'are'} hidden, and counted all the same."
            )
    table = _joined(path, tables)
    if not table.rows:
        raise InputError(f"{path}: has no rows" + " that --where keeps" * bool(reading.where))
    _skip_incomplete(table, reading)
    return table


def _missing(source: str, what: str, header: Sequence[str]) -> InputError:
    how = "Name one with `columns`, or with --column ROLE=HEADER."
    return InputError(
        f"{source}: no column for {what}. Its columns are: {', '.join(filter(None, header))[:1500]}. {how}"
    )


def _chosen(path: Path, tables: dict[str, Table], reading: Reading) -> list[Table]:
    if reading.sheet and "" in tables:
        raise InputError(f"--sheet: has no effect on {path}, which has no sheets or layers")
    wanted = {name: table for name, table in tables.items() if reading.wants(name)}
    if not wanted:
        raise InputError(f"--sheet: {path} has no sheet {reading.sheet!r}. {suggest(reading.sheet, tables)}")
    located = {
        name: table
        for name, table in wanted.items()
        if table.roles or headers.position_roles(table.header, reading.columns, table.tags)
    }
    if not located:
        widest = max(wanted.values(), key=lambda table: len(table.header))
        named = [repr(name) for name in reading.columns.values() if not headers.named(widest.header, name)]
        raise _missing(widest.source, " and ".join(named) or "latitude and longitude, or x and y", widest.header)
    # A sheet with a count of people and a position under unknown headers must not be dropped unnoticed.
    others = [name for name in wanted if name not in located and any(wanted[name].header)]
    rivals = [*located, *(name for name in others if headers.matches(wanted[name].header, "people", reading.columns))]
    if len(rivals) > 1 and reading.sheet != ALL_SHEETS:
        how = f"choose one with --sheet NAME, or take all that have positions with --sheet '{ALL_SHEETS}'"
        raise InputError(f"{path}: has the sheets {listed(list(map(repr, rivals)))}; {how}")
    if len(tables) > 1:
        left = f", and not {listed(list(map(repr, others)))}, where no positions were found" * bool(others)
        next(iter(located.values())).notes.append(f"Of its sheets, {listed(list(map(repr, located)))} was read{left}.")
    return list(located.values())


def _find_roles(table: Table, reading: Reading, required: Sequence[str], optional: Sequence[str]) -> None:
    position = () if table.roles else headers.position_roles(table.header, reading.columns, table.tags) or ()
    for role in *position, *required, *optional:
        found = headers.matches(table.header, role, reading.columns, table.tags)
        if len(found) > 1 and role != "name":
            names = [table.header[index] for index in found]
            raise InputError(f"{table.source}: the columns {names} could each be the {role}; name one with --column")
        if found:
            table.roles[role] = found[0]
        elif role in required or role in reading.columns:
            raise _missing(table.source, repr(reading.columns.get(role, role)), table.header)


def _meaning(cell: str) -> object:
    """Equal for two spellings of one word, number or time."""
    cell = unicodedata.normalize("NFKC", cell).strip()
    for read in float, datetime.datetime.fromisoformat:
        with contextlib.suppress(ValueError):
            return read(cell)
    return " ".join(cell.casefold().split())


def _keep_wanted(table: Table, reading: Reading) -> None:
    for name, values in reading.where.items():
        if len(found := headers.named(table.header, name)) != 1:
            problem = f"several columns {name!r}" if found else f"no column {name!r}. {suggest(name, table.header)}"
            raise InputError(f"--where: {table.source} has {problem}")
        meanings = {cell: _meaning(cell) for cell in dict.fromkeys(cells[found[0]] for _, cells in table.rows)}
        wanted = {value: _meaning(value) for value in values}
        absent = [value for value, meaning in wanted.items() if meaning not in meanings.values()]
        if absent and reading.sheet != ALL_SHEETS:
            has = listed(list(map(repr, meanings)), 12)
            raise InputError(f"--where: no row of {table.source} has {name} {absent[0]!r}; it has {has}")
        before = len(table.rows)
        table.rows = [row for row in table.rows if meanings[row[1][found[0]]] in wanted.values()]
        table.notes.append(f"--where {name} keeps {len(table.rows):,} of {before:,} rows.")


def _joined(path: Path, tables: list[Table]) -> Table:
    """Sheets end to end. Columns with one role, or else with one name, become one."""
    whole, *others = tables
    for table in others:
        if (table.roles.keys() - {"name"}, table.crs) != (whole.roles.keys() - {"name"}, whole.crs):
            raise InputError(f"{table.source}: gives its positions or people otherwise than {whole.source}; choose one")
        places = {column: whole.roles[role] for role, column in table.roles.items() if role in whole.roles}
        for column, name in enumerate(table.header):
            if column not in places:
                free = [at for at, one in enumerate(whole.header) if one == name and at not in places.values()]
                places[column] = free[0] if free else len(whole.header)
                whole.header += [name] * (not free)
        for role in {"latitude", "longitude"} & table.roles.keys():
            if len({headers.counts_west_or_south(one.column(role), role) for one in (table, whole)}) > 1:
                raise InputError(f"{table.source}: counts its {role} the other way than {whole.source}; choose one")
        sources = {place: column for column, place in places.items()}
        for number, cells in table.rows:
            whole.rows.append(
                (number, [cells[sources[at]] if at in sources else "" for at in range(len(whole.header))])
            )
        whole.notes += table.notes
    if others:
        check_size(path, len(whole.rows))
        whole.source = f"{path}, one of its sheets"
        whole.rows = [(number, cells + [""] * (len(whole.header) - len(cells))) for number, cells in whole.rows]
    return whole


def _skip_incomplete(table: Table, reading: Reading) -> None:
    reasons: dict[int, str] = {}
    for role in (role for role in table.roles if role != "name"):
        blank = [index for index, cell in enumerate(table.cells(role)) if cell.casefold() in _UNKNOWN]
        if role == "id":
            blank = [index for index, cell in enumerate(table.cells(role)) if not cell]  # someone may be called NA
        what = _WHAT.get(role, "position")
        if blank and not reading.skip_incomplete:
            more = f" and {len(blank) - 1:,} more" * (len(blank) > 1)
            raise table.error(
                blank[0], role, f"gives no {what}; --skip-incomplete leaves out this {table.row_word}{more}"
            )
        reasons = dict.fromkeys(blank, f"no {what}") | reasons
    if 0 in reasons and "people" in table.roles:
        count = table.rows[0][1][table.roles["people"]]
        if count.casefold() not in _UNKNOWN and not any(map(str.isdigit, count)):
            raise table.error(0, "people", "looks like the second row of a header; give the column one header")
    if reasons:
        table.skip(reasons)
