"""A plan's data: ``plan.geojson``, ``users.csv`` and ``assignments.csv``."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from uav_marl.config.files import write, write_csv
from uav_marl.deployment.plans import Plan
from uav_marl.deployment.tables import base_table, link_table, uav_table
from uav_marl.geo.terrain import NO_LINK_DB
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.link_budget import RELIABILITY

FORMAT_1_FILES = "plan.geojson", "users.csv", "map.png", "scenario.yaml"  # whose plans do not list them
FILES = *FORMAT_1_FILES, "assignments.csv", "plan.html", "plan.kml", "relay.yaml"
_POSITION = "latitude", "longitude", "x", "y"
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})")  # a longer one would lose digits in a map program
_DECIMAL = re.compile(rf"{_WHOLE.pattern}(\.[0-9]+)?")


def _distinct(names: Iterable[str], reserved: Iterable[str]) -> list[str]:
    """The file's headers, with ``input_`` before one that would clash."""
    used, result = set(reserved), []
    for index, name in enumerate(names, 1):
        name = name or f"column_{index}"
        while name in used:
            name = f"input_{name}"
        used.add(name)
        result.append(name)
    return result


def _results(plan: Plan) -> dict[str, Any]:
    """Where several UAVs share a row, ``uav`` takes the most of it, and the SNR and the rate are the worst."""
    site, promise, taken = plan.site, plan.promise, plan.taken
    links = pd.DataFrame(vars(promise)).sort_values("people", ascending=False, kind="stable")
    links["hills_db"] = plan.budget.hills_db(plan.position_m[links["uav"]], site.point_m[links["row"]])
    worst = {"snr_db": "min", "hills_db": "max", "low_rate_kbps": "min", "chance": "min"}
    rows = links.groupby("row").agg({"uav": "first", **worst}).reindex(range(len(taken)))
    away_m, nearest = KDTree(plan.position_m).query(site.point_m[left_out := taken == 0])
    hills_db = plan.budget.hills_db(plan.position_m[nearest], site.point_m[left_out], rough=True).astype(float)
    hills_db[hills_db == NO_LINK_DB] = np.nan
    rows["hills_db"] = rows["hills_db"].astype(float)
    rows.loc[left_out, ["snr_db", "hills_db"]] = np.stack([plan.budget.snr_db(away_m) - hills_db, hills_db], -1)
    with np.errstate(invalid="ignore"):
        chance = plan.by_row(promise.people * promise.chance) / site.people
    return {
        "uav": [None if np.isnan(uav) else f"uav_{uav:.0f}" for uav in rows["uav"]],
        "people_served": taken,
        "snr_db": rows["snr_db"].to_numpy().round(2),
        "rate_p5_kbps": rows["low_rate_kbps"].fillna(0).to_numpy().round(1),
        "chance": chance.round(4),
        "enough": (taken == site.people) & ~(rows["chance"].to_numpy() < RELIABILITY),
        "x_m": site.point_m[:, 0].round(2),
        "y_m": site.point_m[:, 1].round(2),
        "terrain_loss_db": rows["hills_db"].to_numpy().round(2),
    }


def user_table(plan: Plan) -> pd.DataFrame:
    """The file's rows in their order, with those that were skipped. Its index is the column ``row``."""
    table, results = plan.site.places.table, _results(plan)
    header = _distinct(table.header, [*results, "role", "row", "skipped"])
    skipped_at = [place for place, _, _ in table.skipped]
    planned_at = np.setdiff1d(np.arange(len(table.rows) + len(skipped_at)), skipped_at)
    users = pd.DataFrame([cells for _, cells in table.rows], planned_at, header, object).assign(**results, skipped=None)
    if table.skipped:
        skipped = pd.DataFrame([cells for _, (_, cells), _ in table.skipped], skipped_at, header, object)
        skipped = skipped.assign(people_served=0, enough=False, skipped=[why for _, _, why in table.skipped])
        users = pd.concat([users, skipped]).sort_index()
    return users.assign(row=users.index)


def _with_numbers(plan: Plan, rows: pd.DataFrame) -> pd.DataFrame:
    """The file's own columns are text. Those of nothing but plain numbers become numbers; a code like 007 stays."""
    table, rows = plan.site.places.table, rows.astype(object)
    for index, name in enumerate(rows.columns[: len(table.header)]):
        cells, is_position = rows[name], index in [table.roles.get(role) for role in _POSITION]
        plain = _DECIMAL if is_position or table.decimal_mark == "." else _WHOLE
        if index == table.roles.get("people"):
            rows[name] = pd.Series(plan.site.people.tolist(), rows.index, object)
        elif index != table.roles.get("name") and all(plain.fullmatch(cell) for cell in cells if cell):
            rows[name] = pd.Series([json.loads(cell) if cell else None for cell in cells], rows.index, object)
    return rows.where(rows.notna(), None)


def _features(plan: Plan, role: str, position_m: FloatArray, rows: list[dict[Any, Any]]) -> list[dict[str, Any]]:
    """Points, or lines if each row has two positions. A file in metres has no place on the earth, so no geometry."""
    places = plan.site.places
    shapes: list[Any] = [None] * len(position_m)
    if places.projection:
        degrees = places.to_degrees(position_m.reshape(-1, 2) - plan.site.offset_m).reshape(position_m.shape)
        kind = "Point" if position_m.ndim == 2 else "LineString"
        shapes = [{"type": kind, "coordinates": one} for one in degrees.round(8).tolist()]
    return [
        {"type": "Feature", "geometry": shape, "properties": {"role": role, **row}}
        for shape, row in zip(shapes, rows, strict=True)
    ]


def earlier_files(folder: Path) -> list[str]:
    """Those that belong to a plan in the folder."""
    try:
        collection = json.loads((folder / "plan.geojson").read_bytes())
        first = collection["features"][0]["properties"]
        if first["role"] == "uav" and {"altitude_m", "reach_m", "people"} <= first.keys():
            return [name for name in FILES if name in collection.get("files", FORMAT_1_FILES)]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        pass
    return []


def write_data(plan: Plan, folder: Path, files: list[str]) -> None:
    """``plan.geojson`` comes first, since it marks the folder as a plan's, and names all its ``files``."""
    users = user_table(plan)
    planned = users[users["skipped"].isna()].drop(columns="skipped")
    rows = _with_numbers(plan, planned).to_dict("records")
    features = _features(plan, "uav", plan.position_m, uav_table(plan))
    features += _features(plan, "base", plan.site.base_m, base_table(plan))
    features += _features(plan, "backhaul", plan.backhaul_m, link_table(plan))
    features += _features(plan, "users", plan.site.point_m, rows)
    lines = ",\n".join(json.dumps(feature, ensure_ascii=False, allow_nan=False) for feature in features)
    write(
        folder / "plan.geojson",
        f'{{"type": "FeatureCollection", "files": {json.dumps(files)}, "features": [\n{lines}\n]}}\n',
    )
    write_csv(users, folder / "users.csv", "utf-8-sig", digits=10)  # without the mark, Excel misreads UTF-8

    links = pd.DataFrame(
        {"row": planned.index[plan.promise.row], "uav": plan.promise.uav, "people": plan.promise.people}
    )
    links = links.sort_values(["row", "uav"])
    write_csv(links.assign(uav="uav_" + links["uav"].astype(str)), folder / "assignments.csv")
