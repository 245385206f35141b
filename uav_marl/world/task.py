"""What a learner knows of its environment."""

from dataclasses import dataclass, field
from typing import Any, Self

from uav_marl.physics.flight import Control
from uav_marl.world.fields import Slices
from uav_marl.world.settings import WorldSettings
from uav_marl.world.simulator import Simulator


@dataclass(frozen=True)
class Task:
    agents: int
    observation_size: int
    action_size: int
    config: WorldSettings | None = None  # None for an environment that is not one of the scenarios
    # What the network's inputs and outputs mean. For a saved policy they are those of its training, not of `config`.
    observation_fields: Slices = field(default_factory=lambda: Slices({}))
    action_fields: Slices = field(default_factory=lambda: Slices({}))
    control: Control = "velocity"

    @classmethod
    def of(cls, simulator: Simulator[Any]) -> Self:
        config, seen, played = simulator.config, simulator.observation_fields, simulator.action_fields
        return cls(len(simulator.agents), seen.size, played.size, config, seen, played, config.interface.control)
