"""Experiment files. Reading them, and most of checking them, needs neither Ray nor torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PrivateAttr

from uav_marl.config.errors import InputError
from uav_marl.config.names import is_class_path
from uav_marl.config.sections import NUMBER, Count, Flag, Positive, Section, merged
from uav_marl.config.yaml_files import read_yaml
from uav_marl.experiments.sources import Sources
from uav_marl.experiments.stopping import OLD_KEYS
from uav_marl.scenarios.files import is_scenario_file, read_scenario
from uav_marl.training.rllib.old_keys import current_config, current_experiment
from uav_marl.training.rules.settings import Whole
from uav_marl.world.real_places import with_paths_from


def _current_key(key: str) -> str:
    return OLD_KEYS.get(key, key)


def _always(wanted: bool) -> bool:
    if not wanted:
        raise ValueError("cannot be false, since the last checkpoint holds the trained policy; leave it out")
    return wanted


ResultKey = Annotated[str, AfterValidator(_current_key)]


class Checkpointing(Section):
    checkpoint_frequency: Whole = 0  # in iterations; 0 goes by the clock
    checkpoint_at_end: Annotated[Flag, AfterValidator(_always)] = True  # files written for Tune have the key
    num_to_keep: Count | None = 2
    checkpoint_score_attribute: ResultKey | None = None
    checkpoint_score_order: Literal["max", "min"] = "max"


class Search(Section):
    """Trials are ranked by the mean of ``metric`` over ``episodes`` that they share."""

    metric: str = "reward"
    mode: Literal["max", "min"] = "max"
    episodes: Count = 200
    seed: Whole = 0  # of Optuna's sampler


class Experiment(Section):
    name: Annotated[str, Field(pattern=r"^[^/\\.][^/\\]*$", max_length=120)]
    run: Any
    env: Any
    stop: dict[ResultKey, Annotated[float, NUMBER]] = Field(default_factory=dict)
    config: dict[str, Any] = Field(default_factory=dict)
    num_samples: Annotated[int, Field(ge=1, le=10_000), NUMBER] = 1
    checkpoint_config: Checkpointing = Checkpointing()
    storage_path: Path = Path("runs")
    restore: Path | None = None
    max_failures: Annotated[int, Field(ge=-1), NUMBER] = 3
    time_budget_s: Positive | None = None
    scheduler: str | None = None
    scheduler_config: dict[str, Any] = Field(default_factory=dict)
    search: Search | None = None

    _script_sources: Sources = PrivateAttr(default_factory=dict)

    @property
    def script_sources(self) -> Sources:
        """The code and data behind a Python experiment file."""
        return self._script_sources


def make_experiment(name: str, given: Any, flags: Mapping[str, Any], folder: Path = Path()) -> Experiment:
    """From a file's entry, whose relative paths start at ``folder``, with the command's ``flags`` laid over it."""
    if not isinstance(given, Mapping):
        raise InputError(f"{name}: expected run, env, stop and config below an experiment's name, not {given!r:.60}")
    entry = current_experiment({key: value for key, value in given.items() if value is not None})
    if isinstance(flags.get("config"), Mapping):
        flags = {**flags, "config": current_config(flags["config"])}
    if isinstance(config := entry.get("config"), Mapping):
        entry["config"] = config = current_config(config)
        if "env_config" in config:
            config["env_config"] = with_paths_from(folder, config["env_config"])
        if isinstance(evaluation := config.get("evaluation_config"), dict) and "env_config" in evaluation:
            evaluation["env_config"] = with_paths_from(folder, evaluation["env_config"])
        if (env := config.pop("env", None)) and entry.setdefault("env", env) != env:
            raise InputError(f"config.env: is {env!r}, but env is {entry['env']!r}; give only one")
        if isinstance(start := config.get("initial_policy"), str) and (folder / start).exists():
            config["initial_policy"] = str(folder / start)
    for key in "storage_path", "restore", "env":
        if isinstance(entry.get(key), str) and (key != "env" or is_scenario_file(entry[key])):
            entry[key] = _path(key, entry[key], folder)
    if env := (flags.get("config") or {}).pop("env", None):
        flags = {"env": env, **flags}
    if "stop" in flags:
        entry.pop("stop", None)  # the flag replaces the file's criteria; it does not add to them
    experiment = Experiment.parse(merged({"name": name, **entry}, flags))
    return _with_scenario_file_read(experiment)


def _path(key: str, given: str, folder: Path) -> Path:
    if "://" in given:
        raise InputError(f"{key}: must be a path on this machine or a shared volume, not {given}")
    return folder / Path(given).expanduser()


def _with_scenario_file_read(experiment: Experiment) -> Experiment:
    if isinstance(experiment.env, type) or not is_scenario_file(experiment.env):
        return experiment
    env, env_config = read_scenario(experiment.env, experiment.config.get("env_config"))
    return experiment.model_copy(update={"env": env, "config": {**experiment.config, "env_config": env_config}})


def read_experiments(path: Path, flags: Mapping[str, Any]) -> list[Experiment]:
    """The experiments in a YAML file, or the one in a Python file that defines ``config`` and maybe ``stop``."""
    sources: Sources = {}
    if path.suffix == ".py":
        from uav_marl.experiments.scripts import read_script  # which needs Ray

        entries, sources = read_script(path)
    else:
        entries = read_yaml(path)
    if "run" in entries and not isinstance(entries["run"], Mapping):
        entries = {path.stem: entries}  # the name was left out
    try:
        experiments = [make_experiment(str(name), given, flags, path.parent) for name, given in entries.items()]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for experiment in experiments:
        experiment._script_sources = sources
    return experiments


def algorithm_name(run: Any) -> str:
    return run.__name__ if isinstance(run, type) else run.rpartition(":")[2] if is_class_path(run) else str(run)
