"""The distributions of layouts, mobility, demand and tasks."""

import numpy as np
import pytest
from scipy import stats

from tests.helpers import batch, constant_actions, standing


def field_over_time(simulator, name, slots):
    observations = [simulator.reset(0)]
    observations += [simulator.step(constant_actions(simulator)).observations for _ in range(slots)]
    return np.array([simulator.observation_fields.read(one)[name][:, 0] for one in observations])


def fits(values, distribution):
    return stats.kstest(np.ravel(values), distribution.cdf).pvalue > 0.01


def steps_m(scenario, **mobility):
    users = {**standing(*[[1000, 1000]] * 50), "mobility": mobility}
    path_m = field_over_time(batch(scenario, 20, area_m=[2000, 2000], users=users), "user_xy", 10)
    return np.diff(path_m, axis=0).reshape(10, -1, 2)


def test_maxwell_boltzmann_speeds_are_rayleigh_and_fresh_each_slot():
    velocity_mps = steps_m("coverage_v0", kind="maxwell_boltzmann") / 5
    assert fits(velocity_mps, stats.norm(0, 1.2))
    assert fits(np.linalg.norm(velocity_mps, axis=-1), stats.rayleigh(0, 1.2))
    assert abs(np.corrcoef(velocity_mps[1:].ravel(), velocity_mps[:-1].ravel())[0, 1]) < 0.03


def test_random_walk_moves_for_the_flight_and_the_hover():
    velocity_mps = steps_m("offloading_v0", kind="random_walk", speed_mps=[0.5, 2]) / 8
    assert fits(np.linalg.norm(velocity_mps, axis=-1), stats.uniform(0.5, 1.5))
    assert fits(np.arctan2(velocity_mps[..., 1], velocity_mps[..., 0]), stats.uniform(-np.pi, 2 * np.pi))


def test_users_who_overshoot_many_times_stay_uniform_inside():
    simulator = batch("coverage_v0", 100, area_m=[30, 10], users={"mobility": {"rms_speed_mps": 50}})
    xy_m = field_over_time(simulator, "user_xy", 3)[-1].reshape(-1, 2)
    assert fits(xy_m[:, 0], stats.uniform(0, 30))
    assert fits(xy_m[:, 1], stats.uniform(0, 10))


def test_hotspots_take_users_in_turn():
    layout = {"kind": "hotspots", "centres_m": [[500, 900], [1500, 1100]]}
    simulator = batch("coverage_v0", 200, area_m=[3000, 2000], users={"count": 10, "layout": layout})
    xy_m = field_over_time(simulator, "user_xy", 0).reshape(200, 5, 2, 2)
    assert fits(xy_m[..., 1, :] - [1500, 1100], stats.norm(0, 200))
    assert fits(xy_m[..., 0, 1], stats.norm(900, 200))


def test_random_starts_fill_the_volume_and_keep_apart():
    simulator = batch("coverage_v0", 1000, area_m=[100, 100], uavs={"count": 4, "min_separation_m": 25})
    uav_m = simulator.observation_fields.read(simulator.reset(0))["uav"]
    assert fits(uav_m[:, 0, 2], stats.uniform(50, 50))
    assert min(np.linalg.norm(uav_m[:, i] - uav_m[:, j], axis=-1).min() for i in range(4) for j in range(i)) > 24.999


@pytest.mark.parametrize(("probability", "share"), [(0.5, 0.8462), (0.1, 0.3793), (1, 1), (0, 0)])
def test_demand_is_in_its_steady_state_from_the_first_slot(probability, share):
    demand = field_over_time(batch("coverage_v0", 1000, demand={"probability": probability}), "demand", 12)
    assert demand.mean((1, 2)) == pytest.approx(share, abs=0.01)


def test_services_last_a_uniform_time_and_idleness_a_geometric_one():
    demand = field_over_time(batch("coverage_v0", 60, slots=900, demand={"probability": 0.02}), "demand", 900)
    series = demand.reshape(len(demand), -1).T
    runs = [(len(run), run[0]) for row in series for run in np.split(row, np.flatnonzero(np.diff(row)) + 1)[1:-1]]
    busy = np.bincount([length for length, on in runs if on])
    assert busy[:3].sum() == 0
    assert busy[3:9] / busy.sum() == pytest.approx(0.98 / 6, abs=0.01)  # the rest are two services in a row
    assert ((series[:, 1:] > series[:, :-1]).sum() / (series[:, :-1] == 0).sum()) == pytest.approx(0.02, rel=0.03)


def test_tasks_are_fresh_each_slot_and_devices_each_episode():
    simulator = batch("offloading_v0", 50, blockage={"probability": 0.3})
    assert fits(field_over_time(simulator, "task_cycles", 5), stats.uniform(0.8, 2))
    assert fits(field_over_time(simulator, "task_bits", 5), stats.uniform(8, 8))
    assert field_over_time(simulator, "blocked", 9).mean() == pytest.approx(0.3, abs=0.015)
    cpu_ghz = field_over_time(simulator, "user_cpu", 5)
    assert fits(cpu_ghz[0], stats.uniform(0.6, 0.6))
    assert (cpu_ghz == cpu_ghz[0]).all()


def test_shadowing_is_gaussian_in_decibels():
    simulator = batch(
        "coverage_v0", 500, users=standing([9, 9]), uavs={"start_m": [[9, 9]]}, channel={"shadowing_db": 4}
    )
    simulator.reset(0)
    snrs_db = []
    for _ in range(4):
        simulator.step(constant_actions(simulator))
        snrs_db.append(simulator.last_slot["user_snr_db"])
    assert fits(snrs_db, stats.norm(58.54, 4))
