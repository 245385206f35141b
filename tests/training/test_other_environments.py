"""Another `ParallelEnv` is learnt correctly, or refused."""

import numpy as np
import pytest
from ray import tune

from tests.training.toys import Echo, Odd
from uav_marl.config.errors import InputError
from uav_marl.envs.parallel_batch import ParallelBatch, ShortSeed
from uav_marl.experiments import building
from uav_marl.experiments.trials import Trial
from uav_marl.training.rules import seeds


@pytest.mark.parametrize(
    ("habit", "message"),
    [
        ("unequal", "one team reward, but in a step left got 1 and right got 0.2"),
        ("sparse", "left got 1 and right got 0;"),
        ("unbounded", "actions of left are unbounded"),
        ("half-bounded", "actions of left are unbounded"),
        ("endless", "an episode has not ended"),
    ],
)
def test_what_cannot_be_learnt_is_refused_before_and_in_training(build, monkeypatch, habit, message):
    monkeypatch.setattr("uav_marl.envs.parallel_batch.MAX_SLOTS", 50)
    with pytest.raises(InputError, match=message):
        building.check(Trial("MADDPG", {"env": "tests.training.toys:Odd", "env_config": {"habit": habit}}, {}, ""))
    with pytest.raises(InputError, match=message):
        build("MADDPG", Odd, env_config={"habit": habit}).train()


def test_one_instance_for_all_worlds_is_refused(local_ray):
    tune.register_env("the one", lambda config, env=Echo(): env)  # noqa: B008
    with pytest.raises(InputError, match="a new environment on each call"):
        building.check(Trial("MAPPO", {"env": "the one"}, {}, ""))


def test_a_best_action_of_five_is_learnt(build):
    settings = {"lr": 1e-2, "sgdr_period_steps": None, "train_batch_size": 200, "minibatch_size": 100, "gamma": 0.3}
    algorithm = build("MAPPO", Odd, env_config={"habit": "wide"}, num_envs_per_env_runner=32, **settings)
    for _ in range(30):
        algorithm.train()
    assert algorithm.evaluate()["env_runners"]["reward"] > -1  # two agents, each within 0.5; an action of 1 gives −8


def test_whole_numbers_are_rounded():
    batch = ParallelBatch(lambda: Odd({"habit": "whole"}), 1)
    batch.reset([0])
    batch.step(np.array([[[0.8], [-0.2]]]))
    assert batch.envs[0].played == {"left": 2, "right": 1}


def test_seeds_suit_numpys_global_generator_and_stay_apart(build):
    algorithm = build("MAPPO", Odd, env_config={"habit": "global seed"}, evaluation_interval=1, evaluation_duration=3)
    assert algorithm.train()["evaluation"]["env_runners"]["num_episodes"] == 3
    assert all(2**30 <= ShortSeed.of(seed) < 2**31 for seed in seeds.episode_seeds(0, 0, 0, 0, 1000))
    assert [ShortSeed.of(seed) for seed in (7, seeds.EVALUATION_SEED + 7)] == [7, 2**29 + 7]


def test_infos_count_where_they_are_given_and_never_as_the_reward(build):
    figures = build("MAPPO", Odd, env_config={"habit": "infos"}).train()["env_runners"]
    assert (figures["info_reward"], figures["arrived"]) == (7, 1)
    assert figures["reward"] < 0 and figures["episode_return_mean"] < 0
