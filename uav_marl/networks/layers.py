"""Multilayer perceptrons, single and stacked."""

import itertools
import math
from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from uav_marl.config.sections import NUMBER

Width = Annotated[int, Field(ge=1, le=8192), NUMBER]
Widths = Annotated[tuple[Width, ...], Field(min_length=1, max_length=16)]


def linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def hidden_layers(widths: Sequence[int]) -> nn.Sequential:
    """From ``widths[0]`` inputs, with a ReLU after each layer."""
    pairs = itertools.pairwise(widths)
    return nn.Sequential(*(part for pair in pairs for part in (linear(*pair, math.sqrt(2)), nn.ReLU(inplace=True))))


def mlp(widths: Sequence[int], gain: float) -> nn.Sequential:
    """Hidden layers and a linear output, whose initial weights have size ``gain``."""
    return hidden_layers(widths[:-1]).append(linear(widths[-2], widths[-1], gain))


class StackedLinear(nn.Module):
    """Separate linear layers of one shape, on ``[network, batch, width]``. Weights start within ``±bound``."""

    def __init__(self, networks: int, inputs: int, outputs: int, bound: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(networks, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(networks, 1, outputs).uniform_(-bound, bound))

    def forward(self, values: Tensor, frozen: bool = False) -> Tensor:
        if frozen:
            return torch.baddbmm(self.bias.detach(), values, self.weight.detach())
        return torch.baddbmm(self.bias, values, self.weight)


class StackedMLP(nn.Module):
    """Separate networks of one shape, run as batched matrix products on ``[network, batch, width]``."""

    def __init__(self, networks: int, widths: Sequence[int], layer_norm: bool = False) -> None:
        super().__init__()
        self._layer_norm = layer_norm
        self.layers = nn.ModuleList(
            # The last layer starts small, so that the outputs start near 0.
            StackedLinear(networks, inputs, outputs, 3e-3 if index == len(widths) else inputs**-0.5)
            for index, (inputs, outputs) in enumerate(itertools.pairwise(widths), 2)
        )

    def activated(self, values: Tensor) -> Tensor:
        return nn.functional.layer_norm(values, values.shape[-1:]).relu_() if self._layer_norm else values.relu()

    def forward(self, values: Tensor, frozen: bool = False) -> Tensor:
        """With ``frozen``, gradients pass through to ``values`` and leave the weights alone."""
        for index, layer in enumerate(self.layers):
            values = layer.forward(self.activated(values) if index else values, frozen)
        return values
