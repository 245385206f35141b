"""The core of the set networks: one small network for every user, and pooling that ignores their order and number."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uav_marl.config.errors import InputError
from uav_marl.config.sections import Section
from uav_marl.networks.base import ActorCritic
from uav_marl.networks.layers import Width, hidden_layers, linear, mlp
from uav_marl.physics.arrays import FloatArray, is_exporting, stacked
from uav_marl.world.rules import Rules
from uav_marl.world.task import Task


class SetSettings(Section):
    width: Width = 32


class Encoded(NamedTuple):
    per_user: Tensor  # [batch, uav, output, user]
    per_uav: Tensor  # [batch, uav, output]
    value: Tensor  # [batch, part], or [batch, uav, part]


def feature_array(features: list[FloatArray]) -> FloatArray:
    """``[world, uav, user, feature]`` from arrays that broadcast to ``[world, uav, user]``."""
    broadcast_shapes: Any = torch.broadcast_shapes if isinstance(features[0], Tensor) else np.broadcast_shapes
    return stacked(features, broadcast_shapes(*(feature.shape for feature in features)))


class ScenarioNetwork(ActorCritic):
    """What ``network: set`` names. It works from its scenario's rules, so its weights fit any settings."""

    Settings = SetSettings
    any_size = True

    def __init__(self, task: Task, settings: SetSettings) -> None:
        super().__init__(task, settings)
        if task.config is None:
            raise InputError("network: set needs one of this package's scenarios, with its spaces unchanged")
        self.rules, self.own_values = Rules.of(task.config), task.own_rewards
        self.rules.require_full_view("the set network")
        self._check_memory(1)

    @abstractmethod
    def bytes_per_link(self) -> float:
        """The peak memory of a decision, for each pair of a UAV and a user."""

    def _check_memory(self, worlds: int) -> None:
        self.rules.config.check_memory("the set network", worlds, self.bytes_per_link())

    def read(self, observations: FloatArray) -> dict[str, FloatArray]:
        """The fields in the simulator's units, once it is known that their features will fit."""
        if not is_exporting(observations):
            self._check_memory(len(observations))
        return self.rules.observation_fields.read(observations)


class SetNetwork(ScenarioNetwork):
    """A scenario's subclass gives each user's features, and says what the outputs mean, for NumPy and torch alike."""

    link_bytes: ClassVar[tuple[int, int]]
    """The parts of `bytes_per_link`: a fixed one, and one for each teammate."""

    def __init__(self, task: Task, settings: SetSettings, features: int, per_user: int, per_uav: int) -> None:
        super().__init__(task, settings)
        width = settings.width
        self.each_user = hidden_layers([features, width, width])
        self.user_head = linear(width, 1 + per_user, gain=0.01)  # the first output is the attention
        self.direct = nn.Parameter(torch.zeros(per_user, features))  # lets an output follow a feature from the start
        self.uav_head = mlp([width, width, per_uav], gain=0.01)
        self.critic = mlp([width, 2 * width, len(self.immediate)], gain=0.1)

    def bytes_per_link(self) -> float:
        return self.link_bytes[0] + self.link_bytes[1] * self.rules.fleet.teammates

    def run(self, inputs: Tensor) -> Encoded:
        users = inputs.shape[:3]
        rows = inputs.flatten(0, 2)
        embedded = self.each_user(rows)
        outputs = self.user_head(embedded).unflatten(0, users).transpose(2, 3)
        pooled = (outputs[:, :, :1].softmax(-1) @ embedded.unflatten(0, users)).squeeze(2)
        per_user = outputs[:, :, 1:] + (rows @ self.direct.T).unflatten(0, users).transpose(2, 3)
        return Encoded(per_user, self.uav_head(pooled), self.critic(pooled if self.own_values else pooled.mean(1)))
