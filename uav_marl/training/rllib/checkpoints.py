"""A checkpoint's files: ``training.json``, a ``learner_N.safetensors`` for each learner, and ``policy/``."""

from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy
import torch

from uav_marl.config import files
from uav_marl.config.errors import InputError
from uav_marl.config.names import class_paths
from uav_marl.policies.folders import POLICY_FOLDER, find_checkpoint, find_policy
from uav_marl.policies.loading import shipped_policies
from uav_marl.policies.manifest import Manifest
from uav_marl.policies.trained import read_weights
from uav_marl.training.rllib import inheritance
from uav_marl.training.rllib.progress import plain, read_progress, write_progress
from uav_marl.world.rules import Rules
from uav_marl.world.task import Task

# RLlib's settings that shape an iteration or its results, and so belong to a run as the rule's own do.
_ALSO_SAVED = (
    "rollout_fragment_length", "min_sample_timesteps_per_iteration", "min_train_timesteps_per_iteration",
    "min_time_s_per_iteration", "evaluation_interval", "evaluation_duration", "evaluation_config", "workers",
    "merge_gain", "worlds_on_device",
)  # fmt: skip


def write(folder: Path, state: dict[str, Any], config: Any, result: dict[str, Any] | None) -> None:
    shards = state["learners"]
    for index, arrays in enumerate(shards):
        files.write(folder / f"learner_{index}.safetensors", safetensors.numpy.save(arrays))
    settings = {**dict(config.rule()), "model_config": config.model_config}
    settings |= {key: getattr(config, key) for key in _ALSO_SAVED}
    settings |= {"env": config.env, "env_config": config.env_config, "initial_policy": None}
    write_progress(folder, result, {**state, "learners": len(shards), "config": plain(settings)})


def read(path: Path) -> dict[str, Any]:
    folder = find_checkpoint(path)
    state = read_progress(folder)
    if "learners" not in state:
        raise InputError(f"{folder}: this checkpoint was made by one of RLlib's own algorithms")
    try:
        shards = [folder / f"learner_{index}.safetensors" for index in range(state["learners"])]
        return {**state, "learners": [safetensors.numpy.load_file(file) for file in shards]}
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{folder} is damaged: {error}") from None


def saved_config(folder: Path) -> dict[str, Any]:
    config = read_progress(folder)["config"]
    if named := class_paths(config):
        raise InputError(
            f"{folder}: its settings name {named[0]!r}, which is not imported on a file's word; give config="
        )
    inherited = inheritance.model_config(config["network"], folder / POLICY_FOLDER)
    return {**config, "model_config": {**inherited, **config["model_config"]}}


def adopt_initial_policy(config: Any, task: Task) -> dict[str, torch.Tensor] | None:
    """Lays the network of ``initial_policy`` under ``model_config``, and returns its weights if they then fit."""
    if config.initial_policy is None:
        config.module_spec(task, inference_only=True).build()  # for its errors
        return None
    shipped = shipped_policies(Rules.of(task.config).name) if task.config else {}
    folder = shipped.get(config.initial_policy) or find_policy(Path(config.initial_policy))
    config.rl_module(model_config={**inheritance.model_config(config.network, folder), **config.model_config})
    network = config.module_spec(task, inference_only=True).build().network
    weights, what = read_weights(folder, Manifest.read(folder)), f"config.initial_policy: the policy in {folder}"
    check_shapes(weights, network.state_dict(), what)
    inheritance.check_meaning(folder, network.settings, what)
    return weights


def check_fit(checkpoint: Path, arrays: dict[str, Any], module: Any) -> None:
    """Refuses a checkpoint, with its first learner's arrays, that a run with this module could not go on from."""
    what = f"the checkpoint {checkpoint}"
    check_shapes(under("module/", arrays), module.state_dict(), what)
    inheritance.check_meaning(checkpoint / POLICY_FOLDER, module.network.settings, what, "motion_gain")


def under(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}


def check_shapes(saved: dict[str, Any], needed: dict[str, Any], what: str) -> None:
    for name in [*needed, *saved]:
        shapes = [list(one[name].shape) if name in one else "missing" for one in (saved, needed)]
        if shapes[0] != shapes[1]:
            raise InputError(
                f"{what} does not fit this run's network: {name} is {shapes[0]} there and {shapes[1]} here"
            )
