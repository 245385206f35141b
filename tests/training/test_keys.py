"""A setting takes effect, or is refused."""

from functools import reduce

import pytest
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.algorithms.registry import ALGORITHMS
from ray.rllib.callbacks.callbacks import RLlibCallback

import uav_marl
from tests.training.conftest import SMALL
from uav_marl.config.errors import InputError
from uav_marl.experiments import building
from uav_marl.experiments.experiment_files import make_experiment, read_experiments
from uav_marl.experiments.trials import planned_trials
from uav_marl.training import MADDPGConfig, SPORConfig
from uav_marl.training.rllib import keys, rllib_keys


def trial(run, config, **entry):
    given = {"run": run, "env": "offloading_v0", "config": {"env_config": SMALL, **config}, **entry}
    return planned_trials(make_experiment("one", given, {}))[0]


def look_up(config, path):
    return reduce(lambda section, key: section[key], path.split("."), config)


class OnEpisodes(RLlibCallback):
    def on_episode_end(self, **kwargs): ...


class OfTheOldStack(RLlibCallback):
    def on_learn_on_batch(self, **kwargs): ...


@pytest.mark.parametrize(
    ("run", "given", "expected"),
    [
        ("PPO", {"model": {"fcnet_hiddens": [32], "use_lstm": True}}, {"model_config.use_lstm": True}),
        ("PPO", {"model": {"post_fcnet_hiddens": [7]}}, {"model_config.head_fcnet_hiddens": [7]}),
        ("PPO", {"sgd_minibatch_size": 64, "num_sgd_iter": 2}, {"minibatch_size": 64, "num_epochs": 2}),
        ("PPO", {"num_rollout_workers": 1, "num_envs_per_worker": 5}, {"num_env_runners": 1}),
        ("PPO", {"num_workers": 3, "framework": "torch", "num_gpus": 0}, {"num_env_runners": 3}),
        ("PPO", {"num_gpus": 1}, {"num_gpus_per_learner": 1, "num_learners": 0}),
        ("PPO", {"num_gpus": 2}, {"num_gpus_per_learner": 1, "num_learners": 2}),
        ("PPO", {"lr": 0.1, "lr_schedule": [[0, 0.01], [99, 0]]}, {"lr": [[0, 0.01], [99, 0]]}),
        ("PPO", {"vf_share_layers": True}, {"model_config.vf_share_layers": True}),
        ("PPO", {"multiagent": {"count_steps_by": "agent_steps"}}, {"count_steps_by": "agent_steps"}),
        ("SAC", {"train_batch_size": 32}, {"total_train_batch_size": 32}),
        ("SAC", {"buffer_size": 500}, {"replay_buffer_config.capacity": 500, "replay_buffer_config.alpha": 0.6}),
        ("SAC", {"learning_starts": 7}, {"num_steps_sampled_before_learning_starts": 7}),
        ("SAC", {"optimization": {"actor_learning_rate": 0.5}}, {"actor_lr": 0.5}),
        (
            "SAC",
            {"replay_buffer_config": {"type": "MultiAgentReplayBuffer"}},
            {"replay_buffer_config.type": "MultiAgentPrioritizedEpisodeReplayBuffer", "replay_buffer_config.alpha": 0},
        ),
        ("MADDPG", {"buffer_size": 500}, {"replay_buffer_config.capacity": 500}),
        ("MADDPG", {"learning_starts": 7}, {"num_steps_sampled_before_learning_starts": 7}),
        ("MADDPG", {"prioritized_replay": True}, {"replay_buffer_config.alpha": 0.6}),
        ("MADDPG", {"prioritized_replay": True, "prioritized_replay_alpha": 0.3}, {"replay_buffer_config.alpha": 0.3}),
        ("MADDPG", {"prioritized_replay": {"grid_search": [True, False]}}, {"replay_buffer_config.alpha": 0.6}),
        ("MADRL-ZX", {"prioritized_replay": False}, {"replay_buffer_config.alpha": 0}),
        ("MADDPG", {"replay_batch_size": 16}, {"train_batch_size": 16}),
        ("SPOR", {"model": {"fcnet_hiddens": [32]}}, {"model_config.fcnet_hiddens": [32]}),
        ("SPOR", {"num_sgd_iter": 2, "num_envs_per_worker": 5}, {"num_epochs": 2, "num_envs_per_env_runner": 5}),
        ("SPOR", {"timesteps_per_iteration": 9}, {"min_sample_timesteps_per_iteration": 9}),
    ],
)
def test_old_keys_do_what_they_did(run, given, expected):
    building.check(one := trial(run, given))
    assert {path: look_up(building.algorithm_config(one), path) for path in expected} == expected


@pytest.mark.parametrize(
    ("run", "given", "message"),
    [
        ("PPO", {"observation_filter": "MeanStdFilter"}, "observation_filter: has no effect.*interface.normalize"),
        ("PPO", {"model_config": {"fcnet_hidens": [8]}}, "fcnet_hidens: unknown key. Did you mean 'fcnet_hiddens'"),
        ("PPO", {"model_config": {"lstm_cell_size": 8}}, "lstm_cell_size: has no effect.*needs use_lstm"),
        ("PPO", {"model": {"use_attention": True}}, "use_attention: unknown key"),
        ("PPO", {"framework": "tf2"}, "framework: .*only torch"),
        ("PPO", {"use_gae": False}, "use_gae: has no effect.*lambda_"),
        ("PPO", {"compress_observations": True}, "compress_observations: has no effect"),
        ("PPO", {"learning_starts": 5}, "num_steps_sampled_before_learning_starts: unknown key"),
        ("PPO", {"train_batch_size": 8, "train_batch_size_per_learner": 9}, "train_batch_size: has no effect"),
        ("PPO", {"num_workers": 1, "num_env_runners": 2}, "num_env_runners is given twice"),
        ("PPO", {"evaluation_interval": 1, "evaluation_config": {"lr": 1}}, "evaluation_config.lr: has no effect"),
        ("PPO", {"evaluation_duration": 5}, "evaluation_duration: has no effect without evaluation_interval"),
        ("PPO", {"callbacks": f"{__name__}:OfTheOldStack"}, "on_learn_on_batch would never be called"),
        ("PPO", {"policies_to_train": ["sharde"]}, "Did you mean 'shared'"),
        ("APPO", {"lambda": 0.9}, "lambda_: has no effect"),
        ("SAC", {"replay_buffer_config": {"capcity": 9}}, "capcity: unknown key. Did you mean 'capacity'"),
        ("SAC", {"q_model_config": {"fcnet_hiddens": [8]}}, "q_model_config: has no effect.*model_config"),
        ("SAC", {"model_config": {"use_lstm": True}}, "use_lstm: has no effect"),
        ("MADDPG", {"lr": 0.001}, "lr: has no effect.*actor_lr and critic_lr"),  # RLlib's default, as it happens
        ("MADDPG", {"prioritized_replay": False, "prioritized_replay_alpha": 0.5}, "disagree"),
        ("SPOR", {"evaluation_interval": 1, "evaluation_config": {"explore": True}}, "evaluation_config.explore"),
        (
            "SPOR",
            {"evaluation_interval": 1, "evaluation_config": {"env_config": {"users": {"count": 9}}}},
            "evaluation_config: .*users.count 4, not 9",
        ),
        ("SPOR", {"policies_to_train": ["a"]}, "policies_to_train: has no effect"),
        ("SPOR", {"render_env": True}, "render_env: has no effect.*uav-marl render"),
        ("SPOR", {"torch_compile_learner": True}, "torch_compile_learner: has no effect"),
        ("SPOR", {"callbacks": f"{__name__}:OnEpisodes"}, "OnEpisodes.on_episode_end would never be called"),
        ("SPOR", {"callbacks_on_episode_end": "builtins:print"}, "on_episode_end: has no effect.*on_train_result"),
        ("SPOR", {"callbacks_on_train_result": "nothing"}, "must be code"),
        ("SPOR", {"lr": [[0, 1], [9, 0]], "sgdr_min_lr": 0.1}, "sgdr_min_lr: has no effect beside a list"),
        ("SPOR", {"rollout_fragment_length": 3, "train_batch_size": 20}, "train_batch_size: has no effect beside"),
        ("SPOR", {"learner_config_dict": {"a": 1}}, "learner_config_dict: has no effect"),
        ("SPOR", {"seed": {"grid_search": [1, 1]}}, "has a value twice"),
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused(run, given, message):
    with pytest.raises(InputError, match=message):
        building.check(trial(run, given))


@pytest.mark.parametrize("make", [SPORConfig, MADDPGConfig])
def test_our_algorithms_refuse_every_key_that_is_not_on_their_list(make):
    """However it was set: this takes the way round all setters."""
    listed = keys.COMMON | keys.event_keys(keys.ALGORITHM_EVENTS) | make.Settings.model_fields.keys()
    filled_in = {"algo_class", "in_evaluation", "observation_space", "action_space", "policies", "simple_optimizer"}
    others = {key for key in vars(AlgorithmConfig()) if key[0] != "_"} - listed - filled_in
    assert len(others) > 150
    for key in [*others, "made_up"]:
        setattr(config := make(), key, "changed")
        with pytest.raises(InputError, match=f"config.{keys.public(key)}: (has no effect|unknown key)"):
            config.validate()
    with pytest.raises(InputError, match="policies: has no effect"):
        make().multi_agent(policies={"a", "b"}).validate()


@pytest.mark.parametrize("run", ALGORITHMS)
def test_the_lists_name_only_what_rllib_has(run):
    config = ALGORITHMS[run]()[0].get_default_config()
    assert rllib_keys.accepted(config, {}) <= vars(config).keys()


def test_an_old_experiments_own_keys_are_understood(tmp_path):
    old = {"local_dir": "out", "checkpoint_freq": 5, "keep_checkpoints_num": 3, "checkpoint_at_end": True}
    given = {"run": "SPOR", "env": "coverage_v0", "checkpoint_score_attr": "min-episode_reward_mean", **old}
    given["config"] = {"num_sgd_iter": 4}
    experiment = make_experiment("one", given, {"config": {"num_epochs": 6}}, tmp_path)
    assert (experiment.storage_path, experiment.config) == (tmp_path / "out", {"num_epochs": 6})
    assert list(experiment.checkpoint_config.model_dump().values()) == [
        5, True, 3, "env_runners/episode_return_mean", "min"
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("PPOConfig().env_runners(num_env_runners=2)", {"num_env_runners": 2}),
        ("PPOConfig()", {"num_env_runners": 0}),
        ("PPOConfig().training(model={'fcnet_hiddens': [5]})", {"model_config.fcnet_hiddens": [5]}),
        ("PPOConfig().rl_module(model_config=DefaultModelConfig(use_lstm=True))", {"model_config.use_lstm": True}),
        ("SACConfig().training(store_buffer_in_checkpoints=False)", {"store_buffer_in_checkpoints": False}),
        (
            "SACConfig().training(replay_buffer_config={'capacity': 99})",
            {
                "replay_buffer_config.capacity": 99,
                "replay_buffer_config.type": "MultiAgentPrioritizedEpisodeReplayBuffer",
            },
        ),
        ("Slow.get_default_config().training(lr=3e-4)", {"lr": 3e-4}),
    ],
)
def test_a_python_file_means_what_it_says(tmp_path, code, expected):
    (tmp_path / "one.py").write_text(
        "from ray.rllib.algorithms import PPOConfig, SACConfig\n"
        "from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig\n"
        "from uav_marl.training import SPOR, SPORConfig\n"
        "class Slow(SPOR):\n    get_default_config = classmethod(lambda cls: SPORConfig(cls).training(lr=1e-9))\n"
        f"config = {code}.environment('offloading_v0')"
    )
    building.check(one := planned_trials(*read_experiments(tmp_path / "one.py", {}))[0])
    assert {path: look_up(building.algorithm_config(one), path) for path in expected} == expected


def test_every_callback_that_is_accepted_is_called(build, tmp_path):
    heard = []
    events = ["on_algorithm_init", "on_evaluate_start", "on_evaluate_end", "on_train_result", "on_checkpoint_loaded"]
    assert keys.ALGORITHM_EVENTS - set(events) == {"on_env_runners_recreated"}  # see the test of a killed runner
    methods = {
        event: lambda *_, event=event, **details: heard.append((event, details.get("evaluation_metrics")))
        for event in events
    }
    functions = {f"callbacks_{event}": method for event, method in methods.items()}
    listener = type("Listener", (RLlibCallback,), methods)
    algorithm = build("SPOR", callbacks=listener, evaluation_interval=1, evaluation_duration=2, **functions)
    result = algorithm.train()
    algorithm.load_checkpoint(algorithm.save_to_path(tmp_path))
    assert [event for event, _ in heard] == [event for event in events for _ in range(2)]
    assert heard[4][1]["env_runners"] == result["evaluation"]["env_runners"]


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({"min_sample_timesteps_per_iteration": 8}, [40, 80]),
        ({"min_sample_timesteps_per_iteration": 100}, [120, 240]),
        ({"min_train_timesteps_per_iteration": 50}, [80, 160]),
    ],
)
def test_an_iteration_has_the_steps_that_it_is_to_have(build, settings, steps, tmp_path):
    algorithm = build("SPOR", **settings)
    first = algorithm.train()
    restored = type(algorithm).from_checkpoint(algorithm.save_to_path(tmp_path))
    assert [result["num_env_steps_sampled_lifetime"] for result in (first, restored.train())] == steps


@pytest.mark.parametrize("interval", [None, 1])
def test_evaluation_under_other_settings_is_that_of_the_saved_policy(build, interval, tmp_path):
    changes = {"tasks": {"gigacycles": [1, 9]}, "interface": {"control": "velocity"}}
    evaluation = {"evaluation_duration": 3, "evaluation_config": {"env_config": changes, "explore": False}}
    algorithm = build("SPOR", evaluation_interval=interval, **evaluation)
    algorithm.train()
    expected = uav_marl.evaluate("offloading_v0", algorithm.save_to_path(tmp_path), 3, 2**61, {**SMALL, **changes})
    assert algorithm.evaluate()["env_runners"]["cost"] == pytest.approx(expected["cost"].mean())


def test_the_old_way_to_act_points_to_the_new(build):
    with pytest.raises(NotImplementedError, match="load_policy"):
        build("SPOR").compute_single_action([0.0])
