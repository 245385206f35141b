"""An ``EnvRunner`` that steps a whole batch, and keeps its data in columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from ray.rllib.core import COMPONENT_RL_MODULE, DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SINGLE_SPACES, INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.utils.checkpoints import Checkpointable

from uav_marl.envs.parallel_batch import ParallelBatch
from uav_marl.physics.arrays import BoolArray, FloatArray
from uav_marl.training.cluster import signals
from uav_marl.training.environments import Batch, make_batch, task_of
from uav_marl.training.rules import seeds
from uav_marl.training.rules.matmul import fast_matmul
from uav_marl.training.rules.rollout import Rollout, Rows, Sample
from uav_marl.world.episode_means import EpisodeMeans


class Episodes:
    """One episode under way in each world of a batch."""

    def __init__(self, batch: Batch, episode_seeds: list[int]) -> None:
        self._batch = batch
        self._means = EpisodeMeans(batch.counted_if, gaps=isinstance(batch, ParallelBatch))
        self.observations = batch.reset(episode_seeds)
        self.live, self.over = np.ones(batch.worlds, bool), False
        self.terminated: BoolArray = ~self.live

    def step(self, actions: FloatArray) -> FloatArray:
        self.observations, rewards, self.over, metrics = self._batch.step(actions)
        self._means.add(rewards, metrics, self.live)
        if isinstance(self._batch, ParallelBatch):  # a simulator's worlds all end together, and by truncation
            self.live, self.terminated = self._batch.live, self._batch.terminated
        return rewards

    def summary(self) -> Rows:
        sums, slots = self._means.sums["reward"], self._means.slots["reward"]
        return {"episode_return": sums, "episode_len": slots, **self._means.means()}


class ColumnarRunner(EnvRunner, Checkpointable):
    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self.module: Any = None
        self._episodes: Episodes | None = None

    def _build(self) -> None:
        """Deferred, since Ray answers an error in an actor's constructor by starting the actor again."""
        if self.module is None:
            signals.unblock_for_children()
            config = self.config
            self.env = make_batch(config.env, config.env_config, config.num_envs_per_env_runner, self.worker_index or 0)
            self.module = self.config.module_spec(task_of(self.env), inference_only=True).build()
            self.module.eval()

    @torch.inference_mode()
    @fast_matmul()
    def sample(self, *, iteration: int = 0, first: bool = True, slots: int | None = None, **kwargs: Any) -> Sample:
        """Plays on for ``slots`` (None: to the end), or until the episodes end. Shorter episodes are played in a row.

        The ``first`` call of an iteration starts new episodes, fixed by the seed, this runner and ``iteration``.
        """
        self._build()
        sample = Sample([], [], playing=False)
        runner, sharing = self.worker_index or 0, getattr(self.config, "worlds_per_seed", 1)
        if first:
            self._generator = seeds.exploration_generator(self.config.seed, runner, iteration)
        elif self._episodes is None:
            return sample  # this runner was restarted, and joins again in the next iteration
        while True:
            if first:
                key = self.config.seed, runner, iteration, len(sample.episodes)
                distinct = seeds.episode_seeds(*key, self.env.worlds // sharing)
                self._episodes = Episodes(self.env, [seed for seed in distinct for _ in range(sharing)])
            assert self._episodes is not None
            sample.rollouts.append(self._play(self._episodes, slots))
            sample.playing = not self._episodes.over
            if self._episodes.over:
                sample.episodes.append(self._episodes.summary())
                self._episodes = None
            if sample.playing or not first or sum(len(rollout.live) for rollout in sample.rollouts) >= (slots or 0):
                return sample

    def _play(self, episodes: Episodes, slots: int | None) -> Rollout:
        network = self.module.network
        recorded: list[Rows] = []
        live: list[BoolArray] = []
        rewards, terminated = [], []
        while True:
            inputs = network.encode(episodes.observations)
            outputs = self.module.explore(torch.from_numpy(inputs), self._generator)
            recorded.append({"inputs": inputs, **{name: values.numpy() for name, values in outputs.items()}})
            if episodes.over or len(live) == slots:
                break
            live.append(episodes.live)
            rewards.append(episodes.step(network.decode(inputs, recorded[-1]["choice"])))
            terminated.append(episodes.terminated)
        columns = {name: np.array([slot[name] for slot in recorded]) for name in recorded[0]}
        return Rollout(columns, np.array(rewards), np.array(live), np.array(terminated))

    def attempt(self, weights: dict[str, Any], **options: Any) -> Sample | Exception:
        """`sample` with these weights. An error is returned: raised, it would pass for a fault that a restart mends."""
        try:
            self._build()
            self.set_state(weights)
            return self.sample(**options)
        except Exception as error:
            return error

    def apply(self, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """RLlib's own sleeps for a minute after an error, and then ends the process."""
        return func(self, *args, **kwargs)

    def get_spaces(self) -> dict[str, tuple[Box, Box]]:
        spaces = self.config.observation_space, self.config.action_space
        return dict.fromkeys([INPUT_ENV_SPACES, INPUT_ENV_SINGLE_SPACES, DEFAULT_MODULE_ID], spaces)

    def get_metrics(self) -> dict[str, Any]:
        """Nothing: a sample carries its own figures, so none is lost or counted twice when a runner dies."""
        return {}

    def get_state(self, components: Any = None, *, not_components: Any = None, **kwargs: Any) -> dict[str, Any]:
        if self.module is None or not self._check_component(COMPONENT_RL_MODULE, components, not_components):
            return {}
        return {COMPONENT_RL_MODULE: {DEFAULT_MODULE_ID: self.module.get_state()}}

    def set_state(self, state: dict[str, Any]) -> None:
        if not self.worker_index:
            self._build()
        if self.module is not None and COMPONENT_RL_MODULE in state:
            self.module.set_state(state[COMPONENT_RL_MODULE][DEFAULT_MODULE_ID])

    def get_ctor_args_and_kwargs(self) -> tuple[tuple[()], dict[str, Any]]:
        return (), {"config": self.config}

    def assert_healthy(self) -> None:
        """A runner that answers is healthy: what can go wrong in it comes back from `attempt`."""

    def stop(self) -> None:
        if isinstance(self.env, ParallelBatch):
            self.env.close()
