"""What a learner knows of its environment."""

from dataclasses import dataclass, field, replace
from typing import Self

from uav_marl.physics.flight import Control
from uav_marl.world.fields import Slices
from uav_marl.world.rules import Rules
from uav_marl.world.settings import WorldSettings


@dataclass(frozen=True)
class Task:
    agents: int
    observation_size: int
    action_size: int  # entries, or choices
    config: WorldSettings | None = None  # None for an environment that is not one of the scenarios
    # What the network's inputs and outputs mean. For a saved policy they are those of its training, not of `config`.
    observation_fields: Slices = field(default_factory=lambda: Slices({}))
    action_fields: Slices = field(default_factory=lambda: Slices({}))
    control: Control = "velocity"
    discrete: bool = False
    own_rewards: bool = False  # whether the agents' may differ
    state_size: int = 0  # 0 where the state is the agents' observations

    @classmethod
    def of(cls, rules: Rules) -> Self:
        config, seen, form = rules.config, rules.observation_fields, rules.action_form
        interface, agents = config.interface, config.uavs.count
        task = cls(
            agents, seen.size, len(form.choices) or form.fields.size, config, seen, form.fields, interface.control
        )
        state_size = agents * seen["user_seen"].start if interface.sensing_m is not None else 0
        return replace(task, discrete=bool(form.choices), own_rewards=interface.reward == "own", state_size=state_size)
