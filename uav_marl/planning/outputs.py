"""A plan's files: ``users.csv``, ``plan.geojson`` and ``scenario.yaml``."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.spatial.distance import cdist

from uav_marl.files import write, write_csv
from uav_marl.physics.arrays import FloatArray
from uav_marl.planning.checking import scenario_settings
from uav_marl.planning.plans import Plan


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


def user_table(plan: Plan) -> pd.DataFrame:
    """Where several UAVs share a row, ``uav`` takes the most of it, and the SNR and the rate are the worst."""
    site, uav_m, taken = plan.site, plan.deployment.position_m, plan.deployment.taken
    snr_db = plan.budget.snr_db(cdist(site.point_m, uav_m[:, :2]), uav_m[:, 2]).astype(float)
    served, linked = taken.sum(1), taken > 0
    own = {
        "uav": [f"uav_{row.argmax()}" if row.any() else None for row in taken],
        "people_served": served,
        "snr_db": np.where(served > 0, snr_db.min(1, where=linked, initial=np.inf), snr_db.max(1)).round(2),
        "rate_p5_kbps": np.where(served > 0, plan.check.low_rate_kbps.min(1, where=linked, initial=np.inf), 0).round(1),
        "enough": served == site.people,
        "x_m": site.point_m[:, 0].round(2),
        "y_m": site.point_m[:, 1].round(2),
    }
    table = site.places.table
    given = pd.DataFrame(
        [cells for _, cells in table.rows], columns=_distinct(table.header, [*own, "role"]), dtype=object
    )
    return given.assign(**own)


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
    uav_m = plan.deployment.position_m
    reach_m = plan.budget.model.reach_m(uav_m[:, 2].astype(np.float32), plan.budget.margin_db)
    return [
        {
            "uav": f"uav_{index}",
            "altitude_m": h_m,
            "reach_m": round(float(reach_m[index]), 1),
            "people": people,
            "x_m": x_m,
            "y_m": y_m,
        }
        for index, ((x_m, y_m, h_m), people) in enumerate(
            zip(uav_m.tolist(), plan.deployment.taken.sum(0).tolist(), strict=True)
        )
    ]


def holds_a_plan(folder: Path) -> bool:
    try:
        first = json.loads((folder / "plan.geojson").read_bytes())["features"][0]["properties"]
        return first["role"] == "uav" and {"altitude_m", "reach_m", "people"} <= first.keys()
    except (OSError, ValueError, LookupError, TypeError):
        return False


def write_files(plan: Plan, folder: Path) -> None:
    """``plan.geojson`` comes first, since it marks the folder as a plan's."""
    users = user_table(plan)
    rows = users.astype(object).where(users.notna(), None).to_dict("records")
    features = _features(plan, plan.deployment.position_m[:, :2], [{"role": "uav", **one} for one in uav_table(plan)])
    features += _features(plan, plan.site.point_m, [{"role": "users", **row} for row in rows])
    lines = ",\n".join(json.dumps(feature, ensure_ascii=False, allow_nan=False) for feature in features)
    write(folder / "plan.geojson", f'{{"type": "FeatureCollection", "features": [\n{lines}\n]}}\n')
    write_csv(users, folder / "users.csv", "utf-8-sig", digits=10)  # without the mark, Excel misreads UTF-8
    scenario = {"env": "coverage_v0", "env_config": scenario_settings(plan.site.settings, plan.deployment)}
    write(folder / "scenario.yaml", yaml.safe_dump(scenario, sort_keys=False, default_flow_style=None))
