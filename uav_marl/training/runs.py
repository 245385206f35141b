"""A run of an experiment: its checks, its folder, its trials and their outcome."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from uav_marl.errors import InputError
from uav_marl.evaluation.files import prepare_folder
from uav_marl.names import class_paths
from uav_marl.training.experiments import Experiment, Search
from uav_marl.training.progress import plain
from uav_marl.training.trials import Trial, check_quickly, planned_trials, ranges_of

if TYPE_CHECKING:
    import pandas as pd

    from uav_marl.training.cluster import Cluster


@dataclass
class Outcome:
    folder: Path
    trials: list[Trial]  # of a search, the best first
    errors: dict[Path, str]
    trained: bool  # false if every trial had met its stop before
    ranking: "pd.DataFrame | None" = None


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        lock = filelock.FileLock(folder / ".lock", timeout=0).acquire()
    except filelock.Timeout:
        raise InputError(f"another process is training in {folder}") from None
    with lock:
        yield


class Run:
    """Making one checks all that can be checked without starting Ray."""

    def __init__(self, experiment: Experiment, resume: bool = False) -> None:
        if ranges_of(experiment) and experiment.search is None:
            experiment = experiment.model_copy(update={"search": Search()})
        self.experiment, self._resume = experiment, resume
        self._trials = planned_trials(experiment)
        for trial in self._trials:
            check_quickly(trial)
        self._storage = experiment.storage_path.expanduser().resolve()
        prepare_folder(self._storage)

        from uav_marl.training import building, searches  # these take seconds, so they come after the quick checks

        self._needs = [building.check(trial) for trial in self._trials]
        self._scheduler = searches.make_scheduler(experiment)

    def _folder(self) -> Path:
        """``name``, ``name-2``, ``name-3``…: the newest to resume, or else a new one."""
        name = self.experiment.name
        pattern = re.compile(rf"{re.escape(name)}(?:-(\d+))?")
        numbers = [int(match[1] or 1) for one in self._storage.iterdir() if (match := pattern.fullmatch(one.name))]
        folders = (self._storage / (f"{name}-{n}" if n > 1 else name) for n in itertools.count(max(numbers, default=1)))
        if self._resume and numbers:
            return next(folders)
        while True:
            with contextlib.suppress(FileExistsError):
                (folder := next(folders)).mkdir()
                return folder

    def train(self, cluster: "Cluster", report: Callable[[Trial, Mapping[str, float]], None]) -> Outcome:
        from uav_marl.training import searches, tuner

        experiment, sampled = self.experiment, bool(ranges_of(self.experiment))
        if experiment.restore and not self._resume and not sampled and all(trial.finished() for trial in self._trials):
            return Outcome(experiment.restore, self._trials, {}, trained=False)
        cluster.check_locally(self._needs)
        folder = self._folder()
        trials = [dataclasses.replace(trial, parent=folder) for trial in self._trials]
        earlier = (
            searches.sampled_trials(experiment, folder) if sampled else [one for one in trials if one.folder.exists()]
        )
        if not earlier and any(folder.glob("*/params.json")):
            raise InputError(f"--resume: the run in {folder} had other settings; leave the flag out, or use --restore")
        waiting = sum(trial.finished() for trial in earlier) < (experiment.num_samples if sampled else len(trials))
        errors: dict[Path, str] = {}
        options: dict[str, Any] = {"scheduler": self._scheduler, "time_budget_s": experiment.time_budget_s}
        if waiting:
            with locked(folder), _removed_if_unused(folder):
                cluster.connect(self._needs, class_paths(plain([[one.run, one.config] for one in trials])))
                if sampled:
                    errors = searches.run_search(experiment, folder, report, **options)
                else:
                    errors = tuner.run_listed(trials, report, experiment.max_failures, **options)
        outcome = Outcome(folder, searches.sampled_trials(experiment, folder) if sampled else trials, errors, waiting)
        if experiment.search:
            outcome.ranking, outcome.trials = searches.rank(experiment, experiment.search, outcome.trials, folder)
        return outcome


@contextlib.contextmanager
def _removed_if_unused(folder: Path) -> Iterator[None]:
    """A run that never started must not hide the one before it from ``--resume``."""
    try:
        yield
    finally:
        if not any(folder.glob("*/")):
            (folder / ".lock").unlink(missing_ok=True)
            folder.rmdir()
