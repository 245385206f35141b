"""An actor that only acts: what is kept of a policy that one of RLlib's own algorithms trained."""

import itertools
from typing import Literal

from torch import Tensor, nn

from uav_marl.config.sections import Flag, Section
from uav_marl.networks.base import Network
from uav_marl.networks.layers import Width
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.task import Task

ACTIVATIONS = {"ReLU": nn.ReLU, "Tanh": nn.Tanh, "SiLU": nn.SiLU, "ELU": nn.ELU, "Identity": nn.Identity}


class PlainSettings(Section):
    hiddens: tuple[Width, ...]
    activations: tuple[Literal["ReLU", "Tanh", "SiLU", "ELU", "Identity"], ...]  # after each layer, the last included
    single_controller: Flag


class PlainActor(Network):
    Settings = PlainSettings

    def __init__(self, task: Task, settings: PlainSettings) -> None:
        super().__init__(task, settings)
        share = task.agents if settings.single_controller else 1
        widths = [share * task.observation_size, *settings.hiddens, share * task.action_size]
        self.layers = nn.Sequential()
        for pair, activation in zip(itertools.pairwise(widths), settings.activations, strict=True):
            self.layers.extend([nn.Linear(*pair), ACTIVATIONS[activation]()])

    def encode(self, observations: FloatArray) -> FloatArray:
        return observations

    def best(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs.flatten(1) if self.settings.single_controller else inputs).view(*inputs.shape[:2], -1)
