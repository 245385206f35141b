"""Means, interquartile means and paired differences, with 95% intervals."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

IQM = "reward (IQM)"
RESAMPLES = 2000
RESAMPLED_AT_ONCE = 1_000_000  # values


def _decimals(value: float, half_width: float) -> int:
    """To the interval's second digit, but to no more than five significant ones."""
    return min(6, max(0, 1 - math.floor(math.log10(max(half_width, abs(value) / 1000)))))


class Estimate(NamedTuple):
    mean: float
    half_width: float  # of the 95% interval; NaN from a single value

    def __str__(self) -> str:
        if math.isnan(self.mean):
            return "n/a"
        if not self.half_width > 0:
            return f"{self.mean:.4g}"
        decimals = _decimals(*self)
        return f"{self.mean:.{decimals}f} ± {self.half_width:.{decimals}f}"


class Interval(NamedTuple):
    """A value, and the ends of a 95% interval that need not lie evenly about it."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        if not self.high > self.low:
            return str(Estimate(self.value, math.nan))
        return "{1:.{0}f} [{2:.{0}f}, {3:.{0}f}]".format(_decimals(self.value, (self.high - self.low) / 2), *self)


def estimate(values: Any) -> Estimate:
    """Student's interval for the mean of independent values. NaNs are left out."""
    values = np.asarray(values, float)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan, math.nan)
    error = values.std(ddof=1) / math.sqrt(len(values))
    return Estimate(float(values.mean()), float(stdtrit(len(values) - 1, 0.975) * error))


def _middle_mean(values: Any) -> Any:
    """As SciPy's ``trim_mean(values, 0.25, -1)``, which takes longer to import than this takes to run."""
    cut = values.shape[-1] // 4
    return np.sort(values)[..., cut : values.shape[-1] - cut].mean(-1)


def interquartile_mean(values: Any) -> Interval:
    """The mean without the lowest and the highest quarter, with a percentile bootstrap that is the same each time."""
    values = np.asarray(values, float)
    values = np.sort(values[~np.isnan(values)])
    if len(values) < 2:
        return Interval(estimate(values).mean, math.nan, math.nan)
    random, at_once = np.random.default_rng(0), int(np.clip(RESAMPLED_AT_ONCE // len(values), 1, RESAMPLES))
    means = [_middle_mean(random.choice(values, (at_once, len(values)))) for _ in range(0, RESAMPLES, at_once)]
    return Interval(float(_middle_mean(values)), *np.quantile(means, [0.025, 0.975]).tolist())


def summarize(episodes: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """For each metric of `evaluate`'s table, each policy's estimate. ``reward − first`` is paired by seed."""
    policies = list(episodes["policy"].unique())
    summary: dict[str, dict[str, Any]] = {}
    for metric in episodes.columns.drop(["policy", "seed"]):
        by_seed = episodes.pivot(index="seed", columns="policy", values=metric)
        summary[metric] = {policy: estimate(by_seed[policy]) for policy in policies}
        if metric == "reward":
            summary[IQM] = {policy: interquartile_mean(by_seed[policy]) for policy in policies}
        if metric == "reward" and len(policies) > 1:
            first = by_seed[policies[0]]
            summary["reward − first"] = {policy: estimate(by_seed[policy] - first) for policy in policies[1:]}
    return summary


def estimate_over_runs(values: Any) -> Estimate:
    """For ``[training run, episode]``, where all runs meet the same episodes: both spreads count.

    The two variances of the mean are added, with Welch and Satterthwaite's degrees of freedom.
    """
    values = np.asarray(values, float)
    values = values[:, ~np.isnan(values).any(0)]
    if 1 in values.shape or not values.size:
        return estimate(values.ravel())
    margins = values.mean(1), values.mean(0)
    parts = [means.var(ddof=1) / len(means) for means in margins]
    if not (variance := sum(parts)):
        return Estimate(float(values.mean()), 0)
    freedom = 1 / sum((part / variance) ** 2 / (len(means) - 1) for part, means in zip(parts, margins, strict=True))
    return Estimate(float(values.mean()), float(stdtrit(freedom, 0.975) * math.sqrt(variance)))


def percent_change(values: Any, base: Any) -> Estimate:
    """``100·(mean − base's mean) / |base's mean|`` for paired tables like those above, by the delta method."""
    mean, base_mean = np.nanmean(values), np.nanmean(base)
    if not base_mean:
        return Estimate(math.nan, math.nan)
    spread = estimate_over_runs((values - mean / base_mean * base) / abs(base_mean))
    return Estimate(float(100 * (mean - base_mean) / abs(base_mean)), 100 * spread.half_width)
