"""Scenario files: YAML with ``env`` and ``env_config``."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from uav_marl.config.errors import InputError
from uav_marl.config.sections import Section, merged
from uav_marl.config.yaml_files import read_yaml
from uav_marl.scenarios import is_scenario, simulator_class
from uav_marl.world.real_places import reads_files, with_paths_from
from uav_marl.world.rules import Rules
from uav_marl.world.terrain import Checksum

Scenario = str | os.PathLike[str] | type


class _ScenarioFile(Section):
    env: str
    env_config: dict[str, Any] | None = None


def is_scenario_file(scenario: Scenario) -> bool:
    return isinstance(scenario, os.PathLike) or str(scenario).lower().endswith((".yaml", ".yml"))


def read_scenario(scenario: Scenario, changes: Mapping[str, Any] | None = None) -> tuple[str | type, dict[str, Any]]:
    """The scenario that a name or a file stands for, and its settings with ``changes`` laid over them."""
    if not isinstance(changes, Mapping | None):
        raise InputError(f"env_config: must be a mapping, not {changes!r}")
    if isinstance(scenario, type) or not is_scenario_file(scenario):
        return scenario if isinstance(scenario, type) else str(scenario), dict(changes or {})
    content = read_yaml(Path(scenario))
    try:
        file = _ScenarioFile.parse(content)
    except InputError as error:
        raise InputError(f"{scenario}: {error}") from None
    return file.env, merged(with_paths_from(Path(scenario).parent, file.env_config or {}), changes or {})


def open_scenario(scenario: Scenario, changes: Mapping[str, Any] | None = None, prefix: str = "") -> Rules:
    """The rules of a name, a variant's class or ``"package.module:Class"``, or a scenario file."""
    name, settings = read_scenario(scenario, changes)
    cls = simulator_class(name)
    cls.Settings.parse(settings, prefix)  # first, as a key such as `worlds` or 1 would be no keyword for the class
    return cls(1, **settings).rules


def self_contained(env: Any, env_config: Any) -> Any:
    """Settings with the points of any file, and the terrain's cells, as other machines may not have the files."""
    if not (reads_files(env_config) and is_scenario(env)):
        return env_config
    config = open_scenario(env, env_config, "config.env_config").config
    terrain = {"terrain": config.terrain.carried()} if getattr(config, "terrain", None) else {}
    return {**env_config, "users": config.users.given(), **terrain}


def without_cells(env_config: Any) -> Any:
    """Such settings with only the path and the checksum of their terrain."""
    terrain = env_config.get("terrain")
    if isinstance(terrain, Mapping) and isinstance(terrain.get("sha256"), Checksum):
        return {**env_config, "terrain": {**terrain, "sha256": str(terrain["sha256"])}}
    return env_config
