"""Any PettingZoo ``ParallelEnv``, many at a time, behind the batch's interface."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from gymnasium.spaces import Box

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
    for agent in env.possible_agents:
        for space in env.observation_space(agent), (box := env.action_space(agent)):
            if not isinstance(space, Box):
                raise InputError(f"env: these algorithms need Box spaces, not {space}")
        if not np.abs([box.low, box.high], dtype=float).max() <= MAX_ACTION:
            raise InputError(f"env: the actions of {agent} are unbounded, {box}; give its Box a finite low and high")


def _team_reward(earned: Mapping[str, float], acted: Collection[str]) -> float:
    """The mean would be another game: a team would gain by losing its poorest earner."""
    rewards = {agent: np.asarray(earned.get(agent, 0), float).item() for agent in acted}
    least, most = min(rewards, key=rewards.__getitem__), max(rewards, key=rewards.__getitem__)
    if rewards[most] - rewards[least] > 1e-6 * max(map(abs, rewards.values())):
        raise InputError(
            f"env: these algorithms learn one team reward, but in a step {most} got {rewards[most]:g} and {least} got "
            f"{rewards[least]:g}; give all agents the same reward, such as the sum of theirs"
        )
    return sum(rewards.values()) / len(rewards)


def _figures(infos: Mapping[str, Mapping[str, Any]]) -> dict[str, float]:
    """Each number in the infos, as its mean over the agents that have it."""
    found = defaultdict(list)
    for info in infos.values():
        for name, value in info.items() if isinstance(info, Mapping) else ():
            if isinstance(value, Real):
                found[f"info_{name}" if name in _OWN_FIGURES else name].append(float(value))
    return {name: sum(values) / len(values) for name, values in found.items()}


class ParallelBatch:
    """Spaces must be boxes; they are flattened, and padded to the largest. All who act must get the same reward.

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
        self._action_boxes = {agent: env.action_space(agent) for agent in self._index}
        observation_boxes = [env.observation_space(agent) for agent in self._index]
        sizes = (max(box.low.size for box in boxes) for boxes in (observation_boxes, self._action_boxes.values()))
        self.task = Task(len(self._index), *sizes)
        self.counted_if: Mapping[str, str] = {}
        inner = getattr(env, "unwrapped", env)
        if isinstance(inner, View):
            self.counted_if = inner.simulator.counted_if
            bare: Any = inner
            if env.possible_agents == bare.possible_agents and all(
                (box, self._action_boxes[agent]) == (bare.observation_space(agent), bare.action_space(agent))
                for agent, box in zip(self._index, observation_boxes, strict=True)
            ):
                self.task = Task.of(inner.simulator.rules)

    def reset(self, seed: Sequence[int]) -> FloatArray:
        self.live = np.ones(self.worlds, bool)
        self.terminated = np.zeros(self.worlds, bool)
        self._slots_left = max(MAX_SLOTS, self.task.config.slots if self.task.config else 0)
        observations = self._blank_observations()
        for env, row, world_seed in zip(self.envs, observations, seed, strict=True):
            self._fill(row, env.reset(seed=ShortSeed.of(int(world_seed)))[0])
        return observations

    def step(self, actions: FloatArray) -> Step:
        """Afterwards ``live`` marks the worlds that go on, and ``terminated`` those that ended with no future."""
        observations, rewards = self._blank_observations(), np.zeros(self.worlds, np.float32)
        metrics: dict[str, FloatArray] = defaultdict(lambda: np.full(self.worlds, np.nan, np.float32))
        self.live, self.terminated = self.live.copy(), np.zeros(self.worlds, bool)
        for world in np.flatnonzero(self.live):
            env = self.envs[world]
            commands = {agent: self._stretched(agent, actions[world, self._index[agent]]) for agent in env.agents}
            seen, earned, terminations, truncations, infos = env.step(commands)
            self._fill(observations[world], seen)
            rewards[world] = _team_reward(earned, commands)
            self.live[world] = any(not (terminations.get(agent) or truncations.get(agent)) for agent in env.agents)
            self.terminated[world] = not self.live[world] and all(terminations.values())
            for name, value in _figures(infos).items():
                metrics[name][world] = value
        self._slots_left -= 1
        if not self._slots_left and self.live.any():
            raise InputError(f"env: an episode has not ended after {MAX_SLOTS:,} steps, the limit; truncate it sooner")
        return Step(observations, rewards, not self.live.any(), dict(metrics))

    def try_out(self) -> None:
        """Plays an episode at random, so that what cannot be learnt is mostly refused before training starts."""
        random = np.random.default_rng(0)
        self.reset(range(self.worlds))
        while not self.step(random.uniform(-1, 1, (self.worlds, self.task.agents, self.task.action_size))).truncated:
            pass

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
        action = (box.high / 2 + box.low / 2) + (box.high / 2 - box.low / 2) * action
        return (action if box.dtype.kind == "f" else np.rint(action)).clip(box.low, box.high).astype(box.dtype)
