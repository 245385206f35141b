"""The episodes that the released scenarios must keep giving.

``recorded/*.npz`` holds them, and is never made again: other episodes take a new version of the scenario.
"""

import numpy as np

from tests.helpers import batch
from uav_marl.physics.arrays import to_numpy

FEW = {"slots": 12, "users": {"count": 5}}
TRACKS = [[[0, 0, 0], [40, 90, 30], [400, 10, 150]], [[20, 60, 60]], [[5, 100, 0], [6, 101, 3], [300, 0, 140]]]
SITE = {"kind": "site", "positions_m": [[0, 0], [120, 40], [30, 150]], "people": [4, 0, 9], "spread_m": 7}
LOG_DISTANCE = {"kind": "log_distance", "los_a": 9, "los_b": 0.2, "alpha_db": [40, 55], "beta_db": [20, 27]}
CROWDED = {"area_m": [90, 70], "uavs": {"count": 6, "min_separation_m": 12, "altitude_m": [20, 30]}}

CASES = {
    "coverage_v0": {
        "defaults": {},
        "one-band": {**FEW, "uavs": {"count": 3}, "radio": {"spectrum": "shared", "snr_threshold_db": 3}},
        "fair": {**FEW, "reward": {"throughput": "fair"}, "channel": {"kind": "3gpp"}, "area_m": [500, 900]},
        "crowded": {**FEW, **CROWDED, "channel": LOG_DISTANCE, "slot_s": 1},
        "ties": {
            **FEW,
            "uavs": {"start_m": [[9, 9], [9, 9]], "min_separation_m": 0, "max_speed_mps": 0},
            "channel": {"shadowing_db": 0},
            "area_m": [300, 300],
        },
        "raw": {**FEW, "uavs": {"count": 2}, "interface": {"normalize": False, "control": "heading_speed"}},
        "villages": {
            "slots": 12,
            "users": {"count": 7, "layout": {"kind": "hotspots"}, "mobility": {"kind": "random_walk"}},
            "demand": {"probability": 0.1, "duration_slots": 2},
        },
        "site": {"slots": 12, "users": {"count": 6, "layout": SITE, "mobility": {"kind": "static"}}},
        "tracks": {"slots": 12, "users": {"mobility": {"kind": "tracks", "tracks": TRACKS}}},
    },
    "offloading_v0": {
        "defaults": {},
        "queue": {"slots": 12, "users": {"count": 9}, "compute": {"queueing": True}, "radio": {"range_m": 150}},
        "overrun": {**FEW, "hover_s": 0.2, "radio": {"range_m": 200}, "interface": {"teammates": False}},
        "empty": {**FEW, "energy": {"battery_kj": 9}, "radio": {"range_m": 120}},
        "crowded": {
            **CROWDED,
            "slots": 12,
            "users": {"count": 5, "layout": {"kind": "uniform"}, "mobility": {"kind": "maxwell_boltzmann"}},
            "energy": {"flight": {"kind": "rotary_wing"}, "battery_kj": 14},
            "interface": {"control": "velocity", "normalize": False},
        },
        "alone": {
            "slots": 12,
            "uavs": {"count": 1, "altitude_m": [10, 60]},
            "users": {"layout": {"kind": "points", "positions_m": [[100, 100], [0, 0]]}},
            "radio": {"range_m": 130},
        },
    },
}


def played(scenario, case, **options):
    """The second episode of two worlds, under actions that wander beyond their limits: arrays on [slot, world, …]."""
    simulator = batch(scenario, 2, **CASES[scenario][case], **options)
    simulator.reset([3, 2**64 - 1])
    seen, slots = [simulator.reset()], []
    shape = 2, len(simulator.agents), simulator.action_fields.size
    for slot in range(simulator.config.slots):
        actions = 1.2 * np.sin((np.arange(np.prod(shape)) + 0.37 * slot + 1) ** 2).reshape(shape)
        observations, rewards, _, metrics = simulator.step(actions.astype(np.float32))
        seen.append(observations)
        slots.append({"reward": rewards, **metrics, **(simulator.last_slot if case != "defaults" else {})})
    arrays = {name: np.stack([to_numpy(slot[name]) for slot in slots]) for name in slots[0]}
    return {"observations": np.stack([to_numpy(one) for one in seen]), **arrays}
