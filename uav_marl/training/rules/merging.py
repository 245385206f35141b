"""Merging what several workers have learnt, each by itself and from the same start."""

import statistics
from collections.abc import Collection, Sequence

import numpy as np

from uav_marl.training.rules.reward_scale import RewardScale
from uav_marl.training.rules.rollout import Rows


def merged_arrays(start: Rows, ends: Sequence[Rows], weights: Collection[str], gain: float) -> Rows:
    """``weights`` move by ``gain`` times the workers' mean change. The rest, such as Adam's moments, take the mean.

    The mean change goes no further than one worker's, but it is less noisy, and so bears a longer stride.
    """
    merged = {}
    for name in dict.fromkeys(name for end in ends for name in end):
        found = [end[name] for end in ends if name in end]  # Adam has no moments for what got no gradient
        if name in weights:
            merged[name] = start[name] + gain * np.mean([values - start[name] for values in found], 0)
        else:
            merged[name] = np.mean(found, 0) if found[0].dtype.kind == "f" else found[0]
    return {name: np.asarray(values) for name, values in merged.items()}


def merged_scale(scales: Sequence[RewardScale]) -> RewardScale:
    """Scales that are equal stay exactly as they are."""
    return RewardScale(statistics.mean(one.mean for one in scales), statistics.mean(one.std for one in scales))
