"""What the planners and set networks predict is what the simulator then does."""

import pytest

from tests.helpers import batch, constant_actions
from uav_marl.scenarios.coverage import forecast as coverage
from uav_marl.scenarios.offloading import forecast as offloading

STILL = {"max_speed_mps": 0}


@pytest.mark.parametrize(("uavs", "spectrum"), [(1, "separate"), (3, "separate"), (3, "shared")])
def test_coverages_forecast_of_service_and_distance(uavs, spectrum):
    radio = {"spectrum": spectrum, "snr_threshold_db": 8}
    weights = {"rate": 0, "service": 0.7, "distance": 0.3}
    simulator = batch("coverage_v0", 400, uavs={**STILL, "count": uavs}, radio=radio, reward=weights)
    simulator.reset(0)
    model, state = simulator.model, simulator.state
    uav_m, user_m, demand = state.uav_m, state.users.position_m, state.demand
    view = coverage.outlook(model, uav_m[:, :1], user_m, coverage.teammates(model, uav_m[:, 1:], user_m))
    expected = coverage.expected_reward(model, view, demand)[:, 0]
    error = simulator.step(constant_actions(simulator, association=1)).rewards - expected
    assert abs(error.mean()) < 0.01 and error.std() < 0.4 * expected.std()  # what is left is the shadowing's luck


@pytest.mark.parametrize("throughput", ["sum", "fair"])
def test_coverages_forecast_of_the_rate(throughput):
    weights = {"rate": 1, "service": 0, "distance": 0, "throughput": throughput}
    simulator = batch("coverage_v0", 50, uavs=STILL, channel={"shadowing_db": 0}, reward=weights)
    simulator.reset(0)
    model, demand = simulator.model, simulator.state.demand
    view = coverage.outlook(model, simulator.state.uav_m, simulator.state.users.position_m, None)
    bandwidth = coverage.best_bandwidth(model, view.snr, demand[:, None])
    rewards = simulator.step(constant_actions(simulator, association=1, bandwidth=bandwidth)).rewards
    assert coverage.expected_rate(model, view, demand)[:, 0] == pytest.approx(rewards, rel=0.03, abs=1e-3)


def test_offloadings_forecast_of_each_gain():
    settings = {"users": {"count": 1}, "devices": {"tx_power_w": 0.15}, "radio": {"range_m": 300}}
    simulator = batch("offloading_v0", 200, uavs={**STILL, "count": 1}, **settings)
    simulator.reset(0)
    state, tasks, model = simulator.state, simulator.state.jobs, simulator.model
    offer = offloading.offers(model, tasks, model.attach(state.uav_m, state.users.position_m, None)[1])

    def cost(offloaded):
        simulator.reset(0)
        return simulator.step(constant_actions(simulator, offload=2 * offloaded[:, None] - 1)).metrics["cost"][:, None]

    none, least, even, whole = map(cost, (0 * offer.even, offer.least, offer.even, 0 * offer.even + 1))
    assert 0.1 < (offer.least > 0).mean() < 0.9
    assert none - least == pytest.approx(offer.least_gain, abs=1e-4)
    assert least - even == pytest.approx(offer.even_gain * (offer.even - offer.least) * tasks.gigacycles, abs=1e-4)
    assert even - whole == pytest.approx(offer.beyond_gain * (1 - offer.even) * tasks.gigacycles, abs=1e-4)
