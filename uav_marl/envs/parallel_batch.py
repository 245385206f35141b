"""Any PettingZoo ``ParallelEnv``, many at a time, behind the batch's interface."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, flatdim

from uav_marl.config.errors import InputError
from uav_marl.envs.view import View
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.simulator import Step
from uav_marl.world.task import Task

MAX_SLOTS = 100_000
MAX_ACTION = 1e9  # a bound beyond this stands for none
_OWN_FIGURES = ("reward", "episode_return", "episode_len")  # which an info of the same name must not replace


class ShortSeed(int):
    """A seed below 2³¹, as many generators need. A scenario inside a wrapper takes the ``whole`` one from it."""

    whole: int

    @classmethod
    def of(cls, whole: int) -> "ShortSeed":
        short = cls((whole >> 32) ^ (whole % 2**28))  # training's, evaluation's and small seeds stay apart
        short.whole = whole
        return short


def _check_spaces(env: Any) -> None:
    if not hasattr(env, "possible_agents") or hasattr(env, "agent_iter") or not callable(env.action_space):
        raise InputError(f"env: expected a scenario or a PettingZoo ParallelEnv, not {type(env).__name__}")
    first = env.action_space(env.possible_agents[0])
    for agent in env.possible_agents:
        seen, played = env.observation_space(agent), env.action_space(agent)
        if not isinstance(seen, Box) or not isinstance(played, Box | Discrete):
            raise InputError(f"env: observations must be a Box, and actions a Box or Discrete; not {seen} and {played}")
        if getattr(played, "n", None) != getattr(first, "n", None):
            raise InputError(f"env: discrete actions must be as many for every agent, not {first} and {played}")
        if isinstance(played, Box) and not np.abs([played.low, played.high], dtype=float).max() <= MAX_ACTION:
            raise InputError(f"env: the actions of {agent} are unbounded, {played}; give its Box a finite low and high")


def _figures(infos: Mapping[str, Mapping[str, Any]]) -> dict[str, float]:
    """Each number in the infos, as its mean over the agents that have it."""
    found = defaultdict(list)
    for info in infos.values():
        for name, value in info.items() if isinstance(info, Mapping) else ():
            if isinstance(value, Real):
                found[f"info_{name}" if name in _OWN_FIGURES else name].append(float(value))
    return {name: sum(values) / len(values) for name, values in found.items()}


class ParallelBatch:
    """Boxes are flattened, and padded to the largest. A step's ``rewards`` are the means over the agents that acted.

    Actions in [−1, 1] are stretched to the bounds of the box. A world whose episode is over waits, with ``live`` false,
    for the others; the step in which the last one ends is ``truncated``. A metric is NaN in a world that left it out.
    """

    def __init__(self, make_env: Callable[[], Any], worlds: int) -> None:
        self.worlds = worlds
        self.envs = [make_env() for _ in range(worlds)]
        _check_spaces(env := self.envs[0])
        if len({id(getattr(one, "unwrapped", one)) for one in self.envs}) < worlds:
            raise InputError("env: its creator must make a new environment on each call, as several are played at once")
        self._index = {agent: index for index, agent in enumerate(env.possible_agents)}
        self._action_spaces = {agent: env.action_space(agent) for agent in self._index}
        observation_boxes = [env.observation_space(agent) for agent in self._index]
        state_box = getattr(env, "state_space", None)
        self.task = Task(
            len(self._index),
            max(box.low.size for box in observation_boxes),
            max(map(flatdim, self._action_spaces.values())),
            discrete=isinstance(env.action_space(env.possible_agents[0]), Discrete),
            state_size=state_box.low.size if isinstance(state_box, Box) else 0,
        )
        self.counted_if: Mapping[str, str] = {}
        inner = getattr(env, "unwrapped", env)
        if isinstance(inner, View):
            self.counted_if = inner.simulator.counted_if
            bare: Any = inner
            if env.possible_agents == bare.possible_agents and all(
                (box, self._action_spaces[agent]) == (bare.observation_space(agent), bare.action_space(agent))
                for agent, box in zip(self._index, observation_boxes, strict=True)
            ):
                self.task = Task.of(inner.simulator.rules)
        self.task = dataclasses.replace(self.task, own_rewards=True)

    def reset(self, seed: Sequence[int]) -> FloatArray:
        self.live = np.ones(self.worlds, bool)
        self.terminated = np.zeros(self.worlds, bool)
        self._slots_left = max(MAX_SLOTS, self.task.config.slots if self.task.config else 0)
        observations = self._blank_observations()
        for env, row, world_seed in zip(self.envs, observations, seed, strict=True):
            self._fill(row, env.reset(seed=ShortSeed.of(int(world_seed)))[0])
        return observations

    def step(self, actions: FloatArray) -> Step:
        """Afterwards ``live`` marks the worlds that go on, and ``terminated`` those that ended with no future.

        On ``[world, agent]`` are who ``acted``, what each ``earned``, and who has ``left`` with no future.
        """
        observations, self.earned = self._blank_observations(), np.zeros((self.worlds, self.task.agents), np.float32)
        self.acted, self.left = np.zeros((2, *self.earned.shape), bool)
        metrics: dict[str, FloatArray] = defaultdict(lambda: np.full(self.worlds, np.nan, np.float32))
        self.live, self.terminated = self.live.copy(), np.zeros(self.worlds, bool)
        for world in np.flatnonzero(self.live):
            env = self.envs[world]
            commands = {agent: self._stretched(agent, actions[world, self._index[agent]]) for agent in env.agents}
            seen, earned, terminations, truncations, infos = env.step(commands)
            self._fill(observations[world], seen)
            for agent in commands:
                at = world, self._index[agent]
                self.earned[at] = np.asarray(earned.get(agent, 0), float).item()
                self.acted[at], self.left[at] = True, terminations.get(agent, False)
            self.live[world] = any(not (terminations.get(agent) or truncations.get(agent)) for agent in env.agents)
            self.terminated[world] = not self.live[world] and all(terminations.values())
            for name, value in _figures(infos).items():
                metrics[name][world] = value
        self._slots_left -= 1
        if not self._slots_left and self.live.any():
            raise InputError(f"env: an episode has not ended after {MAX_SLOTS:,} steps, the limit; truncate it sooner")
        rewards = self.earned.sum(1, float) / np.maximum(self.acted.sum(1), 1)
        return Step(observations, rewards.astype(np.float32), not self.live.any(), dict(metrics))

    def check_one_reward(self) -> None:
        """Of the last step. The mean would be another game: a team would gain by losing its poorest earner."""
        least, most = (np.where(self.acted, self.earned, bound) for bound in (np.inf, -np.inf))
        for world in np.flatnonzero(most.max(1) - least.min(1) > 1e-6 * np.abs(self.earned).max(1)):
            names, rich, poor = list(self._index), most[world].argmax(), least[world].argmin()
            raise InputError(
                f"env: this network learns one team reward, but in a step {names[rich]} got {most[world, rich]:g} and "
                f"{names[poor]} got {least[world, poor]:g}; give all agents the same, or use SPOR or MAPPO with "
                "model_config.own_values"
            )

    def full_state(self) -> FloatArray:
        return np.array([np.ravel(env.state()) for env in self.envs], np.float32)

    def try_out(self, one_reward: bool) -> None:
        """Plays an episode at random, so that what cannot be learnt is mostly refused before training starts."""
        random, task, over = np.random.default_rng(0), self.task, False
        self.reset(range(self.worlds))
        while not over:
            actions = random.uniform(-1, 1, (self.worlds, task.agents, task.action_size))
            over = self.step(actions.argmax(-1) if task.discrete else actions).truncated
            if one_reward:
                self.check_one_reward()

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
        box = self._action_spaces[agent]
        if self.task.discrete:
            return box.start + entries
        action = entries[: box.low.size].reshape(box.shape)
        action = (box.high / 2 + box.low / 2) + (box.high / 2 - box.low / 2) * action
        return (action if box.dtype.kind == "f" else np.rint(action)).clip(box.low, box.high).astype(box.dtype)
