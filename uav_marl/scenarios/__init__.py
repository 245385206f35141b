"""The scenarios, a folder each. A new one needs a line in `SCENARIOS`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from uav_marl.config.errors import InputError
from uav_marl.config.names import import_class, is_class_path, suggest

if TYPE_CHECKING:
    from uav_marl.world.simulator import Simulator

SCENARIOS = {
    "coverage_v0": "uav_marl.scenarios.coverage:CoverageSimulator",
    "offloading_v0": "uav_marl.scenarios.offloading:OffloadingSimulator",
    "relay_v0": "uav_marl.scenarios.relay:RelaySimulator",
}


def simulator_class(scenario: str | type) -> "type[Simulator[Any]]":
    """The simulator for a scenario's name, a variant's ``"package.module:Class"``, or that class itself."""
    from uav_marl.world.simulator import Simulator  # registering the names alone should not load the settings

    if isinstance(scenario, type) and issubclass(scenario, Simulator):
        return scenario
    if isinstance(scenario, str) and (scenario in SCENARIOS or is_class_path(scenario)):
        return import_class(SCENARIOS.get(scenario, scenario), Simulator)
    raise InputError(f"unknown scenario {scenario!r}. {suggest(scenario, [*SCENARIOS, 'package.module:Class'])}")


def new_batch(scenario: str | type, worlds: int, settings: Mapping[str, Any], device: Any = None) -> "Simulator[Any]":
    """From settings that a user gave. With no ``device``, it is NumPy's."""
    for key in settings.keys() & {"worlds", "device", "compile"}:
        raise InputError(f"{key}: is no setting of a scenario; only batch_env() takes it")
    return simulator_class(scenario)(worlds, **settings, **({"device": device} if device else {}))


def is_scenario(env: object) -> bool:
    """Whether `simulator_class` takes ``env``, as against some other environment's name or class."""
    from uav_marl.world.simulator import Simulator

    if isinstance(env, str):
        return env in SCENARIOS or (is_class_path(env) and is_scenario(import_class(env)))
    return isinstance(env, type) and issubclass(env, Simulator)
