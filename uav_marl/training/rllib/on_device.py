"""Refusing, under ``worlds_on_device``, what runs on NumPy alone."""

from typing import Any

import torch

from uav_marl.config.errors import InputError
from uav_marl.config.names import class_path
from uav_marl.scenarios import new_batch
from uav_marl.world.on_torch import WithoutNumPy
from uav_marl.world.task import Task


@torch.no_grad()
def check(config: Any, task: Task) -> None:
    """It is tried on the CPU's tensors, so that a machine with no GPU can tell."""
    if not config.worlds_on_device:
        return
    if task.config is None:
        raise InputError("config.worlds_on_device: needs a scenario or a variant; other environments are NumPy's")
    try:
        batch = new_batch(config.env, 1, config.env_config, "cpu")
    except InputError as error:
        raise InputError(f"config.worlds_on_device: {str(error).removeprefix('device: ')}") from None
    with torch.random.fork_rng(devices=[]):
        network = config.module_spec(task, inference_only=True).build().network
    observations = batch.reset(0)
    network.act(observations.numpy())  # type: ignore[attr-defined]  # what fails on NumPy too is no matter of torch's
    try:
        with WithoutNumPy():
            network.decide(observations, network.blank_memory(observations))
            if network.sees_state:
                network.encode_state(batch.full_state())
    except Exception as error:
        raise InputError(
            f"config.worlds_on_device: the encode or decode of {class_path(type(network))} runs on NumPy, but not on "
            f"torch ({error}). Write it with the functions of uav_marl.physics.arrays.namespace(array)"
        ) from error
