"""One controller for all UAVs, as a Gymnasium environment: all their observations, and all actions, end to end."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from uav_marl.config.errors import InputError
from uav_marl.envs.view import RENDER_FPS, RENDER_MODES, View
from uav_marl.physics.arrays import FloatArray


def _by_uav(view: View, actions: Any, space: gymnasium.Space[Any]) -> FloatArray:
    view.simulator.check_running()
    actions = np.asarray(actions)
    if actions.shape != space.shape:
        agents = ", ".join(view.simulator.agents)
        raise InputError(f"the actions of {agents}, end to end, must have shape {space.shape}, not {actions.shape}")
    return actions.reshape(view.simulator.worlds, -1, *view.simulator.action_form.shape)


def _check_one_reward(view: View) -> None:
    if view.config.interface.reward == "own":
        raise InputError(
            "interface.reward: the Gymnasium form is one controller with one reward; use PettingZoo's for own"
        )


class SingleView(View, gymnasium.Env[FloatArray, FloatArray]):
    """Gymnasium's form, with one controller for all UAVs. ``scenario`` is as for `ParallelView`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(self, scenario: str | type, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(scenario, 1, render_mode, settings)
        _check_one_reward(self)
        self.observation_space = self._observation_box(self.config.uavs.count)
        self.action_space = self._action_space(self.config.uavs.count)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[FloatArray, Any]:
        observations = self._reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        return observations.ravel(), {}

    def step(self, action: FloatArray) -> tuple[FloatArray, float, bool, bool, dict[str, Any]]:
        observations, rewards, truncated = self._step(_by_uav(self, action, self.action_space))
        return observations.ravel(), rewards.item(), False, truncated, self._info()

    def render(self) -> Any:
        return self._render()

    def close(self) -> None:
        self._close()


class VectorView(View, VectorEnv[FloatArray, FloatArray, FloatArray]):
    """All worlds on one batch. The step after the last slot ignores its actions, and starts the next episodes."""

    metadata = {**SingleView.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self, scenario: str | type, num_envs: int = 1, render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__(scenario, num_envs, render_mode, settings)
        _check_one_reward(self)
        self.num_envs = num_envs
        self.single_observation_space = self._observation_box(self.config.uavs.count)
        self.single_action_space = self._action_space(self.config.uavs.count)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[FloatArray, dict[str, Any]]:
        if options and not np.all(options.get("reset_mask", True)):
            raise InputError("reset_mask: the worlds of a batch can only be reset together")
        return self._reset(seed).reshape(self.num_envs, -1), {}

    def step(self, actions: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, dict[str, Any]]:
        worlds, infos = self.num_envs, {}
        if self.simulator.slot == self.config.slots:
            observations, rewards, truncated = self._reset(None), np.zeros(worlds, np.float32), False
        else:
            observations, rewards, truncated = self._step(_by_uav(self, actions, self.action_space))
        for name, values in self._metrics.items():
            infos[name], infos[f"_{name}"] = values, np.ones(worlds, bool)
        return observations.reshape(worlds, -1), rewards, np.zeros(worlds, bool), np.full(worlds, truncated), infos

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return tuple(self._frame(world) for world in range(self.num_envs))
        return self._render()

    def close_extras(self, **kwargs: Any) -> None:
        self._close()
