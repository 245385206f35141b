"""Each world's mean per slot of the reward and the metrics, in constant memory."""

from collections.abc import Mapping

import numpy as np

from uav_marl.physics.arrays import BoolArray, FloatArray


class EpisodeMeans:
    """A metric in ``counted_if`` leaves out the slots in which the other metric that it names is 0.

    With ``gaps``, a NaN is left out too.
    """

    def __init__(self, counted_if: Mapping[str, str], gaps: bool = False) -> None:
        self._counted_if, self._gaps = counted_if, gaps
        self.sums: dict[str, FloatArray] = {}
        self.slots: dict[str, FloatArray] = {}

    def add(self, rewards: FloatArray, metrics: Mapping[str, FloatArray], live: BoolArray | bool = True) -> None:
        """Adds a slot of the worlds that are ``live``."""
        for name, values in {"reward": rewards, **metrics}.items():
            if name not in self.sums:
                self.sums[name], self.slots[name] = np.zeros((2, len(rewards)))
            condition = self._counted_if.get(name, "")
            counted = live & (metrics[condition] != 0) if condition in metrics else live
            if self._gaps and name != "reward":
                counted = counted & ~np.isnan(values)
            np.add(self.sums[name], values, out=self.sums[name], where=counted)
            self.slots[name] += counted

    def means(self) -> dict[str, FloatArray]:
        """NaN where no slot counted."""
        return {name: sums / np.where(self.slots[name], self.slots[name], np.nan) for name, sums in self.sums.items()}
