"""Each world's mean per slot of the reward and the metrics, in constant memory."""

from collections.abc import Mapping

import numpy as np

from uav_marl.physics.arrays import BoolArray, FloatArray, namespace, to_numpy


class EpisodeMeans:
    """A metric in ``counted_if`` leaves out the slots in which the other metric that it names is 0.

    With ``gaps``, a NaN is left out too.
    """

    def __init__(self, counted_if: Mapping[str, str], gaps: bool = False) -> None:
        self._counted_if, self._gaps = counted_if, gaps
        self._sums: dict[str, FloatArray] = {}
        self._slots: dict[str, FloatArray] = {}

    def add(self, rewards: FloatArray, metrics: Mapping[str, FloatArray], live: BoolArray | bool = True) -> None:
        """Adds a slot of the worlds that are ``live``."""
        xp = namespace(rewards)
        for name, values in {"reward": rewards, **metrics}.items():
            if name not in self._sums:
                self._sums[name], self._slots[name] = xp.zeros(
                    (2, len(rewards)), dtype=xp.float64, device=rewards.device
                )
            condition = self._counted_if.get(name, "")
            counted = live & (metrics[condition] != 0) if condition in metrics else live
            if self._gaps and name != "reward":
                counted = counted & ~xp.isnan(values)
            self._sums[name] += values if counted is True else xp.where(counted, values, 0)
            self._slots[name] += counted

    def totals(self, name: str) -> tuple[FloatArray, FloatArray]:
        """The sum, and the slots that counted. These and the means are NumPy's, wherever the worlds are."""
        return to_numpy(self._sums[name]), to_numpy(self._slots[name])

    def means(self) -> dict[str, FloatArray]:
        """NaN where no slot counted."""
        totals = {name: self.totals(name) for name in self._sums}
        return {name: sums / np.where(slots, slots, np.nan) for name, (sums, slots) in totals.items()}
