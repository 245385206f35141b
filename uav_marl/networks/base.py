"""What a network must offer to be trained, saved and used as a policy."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from uav_marl.config.sections import Section
from uav_marl.networks.distributions import Distribution
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.task import Task


class Network(nn.Module, ABC):
    """Observations become inputs (`encode`), inputs a choice (`best`), and the choice actions (`decode`).

    The first and last steps are NumPy and have no weights, so they run once for each step, outside the gradient.
    All arrays begin with ``[batch, agent]``.
    """

    Settings: ClassVar[type[Section]] = Section
    """What ``model_config`` may hold."""
    any_size: ClassVar[bool] = False
    """Whether the weights fit any settings of the scenario, which `encode` and `decode` then read from the task."""

    def __init__(self, task: Task, settings: Any) -> None:
        super().__init__()
        self.task = task
        self.settings = settings

    def encode(self, observations: FloatArray) -> FloatArray:
        """Centres normalized observations."""
        return 2 * observations - 1

    def decode(self, inputs: FloatArray, choice: FloatArray) -> FloatArray:
        return choice

    @abstractmethod
    def best(self, inputs: Tensor) -> Tensor:
        """The most likely choice."""

    @torch.inference_mode()
    def act(self, observations: FloatArray) -> FloatArray:
        inputs = self.encode(observations)
        return self.decode(inputs, self.best(torch.from_numpy(inputs)).numpy()).clip(-1, 1)


class ActorCritic(Network):
    """A network for the PPO rule."""

    immediate: ClassVar[tuple[bool, ...]] = (False,)
    """For each part of the choice: whether it is judged on the slot's own reward, as it changes nothing after it."""

    @abstractmethod
    def forward(self, inputs: Tensor) -> tuple[Distribution, Tensor]:
        """The distribution of each agent's choice, and the team's value ``[batch, part]``."""

    def best(self, inputs: Tensor) -> Tensor:
        return self(inputs)[0].mode()
