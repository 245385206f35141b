"""Discrete actions, own rewards, the state and a memory, each on a game that the plain network cannot learn."""

import numpy as np
import pytest
import torch

import uav_marl
from tests.cli.conftest import ROOT
from tests.helpers import batch
from tests.training.conftest import SMALL
from tests.training.toys import Game
from uav_marl.config.errors import InputError
from uav_marl.evaluation.episodes import play
from uav_marl.experiments import building
from uav_marl.experiments.trials import Trial
from uav_marl.networks.memory import Memory
from uav_marl.training.rules.advantages import gae

QUICK = {"lr": 1e-2, "sgdr_period_steps": None, "train_batch_size": 192, "minibatch_size": 64, "gamma": 0.5}
ALL_THREE = {"actions": "discrete", "reward": "own", "sensing_m": 2500}


@pytest.fixture
def learnt(build):
    def learnt(name, iterations, model=None, **game):
        model_config = {"fcnet_hiddens": [32], "head_fcnet_hiddens": [32], **(model or {})}
        algorithm = build(name, Game, env_config=game, num_envs_per_env_runner=32, model_config=model_config, **QUICK)
        losses = [algorithm.train()["learners"]["default_policy"]["vf_loss"] for _ in range(iterations)]
        return algorithm.evaluate()["env_runners"]["hit"], np.mean(losses[-3:])

    return learnt


def test_the_discrete_head_learns_choices_that_have_no_order(learnt):
    assert learnt("MAPPO", 10, choices=12)[0] > 0.95
    assert learnt("MAPPO", 10, choices=12, continuous=True)[0] < 0.8


@pytest.mark.parametrize("name", ["SPOR", "MAPPO"])
def test_own_rewards_teach_what_their_sum_cannot(learnt, name):
    assert learnt(name, 14, zero_sum=True)[0] > 0.9
    assert learnt(name, 14, zero_sum=True, pooled=True)[0] < 0.7


def test_an_agent_that_has_left_is_not_learnt_from(build, learnt):
    rollout = build("MAPPO", Game, env_config={"leaves": 2}).env_runner.sample().rollouts[0]
    assert rollout.acted[:, 0].T.tolist() == [[1, 1, 0, 0, 0, 0], [1] * 6]
    assert rollout.terminated[:, 0].T.tolist() == [[0, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1]]
    assert learnt("MAPPO", 8, leaves=2)[0] > 0.95


@pytest.mark.parametrize("name", ["SPOR", "MAPPO"])
def test_the_critic_explains_luck_that_only_the_state_shows(learnt, name):
    seeing, blind = (learnt(name, 12, {"critic_sees_state": sees}, luck=20)[1] for sees in (True, False))
    assert seeing < 0.6 * blind


def test_a_memory_keeps_a_cue_that_is_shown_once(learnt):
    assert learnt("MAPPO", 12, {"memory": "gru", "memory_size": 16, "max_seq_len": 6}, once=True)[0] > 0.95
    assert learnt("MAPPO", 12, once=True)[0] < 0.55  # one hit, and five guesses


def test_a_memory_gives_the_same_slot_by_slot_as_over_a_sequence():
    memory, features, start = Memory(5, 3), torch.randn(2, 4, 3, 5), torch.randn(2, 3, 3)
    whole, end = memory(features.flatten(0, 1), start)
    for slot in range(4):
        one, start = memory(features[:, slot], start)
        torch.testing.assert_close(one, whole.unflatten(0, (2, 4))[:, slot])
    torch.testing.assert_close(start, end)


def test_no_advantage_reaches_back_to_an_agents_earlier_life():
    live, terminated = np.array([1, 1, 1], bool), np.array([1, 0, 0], bool)
    assert gae(np.array([1.0, 2, 4]), np.zeros(4), live, terminated, 0.5, 1).tolist() == [1, 4, 4]


def test_a_saved_policy_keeps_its_memory_until_it_is_reset(build, tmp_path):
    settings = {**SMALL, "interface": ALL_THREE}
    model = {"fcnet_hiddens": [16], "memory": "gru", "max_seq_len": 4}
    algorithm = build("MAPPO", "relay_v0", env_config=settings, model_config=model, worlds_per_seed=2, lr=0.03)
    figures = algorithm.train()
    assert figures["learners"]["__all_modules__"]["num_env_steps_trained_lifetime"] == 40
    env = batch("relay_v0", 8, **settings)
    policy, first = uav_marl.load_policy(algorithm.save_to_path(tmp_path), env.config), env.reset(0)
    memories = []
    for _ in range(2):
        policy.reset(range(8))
        for _ in range(2):
            assert policy.act(first).shape == (8, 2)
            memories.append(policy._acting._memory)
    assert memories[0].equal(memories[2]) and memories[1].equal(memories[3]) and not memories[0].equal(memories[1])
    with pytest.raises(InputError, match="remembers episodes in 8 worlds, not 2"):
        policy.act(first[:2])
    again = type(algorithm).from_checkpoint(tmp_path)
    assert again.train()["env_runners"]["reward"] == algorithm.train()["env_runners"]["reward"]
    again.stop()


@pytest.mark.parametrize("actions", ["discrete", "motion"])
def test_a_policy_trained_on_fewer_actions_flies_the_same_with_all(build, tmp_path, actions):
    plain = {**SMALL, "uavs": {"count": 2, "start_m": None}}
    settings = {**plain, "interface": {"actions": actions}}
    algorithm = build("SPOR", "relay_v0", env_config=settings, lr=0.003)
    algorithm.train()
    folder, ends_m = algorithm.save_to_path(tmp_path), []
    for env in batch("relay_v0", 6, **settings), batch("relay_v0", 6, **plain, interface={"control": "heading_speed"}):
        list(play(env, uav_marl.load_policy(folder, env.config), range(6)))
        ends_m.append(env.state.uav_m)
    np.testing.assert_allclose(*ends_m, atol=1)
    env.reset(range(6))
    assert np.abs(ends_m[0] - env.state.uav_m).max() > 50


def test_a_set_network_learns_from_own_rewards(build):
    settings = {"env_config": {**SMALL, "interface": {"reward": "own"}}, "worlds_per_seed": 4, "twin_worlds": True}
    algorithm = build("MAPPO", network="set", **settings)
    assert np.isfinite(algorithm.train()["learners"]["default_policy"]["total_loss"])
    assert algorithm.env_runner.sample().rollouts[0].columns["value"].shape[2] == 2


@pytest.mark.parametrize(
    ("run", "interface", "model", "message"),
    [
        ("MADDPG", {"actions": "discrete"}, {}, "needs continuous actions"),
        ("MADDPG", {"reward": "own"}, {}, "own has no effect"),
        ("SPOR", {"actions": "discrete"}, {"initial_std": 0.1}, "no effect on discrete"),
        ("SPOR", {}, {"memory_size": 8}, "no effect without memory"),
    ],
)
def test_what_would_have_no_effect_is_refused(run, interface, model, message):
    config = {"env": "relay_v0", "env_config": {"interface": interface}, "model_config": model}
    with pytest.raises(InputError, match=message):
        building.check(Trial(run, config, {}, ""))


def test_a_checkpoint_names_its_raster_and_does_not_hold_it(build, tmp_path):
    layout = {"kind": "file", "path": str(ROOT / "examples/shelters.csv")}
    settings = {
        "slots": 5,
        "users": {"count": 9, "layout": layout},
        "terrain": {"path": str(ROOT / "examples/hills.tif")},
    }
    algorithm = build("SPOR", env="coverage_v0", env_config=settings)
    algorithm.train()
    algorithm.save_to_path(tmp_path)
    assert b"Checksum" not in (tmp_path / "class_and_ctor_args.pkl").read_bytes()
    assert type(algorithm).from_checkpoint(tmp_path).train()["training_iteration"] == 2
