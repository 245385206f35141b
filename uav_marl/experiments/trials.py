"""An experiment's trials: their settings, their folders, and how far they have come."""

import dataclasses
import functools
import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from uav_marl.config.errors import InputError
from uav_marl.config.names import is_class_path
from uav_marl.config.sections import with_values
from uav_marl.experiments import run_folders, spaces, stopping
from uav_marl.experiments.experiment_files import Checkpointing, Experiment, Search, algorithm_name
from uav_marl.experiments.sources import Sources, sources_of
from uav_marl.policies.folders import WEIGHTS_FILE, checkpoints, find_checkpoint, find_policy
from uav_marl.scenarios import SCENARIOS, is_scenario
from uav_marl.scenarios.files import open_scenario, self_contained
from uav_marl.training.rllib.inheritance import FIRST_RELEASE, began_with
from uav_marl.training.rllib.old_keys import current_config
from uav_marl.training.rllib.progress import digest, is_whole, last_result, read_progress
from uav_marl.training.rules.settings import ALGORITHMS, BUDGET_EPISODES, RuleSettings
from uav_marl.world.rules import Rules
from uav_marl.world.settings import MAX_LINKS
from uav_marl.world.task import Task

MAX_TRIALS = 10_000
PRUNED_FILE = "stopped-by-scheduler"

# A run may go on with other values of these, as on another machine.
_RESOURCE_KEYS = re.compile(r"num_(env_runners|learners|worker_processes|[cg]pus.*)$")


def _rule_of(run: Any) -> type[RuleSettings]:
    """The class of an algorithm's settings; for RLlib's own, their base. Only a user's class needs Ray loaded."""
    if isinstance(run, str) and not is_class_path(run):
        return ALGORITHMS[run][1] if run in ALGORITHMS else RuleSettings
    from uav_marl.experiments.building import algorithm_class

    return getattr(algorithm_class(run).get_default_config(), "Settings", RuleSettings)


@dataclass(frozen=True)
class Trial:
    run: Any
    config: dict[str, Any]  # the algorithm's, with `env`
    given_stop: dict[str, float]
    label: str
    varied: dict[str, Any] = dataclasses.field(default_factory=dict)
    checkpointing: Checkpointing = dataclasses.field(default_factory=Checkpointing)
    search: Search | None = None
    restore: Path | None = None
    parent: Path = Path()
    repeat: int = 0  # how many trials before it would have had its folder
    first_defaults: bool = False  # whether the first release began the run that it is in
    room: int = 1  # how many processes its workers may have
    may_split: bool = False  # whether it is to have workers where they help, if its settings do not say

    @functools.cached_property
    def stop(self) -> dict[str, float]:
        if self.given_stop:
            return self.given_stop
        if (rules := self.rules()) is None:
            return {stopping.EPISODES: BUDGET_EPISODES}
        budgets = {} if self.of_first_release() else _rule_of(self.run).budget_episodes
        return {stopping.STEPS: budgets.get(rules.name, BUDGET_EPISODES) * rules.config.slots}

    def placed_in(self, run: Path) -> Self:
        return dataclasses.replace(self, parent=run, first_defaults=run_folders.began_with(run) == FIRST_RELEASE)

    def of_first_release(self) -> bool:
        """Such a trial keeps that release's defaults."""
        checkpoint = self.checkpoint()
        return self.first_defaults or bool(checkpoint and began_with(checkpoint) == FIRST_RELEASE)

    @property
    def folder(self) -> Path:
        """Its name has a digest of the settings, so that a trial never goes on from another's checkpoints."""
        settings = {key: value for key, value in self.config.items() if not _RESOURCE_KEYS.match(key)}
        name = f"{re.sub(r'[^A-Za-z0-9=,.+-]+', '_', self.label)[:80]}_{digest([self.run, settings])[:8]}"
        return self.parent / (f"{name}-{self.repeat + 1}" if self.repeat else name)

    def checkpoint(self) -> Path | None:
        """Where it would go on from."""
        return next(filter(is_whole, reversed(checkpoints(self.folder))), self.restore)

    def recorded_seed(self) -> int | None:
        """The one that it was started with, if it has a checkpoint of its own."""
        checkpoint = self.checkpoint()
        return read_progress(checkpoint).get("seed") if checkpoint and checkpoint != self.restore else None

    def recorded_workers(self) -> int | None:
        """As many as its checkpoint was made with, if it has one."""
        checkpoint = self.checkpoint()
        return read_progress(checkpoint).get("config", {}).get("workers", 1) if checkpoint else None

    def result(self) -> dict[str, float]:
        return last_result(checkpoint) if (checkpoint := self.checkpoint()) else {}

    def finished(self) -> bool:
        return stopping.share_done(self.stop, self.result()) == 1 or (self.folder / PRUNED_FILE).exists()

    def sources(self) -> Sources:
        start = self.config.get("initial_policy")
        weights = find_policy(Path(start)) / WEIGHTS_FILE if isinstance(start, str) and Path(start).exists() else None
        return sources_of([self.run, self.config], weights)

    def scenario(self) -> str | type | None:
        """The scenario behind ``env``, which may be its Gymnasium id; None for any other environment."""
        env = self.config["env"]
        gym_ids = {f"uav_marl/{name.replace('_v', '-v').capitalize()}": name for name in SCENARIOS}
        return env if is_scenario(env) else gym_ids.get(str(env).removeprefix("uav_marl:"))

    def rules(self) -> Rules | None:
        if (scenario := self.scenario()) is None:
            return None
        return open_scenario(scenario, self.config.get("env_config"), "config.env_config")


def _seed_stride(experiment: Experiment) -> int:
    """What a repeat adds to its seed: enough to pass all the seeds that the experiment lists."""
    listed = [value for axis in spaces.find_axes(experiment.config) if axis.path == ("seed",) for value in axis.values]
    seeds = [seed for seed in listed if isinstance(seed, int)] or [0]
    return max(seeds) - min(seeds) + 1


def make_trial(
    experiment: Experiment, point: Mapping[tuple[str, ...], Any], sample: int | None = None, repeat: int = 0
) -> Trial:
    """``sample`` counts a grid's ``num_samples``, and ``repeat`` how often a search has drawn this point before."""
    config = {**current_config(with_values(experiment.config, point)), "env": experiment.env}
    config["env_config"] = self_contained(experiment.env, config.get("env_config") or {})
    if isinstance(start := config.get("initial_policy"), str) and Path(start).exists():
        config["initial_policy"] = str(Path(start).resolve())
    if (again := sample or repeat) and isinstance(config.get("seed"), int):
        config["seed"] += again * _seed_stride(experiment)  # or the repeats would all be one run
        point = {**point, ("seed",): config["seed"]} if sample and ("seed",) in point else point
    words = [
        f"{path[-1]}={value:.3g}" if isinstance(value, float) else f"{path[-1]}={value}"
        for path, value in point.items()
    ]
    return Trial(
        experiment.run,
        config,
        experiment.stop,
        "_".join([algorithm_name(experiment.run), *words, *([] if sample is None else [str(sample)])]),
        {".".join(path): value for path, value in point.items()},
        experiment.checkpoint_config,
        experiment.search,
        experiment.restore and find_checkpoint(experiment.restore).resolve(),
        repeat=repeat,
    )


def ranges_of(experiment: Experiment) -> list[spaces.Axis]:
    """The axes that Optuna is to sample; none for a grid or a single run."""
    axes = spaces.find_axes(experiment.config)
    ranges = [axis for axis in axes if axis.kind != "grid_search"]
    if ranges and len(ranges) < len(axes):
        grid = next(axis for axis in axes if axis.kind == "grid_search")
        raise InputError(f"config.{grid.key}: Optuna cannot mix grid_search with ranges; make it a `choice`")
    return ranges


def planned_trials(experiment: Experiment) -> list[Trial]:
    """Every trial of a grid. For ranges, trials at their extremes, which are only there to be checked."""
    if ranges := ranges_of(experiment):
        return [make_trial(experiment, point) for point in spaces.extreme_points(ranges)]
    axes = spaces.find_axes(experiment.config)
    if (count := experiment.num_samples * math.prod(len(axis.values) for axis in axes)) > MAX_TRIALS:
        raise InputError(f"config: the grid has {count:,} trials, and the limit is {MAX_TRIALS:,}")
    samples = range(experiment.num_samples) if experiment.num_samples > 1 else [None]
    trials = [make_trial(experiment, point, sample) for sample in samples for point in spaces.grid_points(axes)]
    sharing: Counter[Path] = Counter()  # long labels are cut short, and not every setting is in the digest
    for index, trial in enumerate(trials):
        trials[index] = dataclasses.replace(trial, repeat=sharing[trial.folder])
        sharing[trial.folder] += 1
    return trials


def check_quickly(trial: Trial) -> None:
    """The checks that need neither Ray nor torch, which take seconds to import."""
    rules = trial.rules()
    own = ALGORITHMS.get(trial.run) if isinstance(trial.run, str) else None
    if own:
        given = {"lambda_" if key == "lambda" else key: value for key, value in trial.config.items()}
        rule = own[1].parse({key: value for key, value in given.items() if key in own[1].model_fields}, "config")
        if rules:
            if rule.num_envs_per_env_runner > (most := MAX_LINKS // rules.config.links):
                raise InputError(f"config.num_envs_per_env_runner: at most {most:,} worlds of this size fit a batch")
            rule.check_memory(Task.of(rules), rules.config.slots)
    metrics = rules.metric_names() if rules else None
    keys = [*trial.stop, *filter(None, [trial.checkpointing.checkpoint_score_attribute])]
    stopping.check_keys(keys, metrics, bool(trial.config.get("evaluation_interval")), complete=bool(own and rules))
    if trial.search and trial.search.metric not in (scores := ["reward", *metrics] if metrics else []):
        raise InputError(
            f"search.metric: must be one of a scenario's, {', '.join(scores)}; not {trial.search.metric!r}"
        )
