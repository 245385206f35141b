"""Every patch of Ray or torch that training needs, and every use of their private names, each with its reason.

`tests/training/test_patches.py` fails when one of them no longer holds. RLlib is imported only where it is needed, as
starting Ray should not wait for it.
"""

import contextlib
import functools
import importlib
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any
from unittest import mock

import ray
from ray._common.utils import get_default_system_temp_dir as temp_folder
from ray._private import ray_constants
from ray._private.node import Node
from ray._private.utils import get_num_cpus as machine_cpus

__all__ = ["machine_cpus", "temp_folder"]  # what Ray would take, before it has started

INHERITED = {
    "ray.rllib.algorithms.algorithm:Algorithm": [
        "_iteration",  # a restored run counts on
        "_last_result",  # goes into a checkpoint
        "_create_local_replay_buffer_if_necessary",  # overridden, as the learners keep the buffer
    ],
    "ray.rllib.algorithms.algorithm_config:AlgorithmConfig": [
        "_dont_auto_sync_env_runner_states",  # weights travel with each request for a sample
        "_train_batch_size_per_learner",  # its property cannot tell whether it was set
    ],
    "ray.rllib.core.learner.learner:Learner": ["_learner_index"],  # seeds a learner, and picks its share of the buffer
    "ray.rllib.utils.checkpoints:Checkpointable": ["_check_component"],
}
"""The private members of Ray's classes that this package's subclasses use through ``self``."""


# Starting Ray


def without_api_server() -> contextlib.AbstractContextManager[Any]:
    """Even when switched off, the dashboard's process runs, to ask cloud metadata addresses where it is."""
    return mock.patch.object(Node, "start_api_server")


def reread_authentication() -> None:
    """Ray read the environment when it was imported."""
    ray._raylet.Config.initialize("")
    ray._raylet.AuthenticationTokenLoader.instance().reset_cache()


def stay_on_loopback() -> None:
    """Ray has no option for it, but does so on systems where it offers no clusters."""
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"  # for the processes that Ray starts
    ray_constants.ENABLE_RAY_CLUSTER = False


def joining_once() -> contextlib.AbstractContextManager[Any]:
    """A head that answers, but refuses the token, would be tried for minutes."""
    return mock.patch.object(ray_constants, "NUM_REDIS_GET_RETRIES", 1)


def autoscaled_resources() -> dict[str, float]:
    """The most that the cluster could grow to."""
    return ray._private.state.state.get_max_resources_from_cluster_config() or {}


def start_tune_with(start: Callable[..., None]) -> None:
    """A Tuner that finds no Ray would start an unguarded one."""
    vars(importlib.import_module("ray.tune.tune"))["_ray_auto_init"] = start


def learners_meet_on_loopback() -> None:
    """They meet in a file. torch's own meeting point would listen on every interface, and ask DNS for its name.

    gloo would listen on the host name's address.
    """
    from torch.distributed import FileStore

    def store_in_a_file(port: int, world_size: int, timeout: timedelta, **kwargs: Any) -> FileStore:
        folder = ray._private.worker.global_worker.node.get_session_dir_path()
        store = FileStore(f"{folder}/learners_{ray.get_runtime_context().get_placement_group_id()}_{port}", world_size)
        store.set_timeout(timeout)
        return store

    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    vars(importlib.import_module("torch.distributed.rendezvous"))["TCPStore"] = store_in_a_file


# Building an algorithm


def quieten_configs() -> None:
    """RLlib warns of its new API stack, and of deprecations in its own code, whenever a config or a module is made."""
    for name in "ray.rllib.algorithms.algorithm_config", "ray._common.deprecation":
        logging.getLogger(name).setLevel(logging.ERROR)


@contextlib.contextmanager
def without_log_folder() -> Iterator[None]:
    """An algorithm would make itself an empty folder for logs in the user's home."""
    with tempfile.TemporaryDirectory() as logs, mock.patch("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", logs):
        yield


@contextlib.contextmanager
def noting_what_configs_set() -> Iterator[set[str]]:
    """A config does not tell a default from the same value set on purpose."""
    from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

    names, set_attribute = set(), AlgorithmConfig.__setattr__

    def note(config: AlgorithmConfig, name: str, value: Any) -> None:
        if sys._getframe(1).f_code.co_name != "__init__":
            names.add(name)
        set_attribute(config, name, value)

    with mock.patch.object(AlgorithmConfig, "__setattr__", note):
        yield names


def attribute_of_key(key: str) -> str:
    """RLlib's own renaming of a setting's key, such as ``lambda`` to ``lambda_``."""
    from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

    return AlgorithmConfig._translate_special_keys(key, False)


def was_given(config: Any, setting: str) -> bool:
    """For a module's spec or a connector, where RLlib's public name gives its default instead."""
    return getattr(config, f"_{setting}") is not None


def registered_env(name: str) -> Callable[[Any], Any] | None:
    """What ``register_env`` was given. Tune has no way to look it up."""
    from ray.tune.registry import ENV_CREATOR, _global_registry

    return _global_registry.get(ENV_CREATOR, name) if _global_registry.contains(ENV_CREATOR, name) else None


def own_resources(config: Any) -> dict[str, float]:
    """Of an algorithm's main process. The public way validates a copy of the whole config first."""
    from ray.rllib.algorithms.utils import _get_main_process_bundle

    return _get_main_process_bundle(config)


# RLlib's own algorithms


@functools.cache
def keep_agents_in_order() -> None:
    """RLlib fills its batches in the order of these sets, and a set of strings has another order in every process."""
    from ray.rllib.env.multi_agent_episode import MultiAgentEpisode

    def in_order(agents_of: Callable[[Any], set[Any]]) -> Callable[[Any], Any]:
        return lambda episode: dict.fromkeys(sorted(agents_of(episode), key=repr)).keys()

    MultiAgentEpisode.agent_ids = property(in_order(MultiAgentEpisode.agent_ids.fget))
    MultiAgentEpisode.get_agents_that_stepped = in_order(MultiAgentEpisode.get_agents_that_stepped)


def seed_runner(env_runner: Any, seed: int) -> None:
    """A runner takes its first episode's seed from the config's, and has no setting of its own for it."""
    env_runner._seed = seed


def reset_learning_rates(learner: Any, env_steps: float) -> None:
    """To those of the learner's config: restoring has replaced them by the checkpoint's."""
    for optimizer, schedule in learner._optimizer_lr_schedules.items():
        learner._set_optimizer_lr(optimizer, schedule.update(env_steps))
