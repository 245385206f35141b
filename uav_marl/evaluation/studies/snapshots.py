"""What a snapshot figure shows, as a table."""

from typing import Any

import pandas as pd

from uav_marl.evaluation.episodes import record
from uav_marl.names import import_class
from uav_marl.policies.protocol import Policy
from uav_marl.world.simulator import Simulator


def snapshot_table(simulator: Simulator[Any], policy: Policy) -> pd.DataFrame:
    """The users in the last slot of episode 0, the UAVs from their start (slot −1) on, and the area's corner."""
    users, uavs = record(type(simulator), policy, env_config=simulator.config.given())
    users = users[users["slot"] == users["slot"].max()].rename(columns={"user": "index"})
    users["demand"] = users["demand"].astype(int) if "demand" in users else 1
    first = uavs[uavs["slot"] == 0]
    start = first.assign(slot=-1, x_m=first["start_x_m"], y_m=first["start_y_m"], h_m=first["start_h_m"])
    uavs = pd.concat([start, uavs]).rename(columns={"uav": "index"})
    uavs["reach_m"] = import_class(simulator.picture)(simulator).reach_m(uavs["h_m"].to_numpy())
    parts = {
        "user": users[["index", "slot", "x_m", "y_m", "uav", "demand"]],
        "uav": uavs[["index", "slot", "x_m", "y_m", "reach_m"]],
        "corner": pd.DataFrame([simulator.config.area_m], columns=["x_m", "y_m"]),
    }
    return pd.concat([part.assign(role=role) for role, part in parts.items()], ignore_index=True)
