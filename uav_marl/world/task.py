"""What a learner knows of its environment."""

from dataclasses import dataclass
from typing import Any, Self

from uav_marl.world.settings import WorldSettings
from uav_marl.world.simulator import Simulator


@dataclass(frozen=True)
class Task:
    agents: int
    observation_size: int
    action_size: int
    config: WorldSettings | None = None  # None for an environment that is not one of the scenarios

    @classmethod
    def of(cls, simulator: Simulator[Any]) -> Self:
        sizes = simulator.observation_fields.size, simulator.action_fields.size
        return cls(len(simulator.agents), *sizes, simulator.config)
