"""What every view has: a simulator, its settings and fields, and a picture."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space

from uav_marl.config.errors import InputError
from uav_marl.config.names import suggest
from uav_marl.physics.arrays import FloatArray
from uav_marl.scenarios import new_batch
from uav_marl.world.simulator import ResetNeededError
from uav_marl.world.trajectory import Recorder

RENDER_MODES = ["human", "rgb_array"]
RENDER_FPS = 10


class View:
    metadata: dict[str, Any]
    _picture: Any = None
    _window: Any = None  # here, since Gymnasium closes even an environment whose settings were refused

    def __init__(self, scenario: str | type, worlds: int, render_mode: str | None, settings: dict[str, Any]) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode: unknown mode {render_mode!r}. {suggest(render_mode, RENDER_MODES)}")
        self.render_mode = render_mode
        self.simulator = new_batch(scenario, worlds, settings)
        if render_mode:
            self.simulator.rules.offered("picture")
        self.metadata = {**self.metadata, "render_modes": RENDER_MODES if self.simulator.picture else []}
        self.config = self.simulator.config
        self.observation_fields = self.simulator.observation_fields
        self.action_fields = self.simulator.action_fields
        self.action_choices = self.simulator.action_choices
        self._observations: FloatArray | None = None
        self._metrics: dict[str, FloatArray] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes a picture and a window of its own."""
        return {name: value for name, value in vars(self).items() if name not in ("_picture", "_window")}

    @property
    def last_slot(self) -> dict[str, FloatArray]:
        """The simulator's, with its world axis, which has length 1 in a form with one world."""
        return self.simulator.last_slot

    def _observation_box(self, uavs: int, features: int | None = None) -> Box:
        high = np.tile(self.observation_fields.high[:features], uavs)
        return Box(np.zeros_like(high), high)

    def _action_space(self, uavs: int) -> Space[Any]:
        if choices := len(self.action_choices):
            return Discrete(choices) if uavs == 1 else MultiDiscrete([choices] * uavs)
        return Box(-1, 1, (uavs * self.action_fields.size,))

    def _reset(self, seed: Any) -> FloatArray:
        self._observations, self._metrics = self.simulator.reset(getattr(seed, "whole", seed)), {}
        self._recorder = Recorder(self.simulator)
        if self.render_mode == "human":
            self._render()
        return self._observations.copy()  # the caller may write to its own, and the next `observe` must not notice

    def _step(self, actions: Any) -> tuple[FloatArray, FloatArray, bool]:
        self._observations, rewards, truncated, self._metrics = step = self.simulator.step(actions)
        self._recorder.add(step)
        if self.render_mode == "human":
            self._render()
        return self._observations.copy(), rewards, truncated

    def _info(self) -> dict[str, float]:
        """The last metrics of a single world."""
        return {name: values.item() for name, values in self._metrics.items()}

    def _current(self) -> FloatArray:
        if self._observations is None:
            raise ResetNeededError("no episode has begun: call reset()")
        return self._observations

    def _frame(self, world: int) -> np.ndarray:
        self._current()
        if self._picture is None:
            self._picture = self.simulator.rules.offered("picture")(self.simulator.rules)
        return np.array(self._picture.draw(self._recorder.trajectory(world)))

    def _render(self) -> np.ndarray | None:
        if self.render_mode != "human":
            return self._frame(0) if self.render_mode else None
        if self._window is None:
            from uav_marl.envs.window import Window  # Matplotlib takes a while to load

            self._window = Window(self.simulator.name, RENDER_FPS)
        self._window.show(self._frame(0))
        return None

    def _close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
