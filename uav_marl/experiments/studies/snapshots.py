"""What a snapshot figure shows, as a table."""

import pandas as pd

from uav_marl.evaluation.episodes import record
from uav_marl.policies.protocol import Policy
from uav_marl.world.rules import Rules


def snapshot_table(rules: Rules, policy: Policy) -> pd.DataFrame:
    """The users in the last slot of episode 0, the UAVs from their start (slot −1) on, and the area's corner."""
    users, uavs = record(rules.scenario, policy, env_config=rules.config.given())
    users = users[users["slot"] == users["slot"].max()].rename(columns={"user": "index"})
    users["demand"] = users["demand"].astype(int) if "demand" in users else 1
    first = uavs[uavs["slot"] == 0]
    start = first.assign(slot=-1, x_m=first["start_x_m"], y_m=first["start_y_m"], h_m=first["start_h_m"])
    uavs = pd.concat([start, uavs]).rename(columns={"uav": "index"})
    uavs["reach_m"] = rules.offered("picture")(rules).reach_m(uavs["h_m"].to_numpy())
    parts = {
        "user": users[["index", "slot", "x_m", "y_m", "uav", "demand"]],
        "uav": uavs[["index", "slot", "x_m", "y_m", "reach_m"]],
        "corner": pd.DataFrame([rules.config.area_m], columns=["x_m", "y_m"]),
    }
    return pd.concat([part.assign(role=role) for role, part in parts.items()], ignore_index=True)
