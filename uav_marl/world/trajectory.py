"""An episode so far, as the plain arrays that pictures are drawn from."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from uav_marl.physics.arrays import FloatArray, IntArray
from uav_marl.world.simulator import Simulator, Step

PATH_SLOTS = 200


class Trajectory(NamedTuple):
    """Of one world."""

    slot: int  # how many have been played
    path_m: FloatArray  # [step, uav, 3]: from the start, or for the last `PATH_SLOTS`
    last_slot: dict[str, FloatArray]  # before the first, only the users' positions
    figures: dict[str, float]  # the last reward and metrics


class Recorder:
    """Follows a batch from just after its reset."""

    def __init__(self, simulator: Simulator[Any]) -> None:
        self._simulator = simulator
        self._path_m = deque([simulator.state.uav_m], maxlen=PATH_SLOTS + 1)
        self._step: Step | None = None

    def add(self, step: Step) -> None:
        self._path_m.append(self._simulator.state.uav_m)
        self._step = step

    def figures(self, world: int = 0) -> dict[str, float]:
        step = self._step
        figures = {"reward": step.team_rewards, **step.metrics} if step else {}
        return {name: values[world] for name, values in figures.items()}

    def trajectory(self, world: int = 0) -> Trajectory:
        simulator, step = self._simulator, self._step
        arrays = simulator.last_slot if step else {"user_position_m": simulator.state.users.position_m}
        return Trajectory(
            simulator.slot,
            np.array([uav_m[world] for uav_m in self._path_m]),
            {name: values[world] for name, values in arrays.items()},
            self.figures(world),
        )


class Episode(NamedTuple):
    """One world's flight from its start. A long one leaves out slots, evenly, but never its last."""

    slots: IntArray  # [step]: how many had been played, from 0
    path_m: FloatArray  # [step, uav, 3]
    figures: dict[str, FloatArray]  # the reward and metrics, on `slots[1:]`
    frames: list[Trajectory]  # at fewer slots still
