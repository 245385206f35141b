"""Every form can be copied at any slot, and the copy goes on alike and apart."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import supersuit

from tests.helpers import batch, random_actions
from tests.scenarios.recordings import CASES
from uav_marl.envs.gymnasium_views import VectorView
from uav_marl.envs.pettingzoo_views import AECView, ParallelView

SMALL = {"slots": 4, "users": {"count": 3}, "uavs": {"count": 2}}
COPIERS = pytest.mark.parametrize("copier", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids="dp")


def _on_batch(env, level):
    if env.slot == env.config.slots:
        return env.reset()
    return (*env.step(np.full((2, 2, env.action_fields.size), level)), env.last_slot)


def _on_parallel(env, level):
    if not env.agents:
        return env.reset()
    return env.step({agent: np.full(env.action_fields.size, level) for agent in env.agents}), env.render().tobytes()


def _on_aec(env, level):
    if not env.agents:
        env.reset()
    last = env.last()
    env.step(None if last[3] else np.full(env.action_fields.size, level))
    return last


def _on_gymnasium(env, level):
    if not hasattr(env, "num_envs") and env.unwrapped.simulator.slot == SMALL["slots"]:
        return env.reset()
    return env.step(np.full(env.action_space.shape, level, np.float32))


FORMS = {
    "batch": (lambda name: batch(name, 2, **SMALL), _on_batch),
    "torch": (lambda name: batch(name, 2, device="cpu", **SMALL), _on_batch),
    "parallel": (lambda name: ParallelView(name, "rgb_array", **SMALL), _on_parallel),
    "aec": (lambda name: AECView(name, **SMALL), _on_aec),
    "gymnasium": (lambda name: gymnasium.make(f"uav_marl/{name.capitalize()[:-3]}-v0", **SMALL), _on_gymnasium),
    "vector": (lambda name: VectorView(name, 2, **SMALL), _on_gymnasium),
}


def plain(value):
    if isinstance(value, bytes):
        return value
    if isinstance(value, dict):
        return {key: plain(one) for key, one in value.items()}
    return [plain(one) for one in value] if isinstance(value, tuple | list) else np.asarray(value).tolist()


@COPIERS
@pytest.mark.parametrize("form", FORMS)
def test_a_copy_goes_on_alike_and_apart(scenario, form, copier):
    make, move = FORMS[form]
    alone, env = make(scenario), copier(make(scenario))
    alone.reset(seed=5)
    env.reset(seed=5)
    expected = [plain(move(alone, np.sin(turn))) for turn in range(13)]  # into the next episode
    for turn in range(11):
        twin, stray = copier(env), copier(env)
        move(stray, 1)
        assert [plain(move(twin, np.sin(turn + ahead))) for ahead in range(3)] == expected[turn : turn + 3]
        assert plain(move(env, np.sin(turn))) == expected[turn]


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize(("name", "case"), [("coverage_v0", "tracks"), ("offloading_v0", "empty")])
def test_a_branch_is_the_worlds_that_it_names(name, case, device):
    env, rng, worlds = batch(name, 3, device=device, **CASES[name][case]), np.random.default_rng(0), [2, 0, 2, 2]
    env.reset(1)
    env.step(random_actions(env, rng))
    twin, redrawn = env.branch(worlds), env.branch(worlds, seed=[7, 7, 7, 8])
    assert plain(twin.last_slot) == plain({key: values[worlds] for key, values in env.last_slot.items()})
    for _ in range(5):
        actions = random_actions(env, rng)
        same, other = twin.step(actions[worlds]), redrawn.step(actions[worlds])
        np.testing.assert_allclose(same.observations, env.step(actions).observations[worlds], atol=1e-6)
    assert plain(other.rewards[0]) == plain(other.rewards[2]) != plain(other.rewards[3])
    assert plain(other.rewards[0]) != plain(same.rewards[0])
    np.testing.assert_allclose(twin.reset(), env.reset()[worlds], atol=1e-6)


@pytest.mark.parametrize("worlds", [[], [2], [-1], [0.5], 1, [[0]], [True]])
def test_bad_branches(worlds):
    env = batch("coverage_v0", 2)
    with pytest.raises(RuntimeError, match="reset"):
        env.branch([0])
    env.reset(0)
    with pytest.raises(ValueError, match="worlds: must be"):
        env.branch(worlds)


def test_supersuits_vector_wrappers_take_an_environment_that_has_been_reset(scenario):
    env = ParallelView(scenario, **SMALL)
    env.reset(seed=0)
    vector = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 3)
    vector.reset(seed=1)
    observations, rewards, *_ = vector.step(np.zeros((6, env.action_fields.size), np.float32))
    assert (rewards[::2] == rewards[1::2]).all() and len(np.unique(observations[::2], axis=0)) == 3
