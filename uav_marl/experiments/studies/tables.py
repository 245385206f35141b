"""From a study's episodes to its tidy tables."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from uav_marl.config.errors import InputError
from uav_marl.config.files import plain_text, write_csv
from uav_marl.evaluation.statistics import Estimate, estimate_over_runs, percent_change
from uav_marl.experiments.studies.study import BASE, Claim, Study
from uav_marl.physics.arrays import FloatArray

TABLES = ["runs", "summary", "claims", "curves", "snapshots"]
VERDICTS = ["does not hold", "unclear", "holds"]  # the worst first
WHERE = ["case", "sweep", "value", "method"]
TOTAL_COST = "total_cost"  # the negative reward, which is what the MADRL-ZX paper plots

# By case, sweep, value and method: a table from `evaluate` for each training run, by its seed.
Episodes = dict[tuple[str, str, float | None, str], dict[int | None, pd.DataFrame]]


def _matrix(runs: dict[int | None, pd.DataFrame], metric: str) -> FloatArray:
    return pd.DataFrame([table[metric].to_numpy() for table in runs.values()]).to_numpy()


def _metrics(runs: dict[int | None, pd.DataFrame]) -> list[str]:
    return list(next(iter(runs.values())).columns.drop("seed"))


def run_table(episodes: Episodes) -> pd.DataFrame:
    """Each training run's means."""
    rows = [
        {**dict(zip(WHERE, where, strict=True)), "training_seed": seed, **table.drop(columns="seed").mean()}
        for where, runs in episodes.items()
        for seed, table in runs.items()
    ]
    return pd.DataFrame(rows)


def summary_table(episodes: Episodes) -> pd.DataFrame:
    """Each method's mean of each metric, and half the width of its 95% interval."""
    rows = [
        [*where, metric, *estimate_over_runs(values := _matrix(runs, metric)), *values.shape]
        for where, runs in episodes.items()
        for metric in _metrics(runs)
    ]
    return pd.DataFrame(rows, columns=[*WHERE, "metric", "mean", "half_width", "runs", "episodes"])


def _estimates(study: Study, claim: Claim, case: str, episodes: Episodes) -> Iterator[tuple[str, Estimate]]:
    """Each comparison that the claim covers, and what it is of."""
    values: Any = claim.at or (study.all_cases[case].sweeps[claim.sweep].values if claim.sweep else [None])
    rivals = claim.against or [claim.method if claim.against_at is not None else None]
    for value, rival in itertools.product(values, rivals):
        runs = episodes[case, claim.sweep or BASE, value, claim.method]
        note = ([f"at {value:g}"] if len(values) > 1 else []) + ([f"against {rival}"] if len(rivals) > 1 else [])
        if rival is None:
            yield " ".join(note), estimate_over_runs(_matrix(runs, claim.metric))
            continue
        others = episodes[case, claim.sweep or BASE, value if claim.against_at is None else claim.against_at, rival]
        own, base = _matrix(runs, claim.metric), _matrix(others, claim.metric)
        if min(len(own), len(base)) > 1:  # runs pair up in order; a policy that was not trained pairs with each
            own, base = own[: len(base)], base[: len(own)]
        yield " ".join(note), percent_change(own, base) if claim.percent else estimate_over_runs(own - base)


def _judged(claim: Claim, estimate: Estimate) -> tuple[int, float]:
    """An index into `VERDICTS`, and by how much the interval's worse end clears the bound."""
    sign, bound = (1, claim.above) if claim.below is None else (-1, claim.below)
    assert bound is not None
    margin, half_width = sign * (estimate.mean - bound), estimate.half_width
    if math.isnan(margin - half_width):
        return 1, -math.inf
    return 2 if margin > half_width else 0 if margin < -half_width else 1, margin - half_width


def claim_table(study: Study, episodes: Episodes) -> pd.DataFrame:
    """A claim holds if all its intervals are on the right side of the bound, and fails if one is wholly beyond it."""
    rows = []
    for claim, case in [(one, case) for one in study.claims for case in one.cases]:
        estimates = _estimates(study, claim, case, episodes)
        judged = [(_judged(claim, estimate), note, estimate) for note, estimate in estimates]
        (verdict, _), note, estimate = min(judged, key=lambda one: one[0])
        rows.append([claim.text, claim.paper, *estimate, "%" * claim.percent, note, VERDICTS[verdict], case])
    return pd.DataFrame(rows, columns=["claim", "paper", "mean", "half_width", "unit", "worst_case", "verdict", "case"])


def write_tables(folder: Path, tables: dict[str, pd.DataFrame]) -> None:
    for name in TABLES:
        if len(tables[name].columns):
            write_csv(tables[name], folder / f"{name}.csv", digits=5 if name in ("curves", "snapshots") else 7)
        else:
            (folder / f"{name}.csv").unlink(missing_ok=True)  # or an earlier one would pass for this study's


def read_table(folder: Path, name: str) -> pd.DataFrame:
    path, text = folder / f"{name}.csv", ["case", "sweep", "method", "metric", "claim", "paper", "unit", "worst_case"]
    if not path.exists():
        raise InputError(f"{path}: no such file; run the study without --plot-only first")
    # Only a number can be missing: a method may be called "NA".
    missing = {column: [""] for column in pd.read_csv(path, nrows=0).columns.difference(text)}
    return pd.read_csv(path, converters=dict.fromkeys(text, plain_text), keep_default_na=False, na_values=missing)
