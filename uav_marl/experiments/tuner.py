"""Running trials through Tune."""

import logging
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray import tune

from uav_marl.config.errors import InputError, TrainingError
from uav_marl.config.files import write
from uav_marl.experiments import building
from uav_marl.experiments.trainable import TrialTrainable
from uav_marl.experiments.trials import PRUNED_FILE, Trial
from uav_marl.training.cluster.connection import most_resources, refuse_shortfall
from uav_marl.training.cluster.signals import Ending
from uav_marl.training.rllib.workers import room_for

Plan = Callable[[dict[str, Any]], Trial]
Report = Callable[[Trial, Mapping[str, float]], None]

SHORTFALL_PATIENCE_S = 60  # for a lost node to come back

_TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # trials write their own logs
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # only some results have a score
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",  # resuming does not use Tune's snapshots
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
}


@dataclass
class Watcher(tune.Callback):
    plan: Plan
    report: Report
    prunes: bool

    def __post_init__(self) -> None:
        self.errors: dict[Path, str] = {}
        self.ending = Ending()
        self._enough_at = time.monotonic()

    def __hash__(self) -> int:
        return id(self)

    def on_trial_result(
        self, iteration: int, trials: list[Any], trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        own = self.plan(trial.config)
        if "error" in result:
            self.errors[own.folder] = result["error"]
        else:
            self.report(own, result)

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        if self.prunes and trial.last_result.get("percent_done", 100) < 100 and "error" not in trial.last_result:
            write(self.plan(trial.config).folder / PRUNED_FILE, "")

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self.errors[self.plan(trial.config).folder] = (
            f"it died {trial.num_failures} times; the last: {trial.get_error()}"
        )

    def on_step_begin(self, iteration: int, trials: list[Any], **info: Any) -> None:
        if iteration == 0:
            self.ending.listen()

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        """Ends the wait of trials for which a cluster that has shrunk has no room."""
        if any(trial.status == "RUNNING" for trial in trials):
            self._enough_at = time.monotonic()
        elif time.monotonic() > self._enough_at + SHORTFALL_PATIENCE_S:
            waiting = [
                trial.placement_group_factory.required_resources for trial in trials if trial.status == "PENDING"
            ]
            refuse_shortfall(waiting, most_resources(), "; bring the lost nodes back, and go on with --resume")
            self._enough_at = time.monotonic()


def run_trials(
    plan: Plan, space: dict[str, Any], report: Report, max_failures: int, **tune_config: Any
) -> dict[Path, str]:
    """Runs the trial that ``plan`` makes of each point of ``space``. Returns the errors, by the trial's folder."""
    os.environ.update(_TUNE_ENVIRONMENT)
    logging.getLogger("ray.tune").setLevel(max(logging.getLogger("ray").level, logging.INFO) + 10)
    watcher = Watcher(plan, report, prunes=tune_config.get("scheduler") is not None)
    trainable = type("Trial", (TrialTrainable,), {"plan": staticmethod(plan)})
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        tuner = tune.Tuner(
            trainable,
            param_space=space,
            tune_config=tune.TuneConfig(reuse_actors=True, **tune_config),  # a new process takes seconds to import Ray
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[watcher],
                failure_config=tune.FailureConfig(max_failures=max_failures),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            with watcher.ending:
                tuner.fit()
        except InputError as error:
            raise TrainingError(str(error)) from None
    return watcher.errors


def run_listed(trials: list[Trial], report: Report, max_failures: int = 3, **tune_config: Any) -> dict[Path, str]:
    """Runs those of ``trials`` that are not finished. They have equal shares of the cluster."""
    waiting = [trial for trial in trials if not trial.finished()]
    if not waiting:
        return {}
    if ray.cluster_resources().get("CPU", 0) >= 2 * len(trials):
        waiting = [replace(one, room=room_for(building.algorithm_config(one)) // len(trials) or 1) for one in waiting]
    space = {"index": tune.grid_search(list(range(len(waiting))))}
    return run_trials(lambda point: waiting[point["index"]], space, report, max_failures, **tune_config)
