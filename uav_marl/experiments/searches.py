"""Searches: Optuna over ranges, schedulers that end poor trials early, and the ranking."""

import itertools
import json
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
import yaml
from ray import tune
from ray.tune.schedulers import ASHAScheduler, MedianStoppingRule
from ray.tune.search.optuna import OptunaSearch

from uav_marl.config.errors import InputError
from uav_marl.config.files import write, write_csv
from uav_marl.config.names import suggest
from uav_marl.experiments.experiment_files import Experiment, Search
from uav_marl.experiments.stopping import OLD_KEYS, RETURN, STEPS, share_done
from uav_marl.experiments.trainable import SCORINGS
from uav_marl.experiments.trials import Trial, make_trial, ranges_of
from uav_marl.experiments.tuner import Report, run_trials
from uav_marl.training.rllib.progress import plain

_SCHEDULERS = {
    "FIFO": None,
    "ASHA": ASHAScheduler,
    "AsyncHyperBand": ASHAScheduler,
    "MedianStopping": MedianStoppingRule,
}
REPEAT = "__repeat__"  # among the sampled values: how often the same ones were drawn before


class _Sampler(OptunaSearch):
    def __init__(self, *args: Any, finished: list[dict[str, Any]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._taken = finished

    def suggest(self, trial_id: str) -> Any:
        if isinstance(sampled := super().suggest(trial_id), dict):
            repeats = ({**sampled, REPEAT: repeat} for repeat in itertools.count())
            self._taken.append(sampled := next(one for one in repeats if one not in self._taken))
        return sampled

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        """Tune's own wants a score in every result. Only the last matters to the sampler."""


def make_scheduler(experiment: Experiment) -> Any:
    """The one that the experiment names; ASHA for ranges, if it names none."""
    name = experiment.scheduler or ("ASHA" if ranges_of(experiment) else "FIFO")
    by_spelling = {known.lower(): cls for known, cls in _SCHEDULERS.items()}
    spelling = name.lower().replace("_", "").removesuffix("scheduler").removesuffix("rule")
    if spelling not in by_spelling:
        raise InputError(f"scheduler: {name!r} is unknown, or pauses trials. {suggest(name, _SCHEDULERS)}")
    if (cls := by_spelling[spelling]) is None:
        if experiment.scheduler_config:
            raise InputError("scheduler_config: has no effect on the scheduler FIFO; name ASHA or MedianStopping")
        return None
    options: dict[str, Any] = {"metric": RETURN, "mode": "max", "time_attr": "training_iteration"}
    if experiment.search and "time_attr" not in experiment.scheduler_config:
        options = {
            "metric": "score",
            "mode": experiment.search.mode,
            "time_attr": "percent_done",
            "grace_period": 100 / SCORINGS,
        }
        options |= {"reduction_factor": 2} if cls is ASHAScheduler else {}
    options |= {"max_t": 1e12} if cls is ASHAScheduler else {}  # the experiment's own stop ends a trial
    options |= experiment.scheduler_config
    try:
        return cls(
            **{key: OLD_KEYS.get(value, value) if isinstance(value, str) else value for key, value in options.items()}
        )
    except (TypeError, AssertionError) as error:
        raise InputError(f"scheduler_config: {error}") from None


def sampled_trials(experiment: Experiment, folder: Path) -> list[Trial]:
    """The trials that Optuna has started in a run's folder."""
    keys, trials = {axis.key: axis.path for axis in ranges_of(experiment)}, []
    for file in sorted(folder.glob("*/params.json")):
        params = json.loads(file.read_bytes())
        if params["varied"].keys() == keys.keys():
            point = {keys[key]: value for key, value in params["varied"].items()}
            trials.append(make_trial(experiment, point, None, params.get("repeat", 0)).placed_in(folder))
    return [trial for trial in trials if trial.folder.exists()]


def run_search(experiment: Experiment, folder: Path, report: Report, **tune_config: Any) -> dict[Path, str]:
    """Samples trials until there are ``num_samples``. Earlier ones inform the sampler, and go on if unfinished."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    assert experiment.search is not None
    axes, earlier = ranges_of(experiment), sampled_trials(experiment, folder)
    # A choice is sampled as an index, since Optuna takes only plain options.
    space = {
        axis.key: tune.choice(range(len(axis.values)))
        if axis.kind == "choice"
        else getattr(tune, axis.kind)(*axis.values)
        for axis in axes
    }

    def plan(sampled: dict[str, Any]) -> Trial:
        point = {
            axis.path: axis.values[sampled[axis.key]] if axis.kind == "choice" else sampled[axis.key] for axis in axes
        }
        return make_trial(experiment, point, None, sampled[REPEAT]).placed_in(folder)

    def as_sampled(trial: Trial) -> dict[str, Any]:
        values = {axis.key: (axis, trial.varied[axis.key]) for axis in axes}
        return {
            key: plain(axis.values).index(value) if axis.kind == "choice" else value
            for key, (axis, value) in values.items()
        }

    finished = [trial for trial in earlier if trial.finished()]
    if len(finished) >= experiment.num_samples:
        return {}
    searcher = _Sampler(
        OptunaSearch.convert_search_space(space),
        "score",
        experiment.search.mode,
        finished=[{**as_sampled(trial), REPEAT: trial.repeat} for trial in finished],
        points_to_evaluate=[as_sampled(trial) for trial in earlier if not trial.finished()],
        sampler=optuna.samplers.TPESampler(n_startup_trials=5, seed=experiment.search.seed + len(earlier)),
    )
    for trial in finished:
        searcher.add_evaluated_point(
            as_sampled(trial), trial.result().get("score"), pruned="score" not in trial.result()
        )
    samples = experiment.num_samples - len(finished)
    return run_trials(
        plan, {}, report, experiment.max_failures, search_alg=searcher, num_samples=samples, **tune_config
    )


def rank(experiment: Experiment, search: Search, trials: list[Trial], folder: Path) -> tuple[pd.DataFrame, list[Trial]]:
    """Writes ``trials.csv``, and the best trial as ``best.yaml``. Trials that ran to the end rank above the rest."""
    sign = -1 if search.mode == "max" else 1
    results = {trial.folder: trial.result() for trial in trials}
    ranked = sorted(
        (trial for trial in trials if "score" in results[trial.folder]),
        key=lambda trial: (share_done(trial.stop, results[trial.folder]) < 1, sign * results[trial.folder]["score"]),
    )
    table = pd.DataFrame(
        {
            **trial.varied,
            "steps": results[trial.folder][STEPS],
            search.metric: results[trial.folder]["score"],
            "folder": trial.folder.name,
        }
        for trial in ranked
    )
    if ranked:
        write_csv(table, folder / "trials.csv")
        config = dict(ranked[0].config)
        best = {"run": experiment.run, "env": config.pop("env"), "stop": ranked[0].stop, "config": config}
        write(
            folder / "best.yaml",
            yaml.safe_dump({f"{experiment.name}-best": plain(best)}, sort_keys=False, allow_unicode=True),
        )
    return table, ranked
