"""A plan's UAVs, bases and links as rows, which all its files share."""

from typing import Any

import numpy as np

from uav_marl.deployment.backhaul import node_name
from uav_marl.deployment.endurance import Rota
from uav_marl.deployment.plans import Plan
from uav_marl.physics.arrays import FloatArray


def _ground_m(plan: Plan, position_m: FloatArray) -> list[float | None]:
    terrain = plan.airspace.terrain
    return terrain.height_m(position_m).astype(float).round(1).tolist() if terrain else [None] * len(position_m)


def _rounded(rota: Rota) -> dict[str, Any]:
    return {name: value and round(value, 1) for name, value in rota._asdict().items()}


def uav_table(plan: Plan) -> list[dict[str, Any]]:
    """What does not apply is None."""
    people = np.bincount(plan.promise.uav, plan.promise.people, len(plan.position_m)).astype(int).tolist()
    ground_m, rotas = _ground_m(plan, plan.position_m), plan.rotas
    return [
        {
            "uav": node_name(index),
            "altitude_m": plan.budget.height_m,
            "reach_m": round(plan.budget.reach_m, 1),
            "people": people[index],
            "band": plan.band[index] + 1,
            "x_m": x_m,
            "y_m": y_m,
            "ground_m": ground_m[index],
            "parent": node_name(plan.parent[index]) if rotas else None,
            **(_rounded(rotas[index]) if rotas else dict.fromkeys(Rota._fields)),
        }
        for index, (x_m, y_m) in enumerate(plan.position_m.tolist())
    ]


def base_table(plan: Plan) -> list[dict[str, Any]]:
    places = zip(plan.site.base_m.tolist(), _ground_m(plan, plan.site.base_m), strict=True)
    return [
        {"base": node_name(~index), "x_m": x_m, "y_m": y_m, "ground_m": ground_m}
        for index, ((x_m, y_m), ground_m) in enumerate(places)
    ]


def link_table(plan: Plan) -> list[dict[str, Any]]:
    """``load_mbps`` is with everyone whom a link carries at the minimum rate."""
    return [
        {
            "uav": node_name(uav),
            "parent": node_name(plan.parent[uav]),
            "length_m": round(float(np.linalg.norm(first_m - last_m)), 1),
            "load_mbps": round(int(plan.carried[uav]) * plan.budget.min_rate_kbps / 1e3, 3),
        }
        for uav, (first_m, last_m) in enumerate(plan.backhaul_m)
    ]


def row_names(plan: Plan) -> list[str]:
    table = plan.site.places.table
    names = table.cells("name") if "name" in table.roles else [""] * len(table.rows)
    return [name or f"{table.row_word} {number}" for name, (number, _) in zip(names, table.rows, strict=True)]
