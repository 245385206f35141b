"""What a network must offer to be trained, saved and used as a policy."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from uav_marl.config.errors import InputError
from uav_marl.config.sections import Section
from uav_marl.networks.distributions import Distribution
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.task import Task


class Network(nn.Module, ABC):
    """Observations become inputs (`encode`), inputs a choice (`best`), and the choice actions (`decode`).

    The first and last steps have no weights, so they run once for each step, outside the gradient. They get NumPy
    arrays, or tensors under ``worlds_on_device``. All arrays begin with ``[batch, agent]``.
    """

    Settings: ClassVar[type[Section]] = Section
    """What ``model_config`` may hold."""
    any_size: ClassVar[bool] = False
    """Whether the weights fit any settings of the scenario, which `encode` and `decode` then read from the task."""
    loops_over_uavs: ClassVar[bool] = False
    """Whether it works through the fleet in Python, so that an exported graph grows with it."""

    own_values = False
    """Whether its critic has a value for each agent, and so can learn from their own rewards."""
    sees_state = False
    memory_size = 0
    """How many numbers each agent carries from slot to slot."""

    def __init__(self, task: Task, settings: Any) -> None:
        super().__init__()
        self.task = task
        self.settings = settings

    def encode(self, observations: FloatArray) -> FloatArray:
        """Centres normalized observations."""
        return 2 * observations - 1

    def encode_state(self, state: FloatArray) -> FloatArray:
        return 2 * state - 1

    def decode(self, inputs: FloatArray, choice: FloatArray) -> FloatArray:
        return choice.argmax(-1) if self.task.discrete else choice

    @abstractmethod
    def best(self, inputs: Tensor) -> Tensor:
        """The most likely choice."""

    def recall(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """`best`, for a network with a memory ``[batch, agent, memory_size]``; and the memory afterwards."""
        return self.best(inputs), memory

    def decide(self, observations: FloatArray, memory: Tensor) -> tuple[FloatArray, Tensor]:
        """The most likely actions, as an array or a tensor like the observations; and the memory afterwards."""
        inputs = self.encode(observations)
        choice, memory = self.recall(torch.as_tensor(inputs), memory)
        actions = self.decode(inputs, choice if isinstance(inputs, Tensor) else choice.numpy())
        return actions if self.task.discrete else actions.clip(-1, 1), memory

    def blank_memory(self, observations: FloatArray) -> Tensor:
        return torch.zeros(*observations.shape[:2], self.memory_size, device=observations.device)

    def act(self, observations: FloatArray) -> FloatArray:
        """In the first slot of an episode, or in any if it has no memory."""
        return Acting(self).act(observations)


class Acting:
    """A network that takes its most likely actions through an episode in each world."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._memory: Tensor | None = None

    @torch.inference_mode()
    def act(self, observations: FloatArray) -> FloatArray:
        network = self.network
        if self._memory is None or not network.memory_size:
            self._memory = network.blank_memory(observations)
        if len(self._memory) != len(observations):
            worlds = f"{len(self._memory)} worlds, not {len(observations)}"
            raise InputError(f"this policy remembers episodes in {worlds}; call its reset(seeds) before new ones")
        actions, self._memory = network.decide(observations, self._memory)
        return actions


class ActorCritic(Network):
    """A network for the PPO rule."""

    immediate: ClassVar[tuple[bool, ...]] = (False,)
    """For each part of the choice: whether it is judged on the slot's own reward, as it changes nothing after it."""

    @abstractmethod
    def forward(self, inputs: Tensor) -> tuple[Distribution, Tensor]:
        """The distribution of each agent's choice, and the team's value ``[batch, part]``.

        With `own_values`, the value is ``[batch, agent, part]``.
        """

    def unroll(self, inputs: Tensor, state: Any = None, memory: Any = None) -> tuple[Distribution, Tensor, Any]:
        """`forward`, for a network that `sees_state` or has a memory; and the memory afterwards.

        If there are more ``inputs`` than memories, each memory goes through so many consecutive slots of them.
        """
        distribution, value = self(inputs)
        return distribution, value, memory

    def best(self, inputs: Tensor) -> Tensor:
        return self(inputs)[0].mode()
