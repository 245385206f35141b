"""Multilayer perceptrons, single and stacked."""

import itertools
import math
from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from uav_marl.world.sections import NUMBER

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


def stacked_weight(networks: int, inputs: int, outputs: int, bound: float) -> nn.Parameter:
    return nn.Parameter(torch.empty(networks, inputs, outputs).uniform_(-bound, bound))


class StackedMLP(nn.Module):
    """Separate networks of one shape, run as batched matrix products on ``[network, batch, width]``."""

    def __init__(self, networks: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for index, (inputs, outputs) in enumerate(itertools.pairwise(widths), 2):
            bound = 3e-3 if index == len(widths) else inputs**-0.5  # outputs start near 0
            self.weights.append(stacked_weight(networks, inputs, outputs, bound))
            self.biases.append(stacked_weight(networks, 1, outputs, bound))

    def forward(self, values: Tensor, frozen: bool = False) -> Tensor:
        """With ``frozen``, gradients pass through to ``values`` and leave the weights alone."""
        for index, (weight, bias) in enumerate(zip(self.weights.parameters(), self.biases.parameters(), strict=True)):
            if frozen:
                weight, bias = weight.detach(), bias.detach()  # type: ignore[assignment]
            values = torch.baddbmm(bias, values.relu_() if index else values, weight)
        return values
