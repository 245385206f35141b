"""What only a GPU can show. Without one, `test_on_device.py` and `test_on_torch.py` stand in."""

import copy
import pickle

import numpy as np
import pytest
import torch

import uav_marl
from tests.helpers import batch, random_actions
from tests.scenarios.test_recorded_episodes import EVERY_CASE, assert_as_recorded
from tests.training.test_algorithms import arrays, same, trained
from tests.training.test_on_device import CASES
from tests.training.test_workers import started

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(("scenario", "case"), EVERY_CASE)
def test_episodes_are_the_recorded_ones(scenario, case):
    assert_as_recorded(scenario, case, 5e-5, device="cuda")


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("scenario", ["coverage_v0", "offloading_v0", "relay_v0"])
def test_a_batch_and_its_copies_play_as_numpy_does(scenario, compiled):
    env, plain, rng = batch(scenario, 3, device="cuda", compile=compiled), batch(scenario, 3), np.random.default_rng(0)
    np.testing.assert_allclose(env.reset(0).cpu(), plain.reset(0), atol=1e-5)
    for _ in range(12):
        env, actions = copy.deepcopy(env).branch([0, 1, 2]), random_actions(plain, rng)
        step, expected = env.step(torch.from_numpy(actions).cuda()), plain.step(actions)
        assert step.observations.is_cuda and step.rewards.is_cuda
        np.testing.assert_allclose(step.observations.cpu(), expected.observations, atol=1e-4)
        np.testing.assert_allclose(step.rewards.cpu(), expected.rewards, rtol=1e-3, atol=1e-4)
    assert pickle.loads(pickle.dumps(env)).reset(1).equal(env.reset(1))
    policy = uav_marl.load_policy("mappo-set", env.config)
    assert env.step(policy.act(env.reset(1))).rewards.isfinite().all()


@pytest.mark.parametrize("worlds_on_device", [False, True])
@pytest.mark.parametrize(("name", "env", "settings"), CASES)
def test_a_run_learns_there_and_is_restored_exactly(build, name, env, settings, worlds_on_device, tmp_path):
    on_gpu = {**settings, "num_gpus_per_learner": 1, "worlds_on_device": worlds_on_device}
    unbroken, restored = trained(build(name, env, **on_gpu), 2), build(name, env, **on_gpu)
    assert all(values.is_cuda for values in unbroken.local_learner.team.parameters())
    folder, saved = unbroken.save_to_path(tmp_path), arrays(unbroken)
    restored.restore_from_path(folder)
    assert same(arrays(trained(unbroken, 2)), arrays(trained(restored, 2)))
    assert not same(arrays(unbroken), saved)

    on_cpu = build(name, env, **settings)
    on_cpu.restore_from_path(folder)
    assert same(arrays(on_cpu), saved)
    assert np.isfinite(on_cpu.train()["env_runners"]["episode_return_mean"])


@pytest.mark.parametrize("name", ["SPOR", "MADRLZX"])
def test_workers_that_share_it_do_as_one_process_does(build, name):
    options = {"num_gpus_per_learner": 0.4, "worlds_on_device": True, "workers": 2, "evaluation_interval": 1}
    in_turn, apart = (build(name, num_worker_processes=processes, **options) for processes in (1, 2))
    started(apart)
    assert same(arrays(trained(in_turn, 3)), arrays(trained(apart, 3)))
