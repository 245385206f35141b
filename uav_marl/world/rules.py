"""What never changes in a scenario. Planners, networks and pictures work from this, and need no simulator."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from uav_marl.config.errors import InputError
from uav_marl.config.names import import_class
from uav_marl.world.actions import ActionForm
from uav_marl.world.fields import ObservationFields, Slices
from uav_marl.world.fleet import Fleet
from uav_marl.world.settings import WorldSettings

if TYPE_CHECKING:
    from uav_marl.world.simulator import Simulator


@dataclass(frozen=True, eq=False)
class Rules:
    scenario: "type[Simulator[Any]]"  # or a variant of one
    config: Any
    fleet: Fleet
    observation_fields: ObservationFields
    action_form: ActionForm

    @classmethod
    def of(cls, config: WorldSettings) -> "Rules":
        """Those of the environment that ``config`` came from."""
        if not isinstance(config, WorldSettings) or config._rules is None:
            raise InputError(f"expected an environment's `config`, such as batch.config, not {type(config).__name__}")
        rules = config._rules
        return rules if rules.config is config else _batch(rules.scenario, config, 1).rules  # a copy may differ

    @property
    def name(self) -> str:
        return self.scenario.name

    @property
    def action_fields(self) -> Slices:
        return self.action_form.fields

    def require_full_view(self, who: str) -> None:
        if self.config.interface.sensing_m is not None:
            raise InputError(f"{who} needs to see every user and teammate, so interface.sensing_m must be null")

    def batch(self, worlds: int = 1) -> "Simulator[Any]":
        return _batch(self.scenario, self.config, worlds)

    def metric_names(self) -> list[str]:
        """Found by playing a slot, since a variant may add its own."""
        return list(self.batch().try_out().metrics)

    def offered(self, part: str) -> type[Any]:
        """The class of the scenario's ``picture`` or ``set_network``."""
        if (found := getattr(self.scenario, part)) is None:
            raise InputError(f"{self.name} has no {part.replace('_', ' ')}")
        return found if isinstance(found, type) else import_class(found)

    def __eq__(self, other: object) -> bool:
        """Settings compare their rules too, and all that the rules add to them is the scenario."""
        return isinstance(other, Rules) and other.scenario is self.scenario

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo.update({id(part): part for part in vars(self).values()})
        return self


def _batch(scenario: "type[Simulator[Any]]", config: WorldSettings, worlds: int) -> "Simulator[Any]":
    return scenario(worlds, **{key: getattr(config, key) for key in config.model_fields_set})
