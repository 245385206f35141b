import gc
import importlib
import subprocess
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as checks

import uav_marl  # noqa: F401
from tests.helpers import batch
from uav_marl.envs.pettingzoo_views import ParallelView

SIZES = pytest.mark.parametrize("settings", [{}, {"users": {"count": 1}, "uavs": {"count": 5}}], ids=["default", "odd"])


@pytest.fixture
def module(scenario):
    return importlib.import_module(f"uav_marl.envs.{scenario}")


def gym_id(scenario):
    return f"uav_marl:uav_marl/{scenario.replace('_', '-').capitalize()}"


@SIZES
def test_pettingzoo(module, settings):
    checks.parallel_api_test(module.parallel_env(**settings), 250)
    checks.api_test(module.env(**settings), 250)
    checks.parallel_seed_test(lambda: module.parallel_env(**settings), 250)
    checks.seed_test(lambda: module.env(**settings), 50)
    checks.state_test(module.env(**settings), module.parallel_env(**settings))
    checks.render_test(lambda render_mode: module.env(render_mode=render_mode, **settings))


@SIZES
def test_gymnasium(scenario, settings):
    check_env(gymnasium.make(gym_id(scenario), **settings).unwrapped)


def test_all_forms_play_the_same_episode(scenario):
    name, settings = f"uav_marl/{scenario.replace('_', '-')}", {"slots": 4, "uavs": {"count": 2}}
    simulator = batch(scenario, **settings)
    parallel, aec = pettingzoo.make("parallel", name, **settings), pettingzoo.make("aec", name, **settings)
    single, vector = gymnasium.make(gym_id(scenario), **settings), gymnasium.make_vec(gym_id(scenario), 2, **settings)
    for env in simulator, parallel, aec, single:
        env.reset(seed=3)
    vector.reset(seed=[9, 3])
    assert parallel.observation_fields == aec.observation_fields == vector.observation_fields
    for actions in np.random.default_rng(0).uniform(-1, 1, (4, 2, simulator.action_fields.size)).astype(np.float32):
        observations, (reward,), truncated, metrics = simulator.step(actions[None])
        info = {key: values[0] for key, values in metrics.items()}
        seen, *rest = parallel.step({"uav_1": actions[1], "uav_0": actions[0]})
        assert [part["uav_1"] for part in rest] == [reward, False, truncated, info]
        for action in actions:
            aec.step(action)
        assert list(aec.last()[1:]) == [reward, False, truncated, info]
        state, *rest = single.step(actions.ravel())
        assert rest == [reward, False, truncated, info]
        states, *rest, infos = vector.step(np.tile(actions.ravel(), (2, 1)))
        assert [part[1] for part in rest] == [reward, False, truncated]
        assert {key: infos[key][1] for key in info} == info
        for flat in np.concatenate(list(seen.values())), parallel.state(), aec.state(), state, states[1]:
            np.testing.assert_array_equal(flat, observations.ravel())
    assert truncated and parallel.agents == []
    states, rewards, _, truncations, _ = vector.step(vector.action_space.sample())
    assert vector.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.NEXT_STEP
    assert not rewards.any() and not truncations.any()
    np.testing.assert_array_equal(states[1], simulator.reset().ravel())


def test_frames_show_the_slot(module):
    env = module.parallel_env(render_mode="rgb_array")
    env.reset(seed=0)
    start = env.render()
    env.step({agent: np.zeros(env.action_fields.size) for agent in env.agents})
    frame = env.render()
    assert frame.shape == start.shape
    trouble = np.array([0xD5, 0x5E, 0x00])  # of users who go unserved, or miss their deadline
    assert (
        (np.abs(frame[48:-48] - trouble).sum(-1) < 60).sum() > 20 > (np.abs(start[48:-48] - trouble).sum(-1) < 60).sum()
    )


def test_environments_load_neither_ray_nor_torch():
    code = (
        "import sys; from uav_marl.envs import coverage_v0, offloading_v0; coverage_v0.env().reset();"
        "print({'ray', 'torch', 'pandas', 'matplotlib', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_reset_has_every_metrics_key_for_wrappers_to_see(scenario):
    env = ParallelView(scenario)
    at_reset = env.reset(seed=0)[1]["uav_0"]
    assert at_reset == dict.fromkeys(
        env.step({one: env.action_space(one).sample() for one in env.agents})[4]["uav_0"], 0
    )


def test_supersuit_skips_frames_by_the_seed(scenario):
    def slots_played():
        env = supersuit.frame_skip_v0(inner := ParallelView(scenario), (1, 9))
        env.reset(seed=3)
        for _ in range(4):
            env.step({one: env.action_space(one).sample() for one in env.agents})
        return inner.simulator.slot

    assert 4 < slots_played() == slots_played()


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_vector_form_whose_settings_were_refused_closes_quietly():
    with pytest.raises(ValueError, match="slots"):
        gymnasium.make_vec("uav_marl/Coverage-v0", 2, slots=0)
    gc.collect()
