"""Experiment files in Python, which define ``config`` and maybe ``stop``."""

import json
import runpy
from pathlib import Path
from typing import Any

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

from uav_marl.config.errors import InputError, read_bytes
from uav_marl.experiments.sources import Sources, sources_of_script
from uav_marl.training import patches

# Here these have other defaults than in RLlib, so a file that sets RLlib's means something by it.
_OTHER_DEFAULTS = {"num_env_runners", "store_buffer_in_checkpoints", "min_time_s_per_iteration"}


def _changes(settings: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in defaults or value != defaults[key]}


def read_script(path: Path) -> tuple[dict[str, Any], Sources]:
    """Its experiment as a YAML file would have it, and the code and data behind it."""
    read_bytes(path)  # for its message if the file is missing
    with patches.noting_what_configs_set() as were_set:
        names = runpy.run_path(str(path))
    config: Any = names.get("config")
    if not isinstance(config, AlgorithmConfig) or config.algo_class is None:
        raise InputError(f"{path}: must define `config`, an AlgorithmConfig such as SPORConfig()")
    default = config.algo_class.get_default_config()
    if type(default) is not type(config):
        raise InputError(
            f"{path}: {type(config).__name__} would have no effect, as {config.algo_class.__name__} is built from a "
            f"{type(default).__name__}; subclass the algorithm too, and return yours from get_default_config()"
        )
    settings, defaults = config.to_dict(), default.to_dict()
    changed = _changes(settings, defaults) | {key: settings[key] for key in were_set & _OTHER_DEFAULTS}
    for key in changed.keys() & {"model", "optimization"}:  # old sections, which are translated key by key
        changed[key] = _changes(settings[key], defaults[key])
    if "policies" in changed:
        changed["policies"] = config.policies
    opaque: list[Any] = []
    json.dumps(changed, default=opaque.append, skipkeys=True)
    entry = {"run": config.algo_class, "stop": names.get("stop"), "config": changed}
    return {path.stem: entry}, sources_of_script(path, whole=bool(opaque))
