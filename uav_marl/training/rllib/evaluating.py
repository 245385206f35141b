"""Evaluation during training: the most likely actions, on episodes that are the same in every run."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from uav_marl.config.errors import InputError
from uav_marl.networks.base import Acting, Network
from uav_marl.physics.arrays import FloatArray
from uav_marl.policies.loading import load_policy
from uav_marl.policies.trained import save_policy
from uav_marl.training.environments import opened_batch, task_of
from uav_marl.training.rllib.runner import Episodes
from uav_marl.training.rules import seeds
from uav_marl.training.rules.rollout import Rows
from uav_marl.world.settings import MAX_LINKS
from uav_marl.world.task import Task

MOST_WORLDS = 128


def _acting(network: Network, task: Task) -> Callable[[FloatArray], FloatArray]:
    """Under other settings than its own, the network acts just as its saved policy would."""
    if task == network.task:
        return Acting(network).act
    if task.config is None:
        raise InputError("config.evaluation_config: the environment must have the agents and spaces of training's")
    with tempfile.TemporaryDirectory() as folder:
        save_policy(network, Path(folder), {})
        try:
            return load_policy(folder, task.config, type(network)).act
        except InputError as error:
            raise InputError(f"config.evaluation_config: {str(error).replace(f' in {folder}', '')}") from None


def check(config: Any, task: Task) -> None:
    """Refuses evaluation settings under which this run's policy could not act."""
    if config.evaluation_config:
        env, env_config = config.evaluation_environment()
        with opened_batch(env, env_config, 1) as batch:
            _acting(config.module_spec(task, inference_only=True).build().network, task_of(batch))


def play(config: Any, network: Network) -> Iterator[Rows]:
    """The episodes' returns, lengths and means, a batch at a time."""
    env, env_config = config.evaluation_environment()
    all_seeds = range(seeds.EVALUATION_SEED, seeds.EVALUATION_SEED + config.evaluation_duration)
    worlds = min(MOST_WORLDS, MAX_LINKS // network.task.config.links if network.task.config else MOST_WORLDS)
    for start in range(0, len(all_seeds), worlds):
        share = list(all_seeds[start : start + worlds])
        with opened_batch(env, env_config, len(share)) as batch:
            act, episodes = _acting(network, task_of(batch)), Episodes(batch, share, own_rewards=True)
            while not episodes.over:
                episodes.step(act(episodes.observations))
        yield episodes.summary()
