"""A file as a site, with so many people at each place, or as a trace of users who move."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.geo import headers, values
from uav_marl.geo.locating import Places, locate
from uav_marl.geo.table import Reading, Table, listed
from uav_marl.geo.tables import read_table
from uav_marl.physics.arrays import FloatArray, IntArray

_DATE = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.]\d{4}")


def read_site(path: Path, columns: Mapping[str, str], **options: Any) -> tuple[Places, IntArray]:
    """The rows' places, and how many people each stands for. ``options`` are the rest of a `Reading`."""
    reading = Reading(columns, **options)
    if reading.people_per_row and "people" in columns:
        raise InputError("--people-per-row: has no effect beside a column for the people; give only one")
    table = read_table(path, reading, [], ["name"] if reading.people_per_row else ["people", "name"])
    places = locate(table, reading)
    _check_repeats(places, reading)
    if "people" not in table.roles:
        # An unnamed first column only numbers the rows. A later one has probably lost its header.
        unnamed = [f"column {column}" for column, name in enumerate(table.header[1:], 2) if not name]
        if not reading.people_per_row and unnamed and (counts := sorted({*unnamed} & {*columns_of_counts(table)})):
            raise InputError(
                f"{path}: {counts[0]} has no header, but could count people; give it one, or --people-per-row 1"
            )
        return places, np.full(len(table.rows), reading.people_per_row or 1)
    if not (people := values.people(table)).any():
        raise InputError(f"{path}: every row has 0 people")
    return places, people


def _other_columns(table: Table) -> dict[int, list[str]]:
    others = [column for column in range(len(table.header)) if column not in table.roles.values()]
    return {column: [cells[column] for _, cells in table.rows] for column in others}


def columns_of_counts(table: Table) -> list[str]:
    """Those with no role that could hold a count of people, as most of their cells are whole numbers."""
    count = re.compile(r"\d[\d\s'’]*([.,]\d{3})*([.,]0+)?\s*[^\d\s.,:/-]{0,9}")
    return [
        table.header[column] or f"column {column + 1}"
        for column, cells in _other_columns(table).items()
        if (filled := list(filter(None, cells))) and sum(map(bool, map(count.fullmatch, filled))) > len(filled) / 2
    ]


def _check_repeats(places: Places, reading: Reading) -> None:
    """A list that reports each place day after day would have its days summed."""
    table = places.table
    if not table.roles.keys() & {"people", "name"}:
        return  # each row is one person
    names = table.cells("name") if "name" in table.roles else [""] * len(table.rows)
    keys = list(zip(map(tuple, places.position_m.round().tolist()), names, strict=True))
    if len(distinct := Counter(keys)) == len(keys):
        return
    filtered = {column for name in reading.where for column in headers.named(table.header, name)}
    for column, cells in _other_columns(table).items():
        dated = headers.is_about_time(name := table.header[column]) or all(map(_DATE.match, filter(None, cells)))
        if dated and column not in filtered and len(set(zip(keys, cells, strict=True))) > len(distinct):
            raise InputError(
                f"{table.source}: lists the same places under several values of {name!r} "
                f"({listed(list(dict.fromkeys(cells)), 6)}), which would be summed; "
                f'choose with --where "{name}={cells[-1]}"'
            )
    table.notes.append(f"{len(keys) - len(distinct):,} rows repeat the place of an earlier one, and are added to it.")


def _ids(table: Table, reading: Reading) -> list[str]:
    ids = [unicodedata.normalize("NFKC", cell) for cell in table.cells("id")]
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(ids):
        other = spellings.setdefault("".join(filter(str.isprintable, name.casefold())).strip(".,;: "), name)
        if other != name:
            problem = f"and {other!r} may be one user or two; spell them alike, or further apart"
            raise table.error(ids.index(name), "id", problem)
    if len(spellings) == len(ids) > 1 and "id" not in reading.columns:
        repeating = [table.header[at] for at, cells in _other_columns(table).items() if len(set(cells)) < len(cells)]
        raise InputError(
            f"{table.source}: {table.column('id')!r} differs in every row, so nobody would move; name the column of "
            f"the users as `columns: {{id: HEADER}}`" + f", perhaps {listed(repeating)}" * bool(repeating)
        )
    return ids


def read_trace(path: Path, columns: Mapping[str, str], **options: Any) -> tuple[Places, list[FloatArray]]:
    """For each id in the order of its first row, its ``[time_s, x, y]`` in the order of time."""
    reading = Reading(columns, **options)
    table = read_table(path, reading, ["id"], ["time", "date"])
    if "time" not in table.roles and "date" in table.roles:
        table.roles["time"] = table.roles.pop("date")
    elif "time" not in table.roles:
        table = read_table(path, reading, ["id", "time"], [])  # for its message
    places = locate(table, reading)
    ids = _ids(table, reading)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(ids))}
    user, time_s = np.array([numbers[name] for name in ids]), values.seconds(table)
    rows = np.column_stack([time_s, places.position_m])[np.lexsort((time_s, user))]
    return places, np.split(rows, np.bincount(user).cumsum()[:-1])
