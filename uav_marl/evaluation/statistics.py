"""Means and paired differences with 95% intervals."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit


class Estimate(NamedTuple):
    mean: float
    half_width: float  # of the 95% interval; NaN from a single value

    def __str__(self) -> str:
        """Both numbers to the interval's second digit, but to no more than five significant ones."""
        if math.isnan(self.mean):
            return "n/a"
        if not self.half_width > 0:
            return f"{self.mean:.4g}"
        size = max(self.half_width, abs(self.mean) / 1000)
        decimals = min(6, max(0, 1 - math.floor(math.log10(size))))
        return f"{self.mean:.{decimals}f} ± {self.half_width:.{decimals}f}"


def estimate(values: Any) -> Estimate:
    """Student's interval for the mean of independent values. NaNs are left out."""
    values = np.asarray(values, float)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan, math.nan)
    error = values.std(ddof=1) / math.sqrt(len(values))
    return Estimate(float(values.mean()), float(stdtrit(len(values) - 1, 0.975) * error))


def summarize(episodes: pd.DataFrame) -> dict[str, dict[str, Estimate]]:
    """For each metric of `evaluate`'s table, each policy's estimate. ``reward − first`` is paired by seed."""
    policies = list(episodes["policy"].unique())
    summary = {}
    for metric in episodes.columns.drop(["policy", "seed"]):
        by_seed = episodes.pivot(index="seed", columns="policy", values=metric)
        summary[metric] = {policy: estimate(by_seed[policy]) for policy in policies}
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
