import numpy as np
import pytest

from tests.helpers import batch
from uav_marl.envs import offloading_v0
from uav_marl.envs.gymnasium_views import SingleView, VectorView

GOOD = np.full(32, 0.5, np.float32)
BAD = pytest.mark.parametrize(
    "bad", [GOOD * np.nan, GOOD * np.inf, GOOD[:5], GOOD[None], None, "left", 0.5, [[1], [1, 2]]], ids=range(8)
)


def expected_state():
    simulator = batch("offloading_v0")
    simulator.reset(0)
    return simulator.step([[GOOD] * 3]).observations.ravel()


@BAD
def test_parallel_names_the_agent_and_goes_on(bad):
    env = offloading_v0.parallel_env()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="action of uav_1 "):
        env.step({"uav_0": GOOD, "uav_1": bad, "uav_2": GOOD})
    env.step(dict.fromkeys(env.agents, GOOD))
    np.testing.assert_array_equal(env.state(), expected_state())


@BAD
def test_aec_keeps_the_turn(bad):
    env = offloading_v0.env()
    env.reset(seed=0)
    env.step(GOOD)
    with pytest.raises(ValueError, match="action of uav_1 "):
        env.step(bad)
    assert env.agent_selection == "uav_1"
    env.step(GOOD)
    env.step(GOOD)
    np.testing.assert_array_equal(env.state(), expected_state())


def test_missing_and_unknown_agents():
    env = offloading_v0.parallel_env()
    env.reset()
    with pytest.raises(ValueError, match="no action was given for uav_2"):
        env.step({"uav_0": GOOD, "uav_1": GOOD})
    with pytest.raises(ValueError, match="there is no agent 'uav_3'"):
        env.step(dict.fromkeys([*env.agents, "uav_3"], GOOD))


def test_batch_and_gymnasium_name_the_agent():
    actions = np.tile(GOOD, (4, 3, 1))
    actions[3, 2, 7] = np.nan
    vector, single = VectorView("offloading_v0", 4), SingleView("offloading_v0")
    vector.reset()
    single.reset()
    with pytest.raises(ValueError, match="uav_2 in world 3 has NaN or infinity at entry 7"):
        vector.step(actions.reshape(4, -1))
    with pytest.raises(ValueError, match=r"uav_0, uav_1, uav_2, end to end, must have shape \(96,\)"):
        single.step(GOOD)


@pytest.mark.parametrize(
    ("make", "action"),
    [
        (lambda: batch("offloading_v0", slots=1), [[GOOD] * 3]),
        (lambda: offloading_v0.parallel_env(slots=1), {f"uav_{i}": GOOD for i in range(3)}),
        (lambda: offloading_v0.env(slots=1, uavs={"count": 1}), GOOD),
        (lambda: SingleView("offloading_v0", slots=1), np.tile(GOOD, 3)),
    ],
)
def test_stepping_outside_an_episode_says_to_reset(make, action):
    env = make()
    with pytest.raises(RuntimeError, match=r"call reset"):
        env.step(action)
    env.reset()
    env.step(action)
    with pytest.raises(RuntimeError, match=r"call reset"):
        env.step(action)
