"""What a learner knows of its environment."""

from dataclasses import dataclass, field
from typing import Self

from uav_marl.physics.flight import Control
from uav_marl.world.fields import Slices
from uav_marl.world.rules import Rules
from uav_marl.world.settings import WorldSettings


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
    def of(cls, rules: Rules) -> Self:
        config, seen, played = rules.config, rules.observation_fields, rules.action_fields
        return cls(config.uavs.count, seen.size, played.size, config, seen, played, config.interface.control)
