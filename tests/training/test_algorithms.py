import json

import numpy as np
import pytest
import torch
from pettingzoo.utils import BaseParallelWrapper
from ray import tune
from ray.rllib.algorithms.algorithm import Algorithm

import uav_marl
from tests.helpers import batch
from tests.training.conftest import SMALL
from tests.training.toys import Echo
from uav_marl.config.errors import InputError, TrainingError
from uav_marl.envs import offloading_v0
from uav_marl.training import MADDPGConfig, SPORConfig

BOTH_RULES = pytest.mark.parametrize("name", ["SPOR", "MADRLZX"])


def arrays(algorithm):
    return algorithm.get_state()["learners"][0]


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def trained(algorithm, iterations):
    for _ in range(iterations):
        algorithm.train()
    return algorithm


@pytest.mark.parametrize("ends", ["truncated", "terminated"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("MAPPO", {"lr": 1e-2, "sgdr_period_steps": None, "train_batch_size": 200, "minibatch_size": 100}),
        (
            "MADDPG",
            {
                "actor_lr": 3e-3,
                "critic_lr": 1e-2,
                "tau": 0.1,
                "action_penalty": 0.01,
                "train_batch_size": 64,
                "training_intensity": 8,
                "replay_buffer_config": {"capacity": 2000},
                "model_config": {"fcnet_hiddens": [32, 32]},
            },
        ),
    ],
)
def test_each_rule_solves_a_toy_task(build, name, settings, ends):
    algorithm = build(name, Echo, env_config={"ends": ends}, gamma=0.3, num_envs_per_env_runner=32, **settings)
    assert algorithm.evaluate()["env_runners"]["error"] > 0.45
    assert trained(algorithm, 30).evaluate()["env_runners"]["error"] < 0.15


@pytest.mark.parametrize(
    ("name", "network"),
    [("SPOR", None), ("MAPPO", None), ("MAPPO", "set"), ("DDPG", None), ("MADDPG", None), ("MADRLZX", None)],
)
def test_every_algorithm_trains_on_both_scenarios_and_saves_what_it_learnt(build, scenario, name, network, tmp_path):
    algorithm = build(name, scenario, **({"network": network} if network else {}))
    before = arrays(algorithm)
    result = trained(algorithm, 1).train()
    assert (result["num_env_steps_sampled_lifetime"], result["env_runners"]["num_episodes_lifetime"]) == (80, 8)
    figures = result["env_runners"]
    assert figures["episode_return_mean"] == pytest.approx(10 * figures["reward"])
    assert "cancelled_moves" in figures
    assert all(not np.array_equal(before[key], arrays(algorithm)[key]) for key in before if key.endswith("weight"))

    simulator = batch(scenario, 3, **SMALL)
    policy = uav_marl.load_policy(algorithm.save_to_path(tmp_path), simulator.config)
    observations = simulator.reset(0)
    module = algorithm.learner_group._learner.team
    np.testing.assert_array_equal(policy.act(observations), module.forward_inference({"obs": observations})["actions"])


def test_the_rollout_is_the_same_on_the_batch_and_on_a_wrapped_pettingzoo_form(build):
    tune.register_env("wrapped", lambda config: BaseParallelWrapper(offloading_v0.parallel_env(**config)))
    algorithms = (build("SPOR", env, model_config={"own_values": False}) for env in ("offloading_v0", "wrapped"))
    direct, adapted = (algorithm.env_runner.sample(iteration=3) for algorithm in algorithms)
    assert same(direct.rollouts[0].columns, adapted.rollouts[0].columns)
    np.testing.assert_array_equal(direct.rollouts[0].rewards, adapted.rollouts[0].rewards)
    assert same(direct.episodes[0], adapted.episodes[0])


@BOTH_RULES
def test_one_seed_gives_one_result(build, name):
    first, again, other = (arrays(trained(build(name, seed=seed), 3)) for seed in (5, 5, 6))
    assert same(first, again)
    assert not same(first, other)


@BOTH_RULES
@pytest.mark.parametrize("stop_at", [1, 3])  # before and after the replay buffer fills
def test_a_restored_run_goes_on_as_if_unbroken(build, name, stop_at, tmp_path):
    unbroken = trained(build(name, seed=None), stop_at)
    unbroken.save_to_path(tmp_path)
    for pickled in tmp_path.glob("*.pkl"):
        pickled.unlink()
    restored = type(unbroken).from_checkpoint(tmp_path)
    results = [trained(algorithm, 2).train() for algorithm in (unbroken, restored)]
    assert same(arrays(unbroken), arrays(restored))
    for key in "training_iteration", "num_env_steps_sampled_lifetime", "env_runners", "learners":
        assert results[0][key] == results[1][key]
    restored.stop()


def test_rllibs_generic_loader_opens_a_checkpoint(build, tmp_path):
    algorithm = trained(build("SPOR"), 1)
    assert same(arrays(Algorithm.from_checkpoint(algorithm.save_to_path(tmp_path))), arrays(algorithm))


@BOTH_RULES
def test_initial_policy_takes_the_weights_and_nothing_else(build, name, tmp_path):
    source = trained(build(name), 2)
    started = build(name, seed=9, initial_policy=source.save_to_path(tmp_path))
    assert same(started.get_module().get_state(), source.get_module().get_state())
    assert started.train()["num_env_steps_sampled_lifetime"] == 40
    with pytest.raises(InputError, match="does not fit this run's network"):
        build(name, initial_policy=str(tmp_path), model_config={"fcnet_hiddens": [8]})


def test_a_batch_larger_than_the_episodes_plays_several(build):
    result = build("SPOR", train_batch_size=100, minibatch_size=120, num_epochs=1).train()
    assert result["learners"]["__all_modules__"] == {
        "num_env_steps_trained_lifetime": 120,
        "num_grad_updates_lifetime": 1,
    }


def test_evaluation_during_training_uses_fixed_unseen_episodes(build):
    algorithm = build("SPOR", evaluation_interval=1, evaluation_duration=5)
    figures = algorithm.train()["evaluation"]["env_runners"]
    expected = uav_marl.evaluate("offloading_v0", algorithm.get_module().network, 5, 2**61, SMALL)
    assert figures["cost"] == pytest.approx(expected["cost"].mean())


@pytest.mark.parametrize(("name", "settings"), [("SPOR", {"lr": 1e30}), ("MADRLZX", {"critic_lr": 1e30})])
def test_a_loss_that_turns_nan_ends_training(build, name, settings):
    with pytest.raises(TrainingError, match="NaN or infinite"):
        trained(build(name, **settings), 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gama": 0.9}, "config.gama: unknown key. Did you mean 'gamma'"),
        ({"gamma": 1.5}, "config.gamma: must be less than 1"),
        ({"model": {"fcnet_hiddens": [8]}}, "is the old form of model_config.fcnet_hiddens, and the two disagree"),
        ({"model_config": {"fcnet_hidens": [8]}}, "config.model_config.fcnet_hidens: unknown key"),
        ({"network": "sett"}, "Did you mean 'set'"),
        ({"env_config": {"slot": 3}}, "Did you mean 'slots'"),
    ],
)
def test_bad_settings(build, settings, message):
    with pytest.raises(InputError, match=message):
        build("SPOR", **settings)


def test_the_papers_values_are_the_defaults():
    spor, zx = SPORConfig(), uav_marl.training.MADRLZXConfig()
    assert [
        spor[key] for key in ("lr", "gamma", "lambda_", "clip_param", "vf_loss_coeff", "entropy_coeff", "grad_clip")
    ] == [3e-4, 0.99, 0.95, 0.2, 0.5, 0.01, 0.5]
    assert [zx[key] for key in ("actor_lr", "critic_lr", "gamma", "tau", "train_batch_size")] == [
        1e-4,
        2e-4,
        0.95,
        0.001,
        64,
    ]
    assert [zx.replay_buffer_config[key] for key in ("capacity", "alpha", "beta")] == [20_000, 0.6, 0.4]
    assert MADDPGConfig().replay_buffer_config["alpha"] == 0


def test_a_config_works_with_a_plain_tuner(local_ray, tmp_path):
    config = SPORConfig().environment("coverage_v0", env_config=SMALL).env_runners(num_envs_per_env_runner=2)
    config.training(train_batch_size=20, lr=tune.grid_search([1e-3]))
    run_config = tune.RunConfig(storage_path=str(tmp_path), stop={"num_env_steps_sampled_lifetime": 40}, verbose=0)
    (result,) = tune.Tuner(config.algo_class, param_space=config, run_config=run_config).fit()
    assert 0 <= result.metrics["env_runners"]["service_ratio"] <= 1
    saved = json.loads(next(tmp_path.rglob("policy.json")).read_text())
    assert (saved["format"], saved["package_version"], saved["form"]["settings"]["slots"]) == (
        1,
        uav_marl.__version__,
        10,
    )


@pytest.mark.parametrize(("name", "settings"), [("SPOR", {}), ("MADRLZX", {"twin_q": True, "policy_delay": 2})])
def test_two_learners_average_their_gradients(build, name, settings, tmp_path):
    algorithm = build(name, num_learners=2, **settings)
    start = arrays(algorithm)
    first, second = trained(algorithm, 2).get_state()["learners"]
    weights = [key for key in first if not key.startswith("replay/")]
    assert all(np.array_equal(first[key], second[key]) for key in weights)
    assert all(not np.array_equal(first[key], start[key]) for key in start if key.endswith("weight"))
    alone = build(name, **settings)
    alone.restore_from_path(algorithm.save_to_path(tmp_path))
    assert all(np.array_equal(first[key], arrays(alone)[key]) for key in weights)
    if name == "MADRLZX":
        assert not np.array_equal(first["replay/reward"], second["replay/reward"])
        assert len(arrays(alone)["replay/reward"]) == 80


def test_a_killed_runner_is_replaced(build):
    import psutil

    back = []
    algorithm = build(
        "SPOR",
        num_env_runners=2,
        callbacks_on_env_runners_recreated=lambda **told: back.extend(told["env_runner_indices"]),
    )
    assert algorithm.train()["env_runners"]["num_episodes"] == 8

    def of_runners(function):
        return algorithm.env_runner_group.foreach_env_runner(function, local_env_runner=False)

    first, second = of_runners(lambda runner: runner.sample().rollouts[0].columns["inputs"][0])
    assert not np.array_equal(first, second)
    psutil.Process(of_runners(lambda runner: psutil.Process().pid)[0]).kill()
    assert algorithm.train()["env_runners"]["num_episodes"] == 4
    assert any(algorithm.train()["env_runners"]["num_episodes"] == 8 for _ in range(2000))
    assert back == [1]
    assert torch.isfinite(algorithm.get_module().network.log_std).all()


def test_twin_worlds_fly_alike_and_are_judged_against_each_other(build):
    algorithm = build("MAPPO", network="set", worlds_per_seed=4, twin_worlds=True)
    (rollout,) = algorithm.env_runner.sample().rollouts
    motion, offload = np.split(rollout.columns["choice"][0], [4], -1)  # on [world, uav, entry], in the first slot
    assert np.array_equal(motion[0], motion[1]) and np.array_equal(motion[2], motion[3])
    assert not np.array_equal(motion[0], motion[2]) and not np.array_equal(offload[0], offload[1])
    lasting, immediate = algorithm.training_rows([rollout])["advantage"].reshape(-1, 4, 2).T
    np.testing.assert_allclose([immediate[0] + immediate[1], immediate[2] + immediate[3], lasting.sum(0)], 0, atol=1e-4)
    assert abs(lasting[0] + lasting[1]).max() > 0.1
