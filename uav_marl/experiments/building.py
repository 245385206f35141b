"""From a trial's settings to an ``AlgorithmConfig``, for this package's algorithms and for RLlib's own."""

import math
from typing import Any

import gymnasium
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.registry import ALGORITHMS as RLLIB_ALGORITHMS
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

from uav_marl.config.errors import InputError
from uav_marl.config.names import class_path, import_class, is_class_path, suggest
from uav_marl.envs.parallel_batch import ParallelBatch
from uav_marl.experiments import sharing
from uav_marl.experiments.trials import Trial
from uav_marl.policies.folders import POLICY_FOLDER
from uav_marl.scenarios import SCENARIOS, is_scenario
from uav_marl.training import patches
from uav_marl.training.environments import opened_batch, register_scenario
from uav_marl.training.rllib import checkpoints, evaluating, inheritance, keys, on_device, rllib_algorithms, rllib_keys
from uav_marl.training.rllib.config import ColumnarConfig
from uav_marl.training.rllib.progress import read_progress
from uav_marl.training.rules import seeds
from uav_marl.training.rules.settings import ALGORITHMS, SPORSettings

patches.quieten_configs()


def algorithm_class(run: Any) -> type[Algorithm]:
    if isinstance(run, type) and issubclass(run, Algorithm):
        return run
    if is_class_path(run):
        return import_class(run, Algorithm)
    if isinstance(run, str) and run in ALGORITHMS:
        return import_class(ALGORITHMS[run][0])
    if isinstance(run, str) and run in RLLIB_ALGORITHMS:
        return RLLIB_ALGORITHMS[run]()[0]
    raise InputError(f"run: unknown algorithm {run!r}. {suggest(run, [*ALGORITHMS, *RLLIB_ALGORITHMS])}")


def _with_inherited(trial: Trial, config: ColumnarConfig, given: dict[str, Any]) -> dict[str, Any]:
    checkpoint, old = trial.checkpoint(), trial.of_first_release()
    settings = inheritance.first_defaults(config.Settings, checkpoint) if old else {}
    settings |= {**given, "env": trial.scenario() or given["env"]}
    policy = checkpoint / POLICY_FOLDER if checkpoint and "learners" in read_progress(checkpoint) else None
    if (policy or old) and isinstance(model := given.get("_model_config", config.model_config), dict):
        settings["_model_config"] = {**inheritance.model_config(given.get("network", config.network), policy), **model}
    if checkpoint != trial.restore:
        settings["initial_policy"] = None  # it is long overwritten, and a built-in one may be another by now
    return settings


def algorithm_config(trial: Trial) -> Any:
    cls = algorithm_class(trial.run)
    config, settings = cls.get_default_config(), keys.by_attribute(trial.config)
    config.algo_class = cls
    if isinstance(config, ColumnarConfig):
        return sharing.with_workers(trial, config.update_from_dict(_with_inherited(trial, config, settings)))
    rllib_keys.check(config, settings)
    env = settings["env"]
    if is_scenario(env):
        settings["env"] = class_path(env) if isinstance(env, type) else env
        register_scenario(settings["env"], env)
    elif trial.scenario():
        settings["env"] = f"uav_marl:{env.removeprefix('uav_marl:')}"  # so that a runner's process registers it
    config.num_env_runners = 0  # RLlib's default of two would not fit a small machine
    if hasattr(config, "store_buffer_in_checkpoints"):
        config.store_buffer_in_checkpoints = True
        config.min_time_s_per_iteration = None  # by the clock, where a run stops would differ from run to run
    if "train_batch_size" in settings:
        config.train_batch_size_per_learner = None  # SAC has a default for it, which would win
    if isinstance(model := settings.get("_model_config"), dict) and model.get("use_lstm"):
        settings["_model_config"] = {
            "max_seq_len": DefaultModelConfig.max_seq_len,
            **model,
        }  # RLlib forgets its default
    config.update_from_dict({key: value for key, value in settings.items() if key in vars(config)})
    config.multi_agent(**{key: settings[key] for key in ("policies", "count_steps_by") if key in settings})
    if is_scenario(env):
        rllib_algorithms.share_one_policy(config, settings)
    return config


def build(trial: Trial) -> Any:
    config = algorithm_config(trial)
    if config.seed is None:
        config.seed = trial.recorded_seed()
    if config.seed is None:
        config.seed = seeds.fresh_seed()
    if not isinstance(config, ColumnarConfig):
        iteration = int(trial.result().get("training_iteration", 0))
        rllib_algorithms.seed_everything(config, bool(trial.scenario()), iteration)
    with patches.without_log_folder():
        return config.build_algo()


def _check_overridden(trial: Trial, config: Any) -> None:
    """Refuses a setting that is there in vain, because of another. From Python, a later call might still use it."""
    given = {key for key, value in trial.config.items() if value is not None}
    idle: dict[str, str] = {}
    if not config.evaluation_interval:
        # Old files often say not to explore in an evaluation that they do not run. Nothing is lost by that.
        harmless = {"evaluation_config": {"explore": False}, "evaluation_num_env_runners": 0, "evaluation_interval": 0}
        named = {key for key in given if key.startswith(("evaluation_", "custom_eval")) and key not in harmless}
        named |= {key for key in given & harmless.keys() if trial.config[key] != harmless[key]}
        idle |= dict.fromkeys(named, "without evaluation_interval")
    if isinstance(config, ColumnarConfig) and isinstance(rule := config.rule(), SPORSettings):
        restarts = {key for key in given if key.startswith("sgdr_")}
        if isinstance(rule.lr, tuple) or not rule.sgdr_period_steps:
            idle |= dict.fromkeys(restarts, "beside a list of rates in lr, or a null sgdr_period_steps")
        worlds = rule.num_envs_per_env_runner * max(1, rule.num_env_runners)
        if config.rollout_fragment_length not in ("auto", math.ceil(rule.train_batch_size / worlds)):
            sizes = given & {"train_batch_size", "train_batch_size_per_learner"}
            idle |= dict.fromkeys(sizes, "beside rollout_fragment_length, which sets the batch's size too")
    for key in sorted(idle):
        raise InputError(f"config.{key}: has no effect {idle[key]}")


def check(trial: Trial) -> dict[str, float]:
    """Finds what would fail once the trial starts, and returns the resources that it needs."""
    env = trial.config["env"]
    if isinstance(env, str) and not (
        trial.scenario() or ":" in env or env in gymnasium.registry or patches.registered_env(env)
    ):
        raise InputError(f"env: unknown scenario {env!r}. {suggest(env, [*SCENARIOS, 'package.module:Class'])}")
    try:
        config = algorithm_config(trial)
        config.validate()
        needs = config.algo_class.default_resource_request(config.to_dict()).required_resources
    except InputError:
        raise
    except (ValueError, TypeError) as error:  # RLlib's own checks
        raise InputError(f"config: {str(error).splitlines()[0]}") from None
    _check_overridden(trial, config)
    if not isinstance(config, ColumnarConfig):
        if is_class_path(env) and not trial.scenario():
            raise InputError(
                f"env: RLlib's own algorithms take a scenario or a registered name, not {env!r}; use MAPPO"
            )
    else:
        task = config.probe()[0]
        checkpoints.adopt_initial_policy(config, task)
        with opened_batch(config.env, config.env_config, 1 if trial.scenario() else 2) as batch:
            if isinstance(batch, ParallelBatch):
                batch.try_out(one_reward=not config.module_spec(task, inference_only=True).build().network.own_values)
        evaluating.check(config, task)
        on_device.check(config, task)
        if trial.restore:
            arrays = checkpoints.read(trial.restore)["learners"][0]
            checkpoints.check_fit(trial.restore, arrays, config.module_spec(task).build())
    return needs
