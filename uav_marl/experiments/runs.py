"""A run of an experiment: its checks, its folder, its trials and their outcome."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uav_marl.config.errors import InputError
from uav_marl.config.files import prepare_folder
from uav_marl.config.names import class_paths
from uav_marl.experiments.experiment_files import Experiment, Search
from uav_marl.experiments.run_folders import RunFolders, check_unchanged, training_in
from uav_marl.experiments.trials import Trial, check_quickly, planned_trials, ranges_of
from uav_marl.training.rllib.progress import plain

if TYPE_CHECKING:
    import pandas as pd

    from uav_marl.training.cluster.connection import Cluster


@dataclass
class RunResult:
    folder: Path
    trials: list[Trial]  # of a search, the best first
    errors: dict[Path, str]
    trained: bool  # false if every trial had met its stop before
    ranking: "pd.DataFrame | None" = None


class Run:
    """Making one checks all that can be checked without starting Ray. ``others`` names the file's experiments."""

    def __init__(self, experiment: Experiment, resume: bool = False, others: Collection[str] = ()) -> None:
        if ranges_of(experiment) and experiment.search is None:
            experiment = experiment.model_copy(update={"search": Search()})
        self.experiment, self._resume, self._others = experiment, resume, others
        self._trials = planned_trials(experiment)
        for trial in self._trials:
            check_quickly(trial)
        self._storage = experiment.storage_path.expanduser().resolve()
        prepare_folder(self._storage)

        from uav_marl.experiments import building, searches  # these take seconds, so they come after the quick checks

        self._needs = [building.check(trial) for trial in self._trials]
        self._scheduler = searches.make_scheduler(experiment)
        self._sources = dict(experiment.script_sources)
        for trial in self._trials:
            self._sources |= trial.sources()

    def _trials_in(self, folder: Path) -> list[Trial]:
        """Those of this experiment's trials that were started there."""
        from uav_marl.experiments import searches

        if ranges_of(self.experiment):
            return searches.sampled_trials(self.experiment, folder)
        trials = (trial.placed_in(folder) for trial in self._trials)
        return [trial for trial in trials if trial.folder.exists()]

    def train(self, cluster: "Cluster", report: Callable[[Trial, Mapping[str, float]], None]) -> RunResult:
        from uav_marl.experiments import searches, sharing, tuner

        experiment, sampled = self.experiment, bool(ranges_of(self.experiment))
        if experiment.restore and not self._resume and not sampled and all(trial.finished() for trial in self._trials):
            return RunResult(experiment.restore, self._trials, {}, trained=False)
        cluster.check_locally(self._needs)
        folders = RunFolders(self._storage, experiment.name, self._others, lambda one: bool(self._trials_in(one)))
        folder = (self._resume and folders.newest()) or folders.new()
        spare = not experiment.search and cluster.has_idle(sharing.DEFAULT_WORKERS * len(self._trials))
        trials = [replace(trial.placed_in(folder), may_split=spare) for trial in self._trials]
        earlier = self._trials_in(folder)
        if not earlier and any(folder.glob("*/params.json")):
            raise InputError(f"--resume: the run in {folder} had other settings; leave the flag out, or use --restore")
        check_unchanged(folder, self._sources)
        waiting = sum(trial.finished() for trial in earlier) < (experiment.num_samples if sampled else len(trials))
        errors: dict[Path, str] = {}
        options: dict[str, Any] = {"scheduler": self._scheduler, "time_budget_s": experiment.time_budget_s}
        if waiting:
            with training_in(folder, experiment.name, self._sources):
                cluster.connect(self._needs, class_paths(plain([[one.run, one.config] for one in trials])))
                if sampled:
                    errors = searches.run_search(experiment, folder, report, **options)
                else:
                    errors = tuner.run_listed(trials, report, experiment.max_failures, **options)
        outcome = RunResult(folder, searches.sampled_trials(experiment, folder) if sampled else trials, errors, waiting)
        if experiment.search:
            outcome.ranking, outcome.trials = searches.rank(experiment, experiment.search, outcome.trials, folder)
        return outcome
