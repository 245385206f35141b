"""Any PettingZoo ``ParallelEnv``, many at a time, behind the batch's interface."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from uav_marl.envs.view import View
from uav_marl.errors import InputError
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.simulator import Step
from uav_marl.world.task import Task


class ParallelBatch:
    """Spaces must be boxes; they are flattened, and padded to the largest. The team's reward is the agents' mean.

    Actions in [−1, 1] are stretched to the bounds of the box. A world whose episode is over waits, with ``live`` false,
    for the others; the step in which the last one ends is ``truncated``.
    """

    def __init__(self, make_env: Callable[[], Any], worlds: int) -> None:
        self.worlds = worlds
        self.envs = [make_env() for _ in range(worlds)]
        env = self.envs[0]
        if not hasattr(env, "possible_agents") or hasattr(env, "agent_iter"):
            raise InputError(f"env: expected a scenario or a PettingZoo ParallelEnv, not {type(env).__name__}")
        self._index = {agent: index for index, agent in enumerate(env.possible_agents)}
        self._action_boxes = {agent: env.action_space(agent) for agent in self._index}
        observation_boxes = [env.observation_space(agent) for agent in self._index]
        for space in *observation_boxes, *self._action_boxes.values():
            if not isinstance(space, Box):
                raise InputError(f"env: these algorithms need Box spaces, not {space}")
        sizes = (max(box.low.size for box in boxes) for boxes in (observation_boxes, self._action_boxes.values()))
        self.task = Task(len(self._index), *sizes)
        self.counted_if: Mapping[str, str] = {}
        inner = env.unwrapped
        if isinstance(inner, View):
            self.counted_if = inner.simulator.counted_if
            bare: Any = inner
            if env.possible_agents == bare.possible_agents and all(
                (box, self._action_boxes[agent]) == (bare.observation_space(agent), bare.action_space(agent))
                for agent, box in zip(self._index, observation_boxes, strict=True)
            ):
                self.task = Task.of(inner.simulator)

    def reset(self, seed: Sequence[int]) -> FloatArray:
        self.live = np.ones(self.worlds, bool)
        self.terminated = np.zeros(self.worlds, bool)
        observations = self._blank_observations()
        for env, row, world_seed in zip(self.envs, observations, seed, strict=True):
            self._fill(row, env.reset(seed=int(world_seed))[0])
        return observations

    def step(self, actions: FloatArray) -> Step:
        """Afterwards ``live`` marks the worlds that go on, and ``terminated`` those that ended with no future."""
        observations, rewards = self._blank_observations(), np.zeros(self.worlds, np.float32)
        metrics: dict[str, FloatArray] = {}
        self.live, self.terminated = self.live.copy(), np.zeros(self.worlds, bool)
        for world in np.flatnonzero(self.live):
            env = self.envs[world]
            commands = {agent: self._stretched(agent, actions[world, self._index[agent]]) for agent in env.agents}
            seen, earned, terminations, truncations, infos = env.step(commands)
            self._fill(observations[world], seen)
            rewards[world] = sum(earned.values()) / max(1, len(earned))
            self.live[world] = any(not (terminations.get(agent) or truncations.get(agent)) for agent in env.agents)
            self.terminated[world] = not self.live[world] and all(terminations.values())
            for name, value in next(iter(infos.values()), {}).items():
                if isinstance(value, Real):
                    metrics.setdefault(name, np.zeros(self.worlds, np.float32))[world] = value
        return Step(observations, rewards, not self.live.any(), metrics)

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _blank_observations(self) -> FloatArray:
        return np.zeros((self.worlds, self.task.agents, self.task.observation_size), np.float32)

    def _fill(self, rows: FloatArray, by_agent: Mapping[str, Any]) -> None:
        for agent in by_agent.keys() & self._index.keys():
            values = np.ravel(by_agent[agent])
            rows[self._index[agent], : values.size] = values

    def _stretched(self, agent: str, entries: FloatArray) -> FloatArray:
        box = self._action_boxes[agent]
        action = entries[: box.low.size].reshape(box.shape)
        if box.is_bounded():
            action = (box.high + box.low) / 2 + (box.high - box.low) / 2 * action
        return action.clip(box.low, box.high).astype(box.dtype)
