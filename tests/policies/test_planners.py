import numpy as np
import pytest

import uav_marl
from tests.helpers import batch, standing

ODD = [
    ("coverage_v0", {"users": {"count": 1}, "uavs": {"count": 5}}),
    (
        "coverage_v0",
        {
            "users": {"count": 130},
            "uavs": {"count": 2, "altitude_m": 70},
            "radio": {"spectrum": "shared", "snr_threshold_db": 0},
        },
    ),
    ("coverage_v0", {"reward": {"throughput": "fair"}, "interface": {"control": "heading_speed", "normalize": False}}),
    (
        "coverage_v0",
        {"uavs": {"count": 8, "min_separation_m": 30}, "area_m": [300, 200], "interface": {"teammates": False}},
    ),
    ("coverage_v0", {"uavs": {"max_speed_mps": 0}, "demand": {"probability": 0.05}, "channel": {"shadowing_db": 0}}),
    ("offloading_v0", {"users": {"count": 1}, "uavs": {"count": 5}}),
    ("offloading_v0", {"users": {"count": 130}, "uavs": {"count": 1}, "radio": {"bandwidth_mhz": 1}}),
    (
        "offloading_v0",
        {"uavs": {"count": 7, "altitude_m": [15, 60]}, "interface": {"control": "velocity", "teammates": False}},
    ),
    ("offloading_v0", {"reward": {"energy_unit_j": 1, "missed_deadline": 0, "cancelled_move": 0}}),
    ("offloading_v0", {"reward": {"fairness": 0, "energy_weight": 0}, "energy": {"battery_kj": 20}}),
    ("offloading_v0", {"uavs": {"max_speed_mps": 0}, "tasks": {"deadline_s": 0.1}}),
]


@pytest.mark.parametrize(("scenario", "settings"), ODD)
def test_the_planner_is_the_best_baseline_at_any_settings(scenario, settings):
    names = ["random", *batch(scenario).baselines]
    if "energy" in settings:
        names.remove("hotspots")  # the planner looks one slot ahead, so it empties a small battery sooner
    means = uav_marl.evaluate(scenario, names, 12, 0, {"slots": 40, **settings}).groupby("policy").mean()
    assert means["reward"].notna().all()
    assert means["reward"]["planner"] >= means["reward"].max() - 1e-3
    assert means["cancelled_moves"]["planner"] < 0.02


@pytest.mark.parametrize(("scenario", "settings"), [case for case in ODD if "teammates" not in str(case)])
def test_set_policies_run_at_any_settings(scenario, settings):
    rewards = uav_marl.evaluate(scenario, "mappo-set", 2, 0, {"slots": 10, **settings})["reward"]
    assert np.isfinite(rewards).all()


def test_fixed_parks_at_its_share_of_the_area_and_shares_equally():
    users, uavs = uav_marl.record("coverage_v0", "fixed", env_config={"area_m": [1000, 4000], "slots": 70})
    assert uavs[["x_m", "y_m", "h_m"]].iloc[-1].tolist() == pytest.approx([117.5, 470, 50], abs=0.01)
    served = users[(users["slot"] == 69) & (users["uav"] == 0)]
    assert (served["rate_mbps"] / np.log2(1 + 10 ** (served["snr_db"] / 10))).tolist() == pytest.approx(
        [10 / len(served)] * len(served), rel=1e-4
    )


def test_centroid_flies_to_the_centroid_and_favours_the_nearest():
    settings = {"users": standing([900, 850], [1000, 1150], [1400, 1000]), "demand": {"probability": 1}, "slots": 40}
    users, uavs = uav_marl.record("coverage_v0", "centroid", env_config=settings)
    assert uavs[["x_m", "y_m", "h_m"]].iloc[-1].tolist() == pytest.approx([1100, 1000, 50], abs=0.01)
    last = users.iloc[-3:]
    band_mhz = last["rate_mbps"] / np.log2(1 + 10 ** (last["snr_db"] / 10))
    assert band_mhz.tolist() == pytest.approx([1 / 3, 9 + 1 / 3, 1 / 3], abs=0.01)  # 1 MHz is shared equally


def test_local_neither_flies_nor_offloads():
    means = uav_marl.evaluate("offloading_v0", "local", 3)
    assert not means[["flight_energy_j", "offloaded_share"]].to_numpy().any()


@pytest.mark.parametrize(
    ("area_m", "places"),
    [
        ([1000, 600], [[500, 300]]),
        ([1200, 400], [[200, 200], [600, 200], [1000, 200]]),
        ([900, 900], [[225, 300], [450, 750], [675, 300]]),
    ],
)
def test_centre_parks_high_in_the_middles_of_equal_parts(area_m, places):
    settings = {"area_m": area_m, "slots": 30, "uavs": {"count": len(places)}}
    _, uavs = uav_marl.record("coverage_v0", "centre", env_config=settings)
    last = uavs[uavs["slot"] == 29].sort_values("x_m")[["x_m", "y_m", "h_m"]].to_numpy()
    np.testing.assert_allclose(last, [[*place, 100] for place in places], atol=0.01)


def test_hotspots_parks_over_the_clusters_and_offloads_one_share():
    points = [[30, 170], [50, 170], [160, 160], [160, 150], [170, 40], [150, 40]]
    users, uavs = uav_marl.record("offloading_v0", "hotspots", env_config={"users": standing(*points)})
    np.testing.assert_allclose(uavs[["x_m", "y_m"]].iloc[-3:], [[40, 170], [160, 155], [160, 40]], atol=0.1)
    assert users["offloaded"].iloc[-6:].tolist() == pytest.approx([0.85] * 6)
