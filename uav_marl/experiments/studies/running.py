"""Running a study: training what is missing, evaluating everything on the same episodes, and making its tables."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from uav_marl.config.errors import InputError, TrainingError
from uav_marl.config.names import class_paths, suggest
from uav_marl.config.sections import merged
from uav_marl.experiments.experiment_files import Checkpointing, make_experiment, read_experiments
from uav_marl.experiments.run_folders import training_in
from uav_marl.experiments.sources import Sources, sources_of
from uav_marl.experiments.stopping import STEPS
from uav_marl.experiments.studies import tables
from uav_marl.experiments.studies.scoring import Entry, episodes_of
from uav_marl.experiments.studies.snapshots import snapshot_table
from uav_marl.experiments.studies.study import BASE, Method, Point, Study
from uav_marl.experiments.trial_log import read_results
from uav_marl.experiments.trials import Trial, check_quickly, planned_trials
from uav_marl.policies.folders import PROGRESS_FILE
from uav_marl.scenarios.files import is_scenario_file, open_scenario, read_scenario
from uav_marl.training.rllib.inheritance import first_defaults
from uav_marl.training.rllib.progress import digest, plain
from uav_marl.training.rules.settings import ALGORITHMS
from uav_marl.world.real_places import with_paths_from

if TYPE_CHECKING:
    from uav_marl.training.cluster.connection import Cluster

CURVE_POINTS = 50
QUICK_EPISODES, QUICK_ITERATIONS, QUICK_SEEDS = 10, 2, 2

Update = Callable[[str, float, str], None]
Scenario = tuple[Any, dict[str, Any]]  # `env` and `env_config`


def _sources(trial: Trial) -> Sources:
    if trial.sources():
        from uav_marl.experiments import building

        check_quickly(trial)
        building.check(trial)  # the user's classes are built, so that what they read is known
    return trial.sources() | sources_of([], trial.restore and trial.restore / PROGRESS_FILE)


def _with_kept_layout(env: Any, env_config: dict[str, Any], seed: int) -> Scenario:
    """Users start every episode where they start the first that is played in training with ``seed``."""
    from uav_marl.training.rules.seeds import episode_seeds

    batch = open_scenario(env, env_config).batch()
    batch.reset(episode_seeds(seed, runner=0, iteration=0, episode=0, worlds=1))
    layout = {"kind": "points", "positions_m": batch.state.users.position_m[0].tolist()}
    users = {**env_config.get("users", {}), "layout": layout}
    return env, {**env_config, "area_m": list(batch.config.area_m), "users": users}


def _defaults(trial: Trial) -> dict[str, Any] | None:
    if trial.run not in ALGORITHMS:
        return None
    rule = ALGORITHMS[trial.run][1]
    return rule.parse({}).model_dump() | (first_defaults(rule) if trial.first_defaults else rule.network_defaults)


class StudyRun:
    """Making one checks the whole study. Its trials live in ``out/runs``, under a digest of their settings."""

    def __init__(self, study: Study, source: Path, out: Path, quick: bool) -> None:
        self.study, self._source, self._quick = study, source, quick
        self._work = out.resolve() / "runs"
        self.entries = [entry for point in study.points() for entry in self._entries(point)]
        # A seed of every method comes before the next seed of any, so that a method that fails does so early.
        in_turn = sorted(self.entries, key=lambda one: (one.point.sweep != BASE, one.seed or 0))
        self.trials = list({one.source.folder: one.source for one in in_turn if isinstance(one.source, Trial)}.values())
        for trial in self.trials:
            check_quickly(trial)
        for entry in self.entries:
            if not isinstance(entry.source, Trial):
                entry.policy()
        self._check_metrics()

    def _check_metrics(self) -> None:
        for name, case in self.study.all_cases.items():
            rules = next(entry.rules for entry in self.entries if entry.point.case == name)
            known = ["reward", tables.TOTAL_COST, *rules.metric_names()]
            for metric in *case.columns, *(part.metric for part in self.study.parts.values() if name in part.cases):
                if metric not in known:
                    raise InputError(f"{rules.name} has no metric {metric!r}. {suggest(metric, known)}")

    def _scenario(self, env: str, env_config: Mapping[str, Any]) -> Scenario:
        return read_scenario(
            self._source / env if is_scenario_file(env) else env, with_paths_from(self._source, env_config)
        )

    def _entries(self, point: Point) -> list[Entry]:
        if self._quick:
            seeds = point.seeds[: QUICK_SEEDS if point.sweep == BASE else 1]
            point = dataclasses.replace(point, seeds=seeds, episodes=QUICK_EPISODES)
        case = self.study.all_cases[point.case]
        here, own = (self._scenario(point.env, one.env_config) for one in (point, case))
        if not case.keep_layout:
            return self._entries_in(point, here, own)
        entries = []
        for seed in point.seeds:
            kept = (_with_kept_layout(*scenario, seed) for scenario in (here, own))
            found = self._entries_in(dataclasses.replace(point, seeds=(seed,)), *kept)
            entries += [dataclasses.replace(entry, seed=seed) for entry in found]
        return entries

    def _entries_in(self, point: Point, here: Scenario, own: Scenario) -> list[Entry]:
        """``here`` is the point's scenario, and ``own`` that of its case, which methods learn on unless retrained."""
        rules = open_scenario(*here)
        moved = rules.config != open_scenario(*own).config
        counts = [(one.config.users.count, one.config.uavs.count) for one in (rules, open_scenario(*own))]
        entries = []
        for label, method in point.methods.items():
            for index, policy in enumerate(method.policy):
                found = str(self._source / policy) if (self._source / policy).exists() else policy
                entries.append(
                    Entry(point, label, index if len(method.policy) > 1 else None, rules, found, method.network)
                )
            for seed in point.seeds if method.experiment else ():
                changes = {**point.retrain.get(label, {}), "seed": seed}
                trial = self._trial(label, method, changes, *(here if moved and label in point.retrain else own))
                flat = trial.config.get("network", "flat") in ("flat", "actors")
                if flat and counts[0] != counts[1] and label not in point.retrain:
                    raise InputError(f"sweeps.{point.sweep}.retrain: must list {label!r}, whose network has one size")
                entries.append(Entry(point, label, seed, rules, trial, trial.config.get("network")))
        return entries

    def _trial(
        self, label: str, method: Method, changes: dict[str, Any], env: Any, env_config: dict[str, Any]
    ) -> Trial:
        flags: dict[str, Any] = {"config": changes} | (
            {"stop": {"training_iteration": QUICK_ITERATIONS}} if self._quick else {}
        )
        if isinstance(method.experiment, str):
            experiments = read_experiments(self._source / method.experiment, flags)
        else:
            experiments = [make_experiment("study", {"env": env, **(method.experiment or {})}, flags, self._source)]
        experiment = experiments[0]
        # Of the experiment's own scenario, only how the agents see and steer is kept.
        interface = {key: value for key, value in experiment.config.get("env_config", {}).items() if key == "interface"}
        config = {**experiment.config, "env_config": merged(env_config, interface)}
        trials = planned_trials(experiment.model_copy(update={"env": env, "config": config}))
        if len(experiments) > 1 or len(trials) > 1:
            raise InputError(f"methods.{label}: its experiment must be a single trial, apart from the seed")
        for key in {"time_budget_s", "scheduler", "scheduler_config"} & experiment.model_fields_set:
            raise InputError(
                f"methods.{label}: its experiment's {key} has no effect in a study, where all train to the stop"
            )
        # A trial's folder ignores the stop, the defaults and the user's code. A study's must not.
        trial = trials[0].placed_in(self._work)
        sources = experiment.script_sources | _sources(trial)
        fixed = digest([trial.stop, _defaults(trial), *sorted(sources)])[:6]
        return dataclasses.replace(
            trial,
            label=f"{label[:40]}_seed={changes['seed']}_{fixed}",
            checkpointing=Checkpointing(num_to_keep=1),
            search=None,
        )

    def run(self, make_cluster: Callable[[], "Cluster"], update: Update, cores: int | None) -> dict[str, pd.DataFrame]:
        """The study's tables, by name. ``cores`` limits those on which this machine evaluates."""
        self._work.mkdir(parents=True, exist_ok=True)
        with training_in(self._work, self.study.title, {}):
            if waiting := [trial for trial in self.trials if not trial.finished()]:
                self._train(waiting, make_cluster(), update)
            episodes: tables.Episodes = defaultdict(dict)
            played = episodes_of(self.entries, cores, lambda share: update("evaluating", share, ""))
            for entry, table in zip(self.entries, played, strict=True):
                episodes[entry.point.case, entry.point.sweep, entry.point.value, entry.method][entry.seed] = table
            return {
                "runs": tables.run_table(episodes),
                "summary": tables.summary_table(episodes),
                "claims": tables.claim_table(self.study, episodes),
                "curves": self._curves(),
                "snapshots": self._snapshots(),
            }

    def _train(self, waiting: list[Trial], cluster: "Cluster", update: Update) -> None:
        from uav_marl.experiments import building, tuner

        needs = [building.check(trial) for trial in waiting]
        cluster.check_locally(needs)
        cluster.connect(needs, class_paths(plain([[trial.run, trial.config] for trial in waiting])))
        done = {trial.folder: 0.0 for trial in waiting}

        def report(trial: Trial, result: Mapping[str, float]) -> None:
            done[trial.folder] = result["percent_done"] / 100
            finished = sum(share == 1 for share in done.values())
            update("training", sum(done.values()) / len(done), f"{finished} of {len(done)} runs done")

        if errors := tuner.run_listed(waiting, report):
            raise TrainingError("\n".join(f"{folder} failed: {error}" for folder, error in errors.items()))

    def _curves(self) -> pd.DataFrame:
        """The training episodes' means at each case's own settings, in a bounded number of points."""
        curves = [pd.DataFrame(columns=["case", "method", "training_seed", "steps"])]
        for entry in self.entries:
            if entry.point.sweep == BASE and isinstance(entry.source, Trial):
                results = read_results(entry.source.folder)
                names = ["reward", *entry.rules.metric_names()]
                results = results.reindex(columns=[STEPS, *(f"env_runners/{name}" for name in names)]).set_axis(
                    ["steps", *names], axis=1
                )
                curve = results.groupby(np.arange(len(results)) // math.ceil(len(results) / CURVE_POINTS)).mean()
                curve[tables.TOTAL_COST] = -curve["reward"]
                curves.append(
                    curve.astype({"steps": int}).assign(
                        case=entry.point.case, method=entry.method, training_seed=entry.seed
                    )
                )
        return pd.concat(curves, ignore_index=True)

    def _snapshots(self) -> pd.DataFrame:
        wanted = {(one.case, one.method) for one in self.study.figures.values() if one.kind == "snapshot"}
        first = {(one.point.case, one.method): one for one in reversed(self.entries) if one.point.sweep == BASE}
        parts = [
            snapshot_table(entry.rules, entry.policy()).assign(case=case, method=method)
            for (case, method), entry in first.items()
            if (case, method) in wanted
        ]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
