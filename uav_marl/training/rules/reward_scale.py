"""Puts rewards on a scale on which a critic's values are near 0 and about 1 in size, whatever their unit."""

import math
from dataclasses import dataclass

from uav_marl.physics.arrays import BoolArray, FloatArray, as_float, namespace


@dataclass
class RewardScale:
    mean: float = 0
    std: float = 0  # 0 until rewards have been seen

    def follow(self, rewards: FloatArray, weight: float) -> None:
        """Moves towards these rewards' mean and deviation by ``weight``; all the way, the first time."""
        weight = weight if self.std else 1
        xp = namespace(rewards)
        exact = xp.astype(rewards, xp.float64)
        self.mean += weight * (float(exact.mean()) - self.mean)
        self.std += weight * (float(xp.std(exact)) - self.std)
        if math.isclose(self.std, 0, abs_tol=1e-9):
            self.std = 1

    def apply(self, rewards: FloatArray, terminated: BoolArray, gamma: FloatArray | float, size: float) -> FloatArray:
        """Rewards whose discounted sum is ``size`` times the standardized reward per step.

        An episode that terminates earns 0 for ever after, which is not 0 on this scale. Its last step gets that
        future, so the best policy stays the same.
        """
        scaled = (1 - gamma) * (rewards - self.mean) - gamma * self.mean * terminated
        return as_float(scaled * (size / self.std))
