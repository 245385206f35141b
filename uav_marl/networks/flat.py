"""SPOR's network: one actor for all agents, on the flat observation."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uav_marl.config.errors import InputError
from uav_marl.config.sections import Flag, Positive
from uav_marl.networks import gains
from uav_marl.networks.base import ActorCritic
from uav_marl.networks.distributions import Distribution, Gaussian, OneOf
from uav_marl.networks.layers import Widths, hidden_layers, mlp
from uav_marl.networks.memory import Memory, MemorySettings
from uav_marl.physics.arrays import Constant, FloatArray
from uav_marl.world.task import Task


class FlatSettings(MemorySettings):
    """These defaults are what a ``policy.json`` means where it is silent."""

    fcnet_hiddens: Widths = (256, 256)
    head_fcnet_hiddens: Widths = (128,)
    vf_share_layers: Flag = True
    initial_std: Positive = 0.8
    position_gain: Positive = 1  # on the UAVs' positions
    own_values: Flag = False  # where the agents' rewards may differ
    critic_sees_state: Flag = False  # where that is more than their observations


class FlatNetwork(ActorCritic):
    """The critic shares the actor's trunk, or has its own on the state, or where the state tells more, both."""

    Settings = FlatSettings

    def __init__(self, task: Task, settings: FlatSettings) -> None:
        super().__init__(task, settings)
        gains.check_fields(task, settings)
        if task.discrete and settings.initial_std != FlatSettings.model_fields["initial_std"].default:
            raise InputError("config.model_config.initial_std: has no effect on discrete actions")
        self.own_values = settings.own_values and task.own_rewards
        self.sees_state = settings.critic_sees_state and task.state_size > 0
        on_inputs = gains.on_positions(task, settings.position_gain)
        # A scenario's state is the start of each agent's observation.
        on_state = np.tile(on_inputs[: task.state_size // task.agents], task.agents) if task.config else 1
        self._input_gains, self._state_gains = Constant(on_inputs), Constant(on_state)
        self.trunk = hidden_layers([task.observation_size, *settings.fcnet_hiddens])
        head = [settings.fcnet_hiddens[-1], *settings.head_fcnet_hiddens]
        self.actor = mlp([*head, task.action_size], gain=0.01)
        self.critic = mlp([*head, task.agents if self.own_values and not settings.vf_share_layers else 1], gain=0.1)
        if not task.discrete:
            self.log_std = nn.Parameter(torch.full((task.action_size,), math.log(settings.initial_std)))
        if self.sees_state or not settings.vf_share_layers:
            state_size = task.state_size if self.sees_state else task.agents * task.observation_size
            self.critic_trunk = hidden_layers([state_size, *settings.fcnet_hiddens])
        if settings.memory:
            self.memory_size, self.memory = settings.memory_size, Memory(head[0], settings.memory_size)

    def encode(self, observations: FloatArray) -> FloatArray:
        return super().encode(observations) * self._input_gains.like(observations)

    def encode_state(self, state: FloatArray) -> FloatArray:
        return super().encode_state(state) * self._state_gains.like(state)

    def _features(self, inputs: Tensor, memory: Any) -> tuple[Tensor, Any]:
        features = self.trunk(inputs)
        return self.memory(features, memory) if self.memory_size else (features, memory)

    def _distribution(self, features: Tensor) -> Distribution:
        outputs = self.actor(features)
        return OneOf(outputs) if self.task.discrete else Gaussian(outputs.tanh(), self.log_std)

    def unroll(self, inputs: Tensor, state: Any = None, memory: Any = None) -> tuple[Distribution, Tensor, Any]:
        features, memory = self._features(inputs, memory)
        if self.settings.vf_share_layers:
            value = self.critic(features + self.critic_trunk(state)[:, None] if self.sees_state else features)
            value = value if self.own_values else value.mean(1)
        else:
            value = self.critic(self.critic_trunk(state if self.sees_state else inputs.flatten(1)))
            value = value[..., None] if self.own_values else value
        return self._distribution(features), value, memory

    def forward(self, inputs: Tensor) -> tuple[Distribution, Tensor]:
        return self.unroll(inputs)[:2]

    def recall(self, inputs: Tensor, memory: Any) -> tuple[Tensor, Any]:
        features, memory = self._features(inputs, memory)
        return self._distribution(features).mode(), memory

    def best(self, inputs: Tensor) -> Tensor:
        return self.recall(inputs, None)[0]
