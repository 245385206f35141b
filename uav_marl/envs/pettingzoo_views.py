"""One world as a PettingZoo environment, parallel or turn by turn."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from pettingzoo import AECEnv, ParallelEnv

from uav_marl.config.errors import InputError
from uav_marl.envs.view import RENDER_FPS, RENDER_MODES, View
from uav_marl.physics.arrays import FloatArray


class _AgentsView(View):
    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS, "is_parallelizable": True}  # noqa: RUF012

    def __init__(self, scenario: str | type, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(scenario, 1, render_mode, settings)
        self.metadata["name"] = self.simulator.name
        self.possible_agents = list(self.simulator.agents)
        self.agents: list[str] = []
        self.observation_spaces = {agent: self._observation_box(1) for agent in self.possible_agents}
        self.action_spaces = {agent: self._action_space(1) for agent in self.possible_agents}
        self.state_space = self._observation_box(len(self.possible_agents), self.simulator.state_size)
        self.np_random = np.random.default_rng()  # for wrappers, such as SuperSuit's; the simulator draws its own

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def state(self) -> FloatArray:
        """All agents' observations, end to end, as they would be with no sensing range."""
        if self.config.interface.sensing_m is not None:
            return self.simulator.full_state()[0]
        return self._current().flatten()

    def render(self) -> FloatArray | None:
        return self._render()

    def close(self) -> None:
        self._close()

    def _by_agent(self, observations: FloatArray) -> dict[str, FloatArray]:
        return {agent: observations[0, index] for index, agent in enumerate(self.possible_agents)}

    def _begin(self, seed: int | None) -> FloatArray:
        observations = self._reset(seed)
        self.agents = self.possible_agents.copy()
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        return observations

    @functools.cached_property
    def _info_at_reset(self) -> dict[str, float]:
        """Each metric, as 0. Wrappers such as TorchRL's keep only the keys that they see at the reset."""
        return dict.fromkeys(self.simulator.rules.metric_names(), 0.0)

    def _infos(self) -> dict[str, dict[str, float]]:
        info = self._info() or self._info_at_reset
        return {agent: info.copy() for agent in self.possible_agents}

    def _rewards(self, rewards: FloatArray) -> dict[str, float]:
        if rewards.ndim == 1:
            return dict.fromkeys(self.possible_agents, rewards.item())
        return dict(zip(self.possible_agents, rewards[0].tolist(), strict=True))


class ParallelView(_AgentsView, ParallelEnv):
    """PettingZoo's parallel form. ``scenario`` is a name, or a variant's class or ``"package.module:Class"``."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Any], ...]:
        return self._by_agent(self._begin(seed)), self._infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        agents = self.possible_agents
        if not isinstance(actions, (dict, Mapping)) or actions.keys() != self.action_spaces.keys():  # dict is quicker
            self.simulator.check_running()
            raise InputError(self._wrong_agents(actions))
        try:
            observations, rewards, truncated = self._step([[actions[agent] for agent in agents]])
        except InputError:
            for agent in agents:  # only now is it worth finding whose action it was
                self.simulator.action_form.checked(actions[agent], (), [agent])
            raise
        if truncated:
            self.agents = []
        return (
            self._by_agent(observations),
            self._rewards(rewards),
            dict.fromkeys(agents, False),
            dict.fromkeys(agents, truncated),
            self._infos(),
        )

    def _wrong_agents(self, actions: Any) -> str:
        if not isinstance(actions, Mapping):
            return f"actions must be a mapping from {', '.join(self.agents)} to arrays, not {type(actions).__name__}"
        if missing := [agent for agent in self.agents if agent not in actions]:
            return f"no action was given for {', '.join(missing)}"
        return f"there is no agent {next(agent for agent in actions if agent not in self.agents)!r}"


class AECView(_AgentsView, AECEnv):
    """Agents give their actions in turn, and the slot is played after the last. A refused action keeps the turn."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._begin(seed)
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = self._infos()
        self._actions: list[FloatArray] = []

    def observe(self, agent: str) -> FloatArray:
        return self._current()[0, self.possible_agents.index(agent)].copy()

    def step(self, action: Any) -> None:
        if self.agents and self.truncations[self.agent_selection] and action is None:
            self._was_dead_step(action)
            return
        self.simulator.check_running()
        self._actions.append(self.simulator.action_form.checked(action, (), [self.agent_selection]))
        self._cumulative_rewards[self.agent_selection] = 0.0
        if len(self._actions) < len(self.agents):
            self._clear_rewards()
        else:
            _, rewards, truncated = self._step([self._actions])
            self._actions = []
            self.rewards = self._rewards(rewards)
            self.truncations = dict.fromkeys(self.agents, truncated)
            self.infos = self._infos()
            self._accumulate_rewards()
        self.agent_selection = self.agents[len(self._actions)]
