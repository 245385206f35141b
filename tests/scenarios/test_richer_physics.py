import numpy as np
import pytest

import uav_marl
from tests.helpers import batch, constant_actions, standing
from uav_marl.scenarios.offloading.planner import Planner
from uav_marl.world.energy import RotaryWing

ROTARY = {"energy": {"flight": {"kind": "rotary_wing"}}}


def test_rotary_wing_against_its_published_checks():
    speed_mps = np.arange(0, 40, 0.01)
    power_w = RotaryWing().power_w(speed_mps)
    assert (power_w[0], power_w.min()) == pytest.approx((168.5, 126.0), abs=0.05)
    assert (speed_mps[power_w.argmin()], speed_mps[(speed_mps / power_w).argmax()]) == pytest.approx(
        (10.2, 18.3), abs=0.05
    )
    simulator = batch("offloading_v0", **ROTARY)
    simulator.reset(0)
    metrics = simulator.step(constant_actions(simulator, motion=[0.5, 10.2 / 15 - 1])).metrics
    assert metrics["flight_energy_j"] == pytest.approx(3 * (126.0 + 7 * 168.49), rel=1e-4)


def test_turns_are_taken_shortest_first_at_each_uav():
    settings = {
        "users": standing([20, 100], [20, 100], [20, 100], [100, 100]),
        "tasks": {"size_mb": 1, "gigacycles": 2},
        "devices": {"cpu_ghz": 100, "tx_power_w": 0.1},
        "blockage": {"probability": 0},
    }
    simulator = batch("offloading_v0", compute={"queueing": True}, **settings)
    simulator.reset(0)
    simulator.step(constant_actions(simulator, offload=[1, -1, 0, 1], motion=[0, -1]))
    turn_s = 8 / 192.60 + 0.2
    assert simulator.last_slot["user_delay_s"][0] == pytest.approx([1.5 * turn_s, 0.02, 0.5 * turn_s, turn_s], rel=1e-4)


@pytest.mark.parametrize(("physics", "gain"), [({"compute": {"queueing": True}}, 10), (ROTARY, 0.5)])
def test_the_planner_does_better_for_knowing_the_physics(physics, gain):
    unaware = Planner(batch("offloading_v0", users={"count": 90}).config)
    episodes = uav_marl.evaluate(
        "offloading_v0", {"aware": "planner", "unaware": unaware}, 10, 0, {"users": {"count": 90}, **physics}
    )
    rewards = episodes.groupby("policy")["reward"].mean()
    assert rewards["aware"] > rewards["unaware"] + gain


@pytest.mark.parametrize(("east_m", "flown_mps"), [(200, 0), (197, 3), (100, 10)])
def test_a_flight_that_the_border_cuts_short_costs_what_was_flown(east_m, flown_mps):
    simulator = batch("offloading_v0", uavs={"start_m": [[east_m, 100]]}, **ROTARY)
    simulator.reset(0)
    metrics = simulator.step(constant_actions(simulator, motion=[0, 10 / 15 - 1])).metrics
    assert metrics["flight_energy_j"] == pytest.approx(RotaryWing().power_w(flown_mps) + 7 * 168.49, rel=1e-5)
