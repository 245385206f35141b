"""What an agent carries from slot to slot."""

from typing import Literal, Self

import pydantic
from torch import Tensor, nn

from uav_marl.config.sections import Count, Section, SettingError
from uav_marl.networks.layers import Width, linear


class MemorySettings(Section):
    memory: Literal["gru"] | None = None
    memory_size: Width = 64
    max_seq_len: Count = 16  # slots through which a gradient flows back

    @pydantic.model_validator(mode="after")
    def _needs_a_memory(self) -> Self:
        for key in "memory_size", "max_seq_len":
            if not self.memory and getattr(self, key) != MemorySettings.model_fields[key].default:
                raise SettingError(key, "has no effect without memory: gru")
        return self


class Memory(nn.Module):
    """Adds to each agent's features what a GRU makes of all that it has had."""

    def __init__(self, features: int, size: int) -> None:
        super().__init__()
        self.gru = nn.GRU(features, size, batch_first=True)
        self.output = linear(size, features, gain=1)

    def forward(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """``features`` is ``[sequence · slot, agent, feature]``, and ``memory`` ``[sequence, agent, size]``."""
        by_agent = features.unflatten(0, (memory.shape[0], -1)).transpose(1, 2).flatten(0, 1)
        recalled, after = self.gru(by_agent, memory.flatten(0, 1)[None])
        recalled = recalled.unflatten(0, memory.shape[:2]).transpose(1, 2).flatten(0, 1)
        return features + self.output(recalled), after.view_as(memory)
