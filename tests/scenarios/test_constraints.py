"""The papers' constraints hold under any action, and ties and exact thresholds fall as documented."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.helpers import batch, constant_actions, random_actions, standing

ENTRIES = st.sampled_from([-1.0, 0.0, 1.0]) | st.floats(-1, 1) | st.floats(-1e300, 1e300)


def play(data, simulator, flight_s):
    """Yields each slot's arrays and metrics, having checked the constraints on flight."""
    config, fields = simulator.config, simulator.observation_fields
    before_m = fields.read(simulator.reset(data.draw(st.integers(0, 1000))))["uav"][0]
    for _ in range(4):
        step = simulator.step(
            data.draw(arrays(float, (1, config.uavs.count, simulator.action_fields.size), elements=ENTRIES))
        )
        slot = {name: values[0] for name, values in simulator.last_slot.items()}
        after_m = slot["uav_position_m"]
        assert (step.observations >= 0).all() and (step.observations <= fields.high).all()
        assert (after_m >= [0, 0, config.uavs.altitude_m[0]]).all()
        assert (after_m <= [*config.area_m, config.uavs.altitude_m[1]]).all()
        assert np.linalg.norm(after_m - before_m, axis=-1).max() <= config.uavs.max_speed_mps * flight_s + 1e-3
        path_m = before_m + np.linspace(0, 1, 50)[:, None, None] * (after_m - before_m)
        for i, j in itertools.combinations(range(config.uavs.count), 2):
            assert np.linalg.norm(path_m[:, i] - path_m[:, j], axis=-1).min() >= config.uavs.min_separation_m - 1e-3
        before_m = after_m
        assert np.isfinite(step.rewards).all()
        yield slot, {name: values[0] for name, values in step.metrics.items()}


def shared_settings(data, side_m):
    return {
        "area_m": [side_m, side_m],
        "users": {"count": data.draw(st.integers(1, 9)), "layout": {"kind": "uniform"}},
        "uavs": {
            "count": data.draw(st.integers(1, 4)),
            "start_m": None,
            "min_separation_m": 15,
            "altitude_m": data.draw(st.sampled_from([30, [30, 60]])),
        },
        "interface": {
            "control": data.draw(st.sampled_from(["velocity", "heading_speed"])),
            "normalize": data.draw(st.booleans()),
        },
    }


@given(st.data())
def test_coverage(data):
    radio = {
        "spectrum": data.draw(st.sampled_from(["separate", "shared"])),
        "snr_threshold_db": data.draw(st.sampled_from([0, 50])),
    }
    simulator = batch("coverage_v0", radio=radio, **shared_settings(data, 200))
    for slot, metrics in play(data, simulator, 5):
        served = slot["user_uav"] >= 0
        assert slot["user_demand"][served].all()
        assert (slot["user_snr_db"][served] >= radio["snr_threshold_db"] - 1e-4).all()
        assert ((slot["user_rate_mbps"] > 0) == served).all()
        band_mhz = slot["user_rate_mbps"] / np.log2(1 + 10 ** (slot["user_snr_db"].astype(float) / 10))
        for uav in set(slot["user_uav"][served]):
            assert band_mhz[slot["user_uav"] == uav].sum() == pytest.approx(10, rel=1e-4)
        assert all(0 <= metrics[name] <= 1 for name in ("rate", "service_ratio", "rate_fairness"))


@given(st.data())
def test_offloading(data):
    hover_s = data.draw(st.sampled_from([0.2, 7]))
    simulator = batch("offloading_v0", hover_s=hover_s, energy={"battery_kj": 1e4}, **shared_settings(data, 80))
    for slot, metrics in play(data, simulator, 1):
        attached = slot["user_uav"] >= 0
        distance_m = np.linalg.norm(slot["user_position_m"][:, None] - slot["uav_position_m"][:, :2], axis=-1)
        assert (
            distance_m[attached, slot["user_uav"][attached]] <= np.minimum(distance_m.min(1)[attached], 50) + 1e-3
        ).all()
        assert (slot["user_offloaded"] >= 0).all() and (slot["user_offloaded"] <= attached).all()
        assert (slot["uav_load_gigacycles"] <= 10 * hover_s * (1 + 1e-5)).all()
        assert 0 <= metrics["fairness"] <= 1
        assert metrics["total_delay_s"] == pytest.approx(slot["user_delay_s"].sum(), rel=1e-5)


def one_slot(simulator, **fields):
    simulator.reset(0)
    step = simulator.step(constant_actions(simulator, **fields))
    return {name: values[0] for name, values in {**simulator.last_slot, **step.metrics}.items()}


def test_coverage_ties_go_to_the_lowest_index_that_accepts():
    simulator = batch(
        "coverage_v0",
        users=standing([500, 500]),
        uavs={"start_m": [[400, 500], [600, 500]]},
        demand={"probability": 1},
        channel={"shadowing_db": 0},
    )
    assert one_slot(simulator)["user_uav"] == [0]
    assert one_slot(simulator, association=[[-1e-6], [0]])["user_uav"] == [1]


def test_offloading_ties_and_the_exact_range():
    users = standing([100, 100], [94, 148], [80, 150.001])
    simulator = batch("offloading_v0", users=users, uavs={"start_m": [[80, 100], [120, 100]]})
    assert one_slot(simulator, motion=[0, -1])["user_uav"].tolist() == [0, 0, -1]


@pytest.mark.parametrize(("gigacycles", "missed"), [(1.8, 0), (1.801, 1)])
def test_a_task_that_just_fits_its_deadline(gigacycles, missed):
    simulator = batch(
        "offloading_v0", users=standing([199, 1]), tasks={"gigacycles": gigacycles}, devices={"cpu_ghz": 0.9}
    )
    assert one_slot(simulator)["missed_deadlines"] == missed


def test_arrays_are_never_written_to(scenario):
    simulator, rng = batch(scenario, 2, users={"mobility": {"kind": "static"}}), np.random.default_rng(0)
    actions = 3 * random_actions(simulator, rng)
    returned = [actions, simulator.reset(0)]
    copies = [one.copy() for one in returned]
    step = simulator.step(actions)
    returned += [step.observations, step.rewards, *step.metrics.values(), *simulator.last_slot.values()]
    copies += [one.copy() for one in returned[2:]]
    simulator.step(actions)
    simulator.reset()
    for array, copy in zip(returned, copies, strict=True):
        np.testing.assert_array_equal(array, copy)
    assert step.observations.dtype == step.rewards.dtype == np.float32
