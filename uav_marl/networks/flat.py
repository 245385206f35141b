"""SPOR's network: one Gaussian actor for all agents, on the flat observation."""

import math

import torch
from torch import Tensor, nn

from uav_marl.config.sections import Flag, Positive, Section
from uav_marl.networks import gains
from uav_marl.networks.base import ActorCritic
from uav_marl.networks.distributions import Gaussian
from uav_marl.networks.layers import Widths, hidden_layers, mlp
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.task import Task


class FlatSettings(Section):
    fcnet_hiddens: Widths = (256, 256)
    head_fcnet_hiddens: Widths = (128,)
    vf_share_layers: Flag = True
    initial_std: Positive = 0.8
    position_gain: Positive = 1  # on the UAVs' positions


class FlatNetwork(ActorCritic):
    """The critic shares the actor's trunk, or else has its own, on all agents' observations."""

    Settings = FlatSettings

    def __init__(self, task: Task, settings: FlatSettings) -> None:
        super().__init__(task, settings)
        gains.check_fields(task, settings)
        self._input_gains = gains.on_positions(task, settings.position_gain)
        self.trunk = hidden_layers([task.observation_size, *settings.fcnet_hiddens])
        head = [settings.fcnet_hiddens[-1], *settings.head_fcnet_hiddens]
        self.actor = mlp([*head, task.action_size], gain=0.01)
        self.critic = mlp([*head, 1], gain=0.1)
        self.log_std = nn.Parameter(torch.full((task.action_size,), math.log(settings.initial_std)))
        if not settings.vf_share_layers:
            self.critic_trunk = hidden_layers([task.agents * task.observation_size, *settings.fcnet_hiddens])

    def encode(self, observations: FloatArray) -> FloatArray:
        return super().encode(observations) * self._input_gains

    def forward(self, inputs: Tensor) -> tuple[Gaussian, Tensor]:
        agents = inputs.shape[:2]
        features = self.trunk(inputs.flatten(0, 1))
        if self.settings.vf_share_layers:
            value = self.critic(features).unflatten(0, agents).mean(1)
        else:
            value = self.critic(self.critic_trunk(inputs.flatten(1)))
        return Gaussian(self.actor(features).tanh().unflatten(0, agents), self.log_std), value

    def best(self, inputs: Tensor) -> Tensor:
        return self.actor(self.trunk(inputs)).tanh()
