"""From a trial's settings to an ``AlgorithmConfig``, for this package's algorithms and for RLlib's own."""

import logging
import tempfile
from typing import Any
from unittest import mock

import gymnasium
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.registry import ALGORITHMS as RLLIB_ALGORITHMS
from ray.tune.registry import ENV_CREATOR, _global_registry

from uav_marl.errors import InputError
from uav_marl.names import class_path, import_class, is_class_path, suggest
from uav_marl.scenarios import SCENARIOS, is_scenario
from uav_marl.training import checkpoints, rllib_algorithms
from uav_marl.training.config import ColumnarConfig, update_strictly
from uav_marl.training.environments import register_scenario
from uav_marl.training.settings import ALGORITHMS
from uav_marl.training.trials import Trial

# RLlib warns of its new API stack, and of deprecations in its own code, whenever a config or a module is made.
for _name in "ray.rllib.algorithms.algorithm_config", "ray._common.deprecation":
    logging.getLogger(_name).setLevel(logging.ERROR)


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


def algorithm_config(trial: Trial) -> Any:
    cls = algorithm_class(trial.run)
    config, settings = cls.get_default_config(), dict(trial.config)
    config.algo_class = cls
    if isinstance(config, ColumnarConfig):
        return config.update_from_dict({**settings, "env": trial.scenario() or settings["env"]})
    env = settings["env"]
    if is_scenario(env):
        settings["env"] = class_path(env) if isinstance(env, type) else env
        register_scenario(settings["env"], env)
        rllib_algorithms.share_one_policy(config)
    elif trial.scenario():
        settings["env"] = f"uav_marl:{env.removeprefix('uav_marl:')}"  # so that a runner's process registers it
    config.num_env_runners = 0  # RLlib's default of two would not fit a small machine
    update_strictly(config, settings)
    return config


def build(trial: Trial) -> Any:
    """The trial's algorithm. RLlib would make it an empty folder for logs in the user's home."""
    with tempfile.TemporaryDirectory() as logs, mock.patch("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", logs):
        return algorithm_config(trial).build_algo()


def check(trial: Trial) -> dict[str, float]:
    """Finds what would fail once the trial starts, and returns the resources that it needs."""
    env = trial.config["env"]
    if isinstance(env, str) and not (
        trial.scenario() or ":" in env or env in gymnasium.registry or _global_registry.contains(ENV_CREATOR, env)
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
    if isinstance(config, ColumnarConfig):
        task = config.probe()[0]
        checkpoints.initial_weights(config, task)
        if trial.restore:
            checkpoints.check_fit(trial.restore, config, task)
    return needs
