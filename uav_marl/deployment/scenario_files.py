"""A plan as scenarios to fly: ``scenario.yaml`` for coverage, and ``relay.yaml``."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from uav_marl.config.files import write
from uav_marl.config.sections import merged
from uav_marl.deployment.endurance import RESERVE
from uav_marl.deployment.plans import Plan
from uav_marl.scenarios.files import without_cells
from uav_marl.world.energy import RotaryWing
from uav_marl.world.settings import MAX_UAVS

SLOT_S, HOURS = 30, 2
ENDLESS_KJ = 1e6  # for a tether


def _seen_from(folder: Path, file: Path) -> str:
    """Relative where the two are in one tree, which may then be moved."""
    return os.path.relpath(file, folder) if file.parts[:2] == folder.parts[:2] else str(file)


def _write(path: Path, env: str, settings: dict[str, Any]) -> None:
    if terrain := settings.get("terrain"):
        paths = [_seen_from(path.resolve().parent, Path(one).resolve()) for one in terrain["path"]]
        settings = without_cells({**settings, "terrain": {**terrain, "path": paths}})
    scenario = {"env": env, "env_config": settings}
    write(path, yaml.dump(scenario, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None))


def write_coverage(plan: Plan, path: Path) -> None:
    start_m = [[*place_m, plan.budget.height_m] for place_m in plan.position_m.tolist()]
    _write(path, "coverage_v0", merged(plan.site.settings, {"uavs": {"start_m": start_m}}))


def why_no_relay(plan: Plan) -> str | None:
    """For a plan with a base."""
    if len(plan.site.base_m) > 1:
        return "relay_v0 has one base"
    if sum(rota.airframes for rota in plan.rotas) > MAX_UAVS:
        return f"relay_v0 has at most {MAX_UAVS} UAVs"
    return None


def write_relay(plan: Plan, path: Path) -> None:
    """The fleet to order starts at the base with full batteries, and none fails."""
    site, budget, mesh, endurance = plan.site, plan.budget, plan.airspace.mesh, plan.airspace.endurance
    assert mesh and endurance
    hover_j = float(RotaryWing().energy_j(np.zeros(1), 60 * endurance.hover_min, 0)[0])
    radio = site.config.radio.model_dump(include={"tx_power_w", "noise_dbm", "extra_loss_db"})
    settings = {
        "slots": HOURS * 3600 // SLOT_S,
        "uavs": {
            "count": sum(rota.airframes for rota in plan.rotas),
            "altitude_m": budget.height_m,
            "max_speed_mps": endurance.speed_mps,
            "mean_life_s": None,
        },
        "base": {
            "position_m": site.base_m[0].tolist(),
            "swap_slots": max(1, math.ceil(60 * endurance.swap_min / SLOT_S)),
        },
        "energy": {
            "battery_kj": ENDLESS_KJ if endurance.tethered else round(hover_j / 1e3, 2),
            "start_charge": 1,
            "reserve": RESERVE,
        },
        "backhaul": {"range_m": mesh.range_m},
        "channel": {key: value for key, value in site.settings["channel"].items() if key != "shadowing_db"},
        "radio": {
            **radio,
            "snr_threshold_db": budget.threshold_db - budget.uplink_shortfall_db,
            "margin_db": budget.margin_db,
        },
        "stations_m": plan.position_m.tolist(),
    }
    _write(
        path,
        "relay_v0",
        settings | {key: site.settings[key] for key in ("area_m", "terrain", "users") if key in site.settings},
    )
