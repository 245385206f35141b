"""An ``EnvRunner`` that steps a whole batch, and keeps its data in columns."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from gymnasium.spaces import Box
from ray.rllib.core import COMPONENT_RL_MODULE, DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SINGLE_SPACES, INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.utils.checkpoints import Checkpointable
from torch import Tensor

from uav_marl.envs.parallel_batch import ParallelBatch
from uav_marl.physics.arrays import BoolArray, FloatArray, namespace
from uav_marl.training.cluster import signals
from uav_marl.training.environments import Batch, make_batch, task_of
from uav_marl.training.rules import seeds
from uav_marl.training.rules.matmul import fast_matmul
from uav_marl.training.rules.rollout import Rollout, Rows, Sample
from uav_marl.world.episode_means import EpisodeMeans


class Episodes:
    """One episode under way in each world of a batch. With ``own_rewards``, a step tells of each agent by itself."""

    def __init__(self, batch: Batch, episode_seeds: list[int], own_rewards: bool) -> None:
        self._batch, self._own_rewards = batch, own_rewards
        self._means = EpisodeMeans(batch.counted_if, gaps=isinstance(batch, ParallelBatch))
        self.observations = batch.reset(episode_seeds)
        self.live, self.over = self._filled((batch.worlds,), True), False
        self.memory: FloatArray | None = None

    def _filled(self, shape: tuple[int, ...], value: bool) -> BoolArray:
        return namespace(self.observations).full(shape, value, device=self.observations.device)

    def step(self, actions: FloatArray) -> tuple[FloatArray, BoolArray, BoolArray]:
        """The rewards, which of them count, and which are the last that there can be."""
        batch, live = self._batch, self.live
        self.observations, rewards, self.over, metrics = step = batch.step(actions)
        if not isinstance(batch, ParallelBatch):  # a simulator's worlds all end together, and by truncation
            self._means.add(step.team_rewards, metrics)
            return rewards, self._filled(rewards.shape, True), self._filled(rewards.shape, False)
        self._means.add(step.team_rewards, metrics, live)
        self.live = batch.live
        if self._own_rewards:
            return batch.earned, batch.acted, batch.left
        batch.check_one_reward()
        return rewards, live, batch.terminated

    def summary(self) -> Rows:
        sums, slots = self._means.totals("reward")
        return {"episode_return": sums, "episode_len": slots, **self._means.means()}


@contextlib.contextmanager
def _evaluating(module: Any) -> Iterator[None]:
    """A learner's module plays with no dropout, as a runner's does."""
    if training := module.training:
        module.eval()
    try:
        yield
    finally:
        if training:
            module.train()


class ColumnarRunner(EnvRunner, Checkpointable):
    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self.module: Any = None
        self._episodes: Episodes | None = None
        self._device: torch.device | None = None

    def _build(self) -> None:
        """Deferred, since Ray answers an error in an actor's constructor by starting the actor again."""
        if self.module is None:
            signals.unblock_for_children()
            config = self.config
            self.env = make_batch(
                config.env, config.env_config, config.worker_rule().num_envs_per_env_runner, self.worker_index or 0
            )
            self.module = self.config.module_spec(task_of(self.env), inference_only=True).build()
            self._actor = self.module.eval()

    def move_to(self, module: Any, device: torch.device) -> None:
        """From now on the worlds are tensors on a learner's device, and its own ``module`` plays them."""
        self.env = make_batch(self.config.env, self.config.env_config, self.env.worlds, device=device)
        self._actor, self._device = module, device

    @torch.inference_mode()
    @fast_matmul()
    def sample(
        self, *, iteration: int = 0, first: bool = True, slots: int | None = None, worker: int = 0, **kwargs: Any
    ) -> Sample:
        """Plays on for ``slots`` (None: to the end), or until the episodes end. Shorter episodes are played in a row.

        The ``first`` call of an iteration starts new episodes, fixed by the seed, ``iteration``, and this runner or the
        ``worker`` that it plays for.
        """
        self._build()
        sample = Sample([], [], playing=False)
        runner, sharing = self.worker_index or worker, getattr(self.config, "worlds_per_seed", 1)
        if first:
            self._generator = seeds.exploration_generator(self.config.seed, runner, iteration, self._device)
        elif self._episodes is None:
            return sample  # this runner was restarted, and joins again in the next iteration
        while True:
            if first:
                key = self.config.seed, runner, iteration, len(sample.episodes)
                distinct = seeds.episode_seeds(*key, self.env.worlds // sharing)
                repeated = [seed for seed in distinct for _ in range(sharing)]
                self._episodes = Episodes(self.env, repeated, self.module.network.own_values)
            assert self._episodes is not None
            with _evaluating(self._actor):
                sample.rollouts.append(self._play(self._episodes, slots))
            sample.playing = not self._episodes.over
            if self._episodes.over:
                sample.episodes.append(self._episodes.summary())
                self._episodes = None
            if sample.playing or not first or sum(len(rollout.live) for rollout in sample.rollouts) >= (slots or 0):
                return sample

    def _play(self, episodes: Episodes, slots: int | None) -> Rollout:
        network, xp = self._actor.network, namespace(episodes.observations)
        like_worlds: Callable[[Tensor], Any] = Tensor.numpy if self._device is None else Tensor.detach
        recorded: list[Rows] = []
        live: list[BoolArray] = []
        steps = []
        while True:
            seen = {"inputs": network.encode(episodes.observations)}
            if network.sees_state:
                seen["state"] = network.encode_state(self.env.full_state())
            if network.memory_size:
                blank = episodes.memory is None
                seen["memory"] = like_worlds(network.blank_memory(episodes.observations)) if blank else episodes.memory
            tensors = {name: torch.as_tensor(values, device=self._device) for name, values in seen.items()}
            outputs = {name: like_worlds(one) for name, one in self._actor.explore(tensors, self._generator).items()}
            next_memory = outputs.pop("next_memory", None)
            recorded.append(seen | outputs)
            if episodes.over or len(live) == slots:
                break
            live.append(episodes.live)
            episodes.memory = next_memory
            steps.append(episodes.step(network.decode(seen["inputs"], outputs["choice"])))
        columns = {name: xp.stack([slot[name] for slot in recorded]) for name in recorded[0]}
        rewards, acted, terminated = map(xp.stack, zip(*steps, strict=True))
        return Rollout(columns, rewards, xp.stack(live), terminated, acted if network.own_values else None)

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
