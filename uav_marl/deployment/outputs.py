"""A plan's files: ``plan.geojson``, ``users.csv``, ``assignments.csv`` and ``scenario.yaml``."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.spatial import KDTree

from uav_marl.config.files import write, write_csv
from uav_marl.config.sections import merged
from uav_marl.deployment.plans import Plan
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.link_budget import RELIABILITY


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
    links = pd.DataFrame(vars(promise)).sort_values("people", ascending=False, kind="stable").groupby("row")
    rows = links.agg({"uav": "first", "snr_db": "min", "low_rate_kbps": "min", "chance": "min"}).reindex(
        range(len(taken))
    )
    best_snr_db = plan.budget.snr_db(KDTree(plan.position_m).query(site.point_m)[0])
    with np.errstate(invalid="ignore"):
        chance = plan.by_row(promise.people * promise.chance) / site.people
    return {
        "uav": [None if np.isnan(uav) else f"uav_{uav:.0f}" for uav in rows["uav"]],
        "people_served": taken,
        "snr_db": np.where(taken > 0, rows["snr_db"], best_snr_db).round(2),
        "rate_p5_kbps": rows["low_rate_kbps"].fillna(0).to_numpy().round(1),
        "chance": chance.round(4),
        "enough": (taken == site.people) & ~(rows["chance"].to_numpy() < RELIABILITY),
        "x_m": site.point_m[:, 0].round(2),
        "y_m": site.point_m[:, 1].round(2),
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


def _features(plan: Plan, position_m: FloatArray, properties: list[dict[Any, Any]]) -> list[dict[str, Any]]:
    """A file in metres has no place on the earth, so its features have no geometry, only ``x_m`` and ``y_m``."""
    places = plan.site.places
    points: list[Any] = [None] * len(position_m)
    if places.projection:
        points = [
            {"type": "Point", "coordinates": one}
            for one in places.to_degrees(position_m - plan.site.offset_m).round(7).tolist()
        ]
    return [
        {"type": "Feature", "geometry": point, "properties": own} for point, own in zip(points, properties, strict=True)
    ]


def uav_table(plan: Plan) -> list[dict[str, Any]]:
    people = np.bincount(plan.promise.uav, plan.promise.people, len(plan.position_m)).astype(int).tolist()
    return [
        {
            "uav": f"uav_{index}",
            "altitude_m": plan.budget.height_m,
            "reach_m": round(plan.budget.reach_m, 1),
            "people": people[index],
            "band": plan.band[index] + 1,
            "x_m": x_m,
            "y_m": y_m,
        }
        for index, (x_m, y_m) in enumerate(plan.position_m.tolist())
    ]


def earlier_files(folder: Path, names: Iterable[str]) -> list[str]:
    """Those that belong to a plan in the folder. A plan that has no bands had no ``assignments.csv`` either."""
    try:
        first = json.loads((folder / "plan.geojson").read_bytes())["features"][0]["properties"]
        is_plan = first["role"] == "uav" and {"altitude_m", "reach_m", "people"} <= first.keys()
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return [name for name in names if is_plan and (name != "assignments.csv" or "band" in first)]


def write_files(plan: Plan, folder: Path) -> None:
    """``plan.geojson`` comes first, since it marks the folder as a plan's."""
    users = user_table(plan)
    planned = users[users["skipped"].isna()].drop(columns="skipped")
    rows = planned.astype(object).where(planned.notna(), None).to_dict("records")
    features = _features(plan, plan.position_m, [{"role": "uav", **one} for one in uav_table(plan)])
    features += _features(plan, plan.site.point_m, [{"role": "users", **row} for row in rows])
    lines = ",\n".join(json.dumps(feature, ensure_ascii=False, allow_nan=False) for feature in features)
    write(folder / "plan.geojson", f'{{"type": "FeatureCollection", "features": [\n{lines}\n]}}\n')
    write_csv(users, folder / "users.csv", "utf-8-sig", digits=10)  # without the mark, Excel misreads UTF-8

    links = pd.DataFrame(
        {"row": planned.index[plan.promise.row], "uav": plan.promise.uav, "people": plan.promise.people}
    )
    links = links.sort_values(["row", "uav"])
    write_csv(links.assign(uav="uav_" + links["uav"].astype(str)), folder / "assignments.csv")

    start_m = [[*place_m, plan.budget.height_m] for place_m in plan.position_m.tolist()]
    scenario = {"env": "coverage_v0", "env_config": merged(plan.site.settings, {"uavs": {"start_m": start_m}})}
    write(
        folder / "scenario.yaml", yaml.dump(scenario, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None)
    )
