"""The offloading policy that does nothing."""

import numpy as np

from uav_marl.physics.arrays import FloatArray
from uav_marl.world.planning_aids import Baseline


class Local(Baseline):
    """Hovers, and leaves every task to its user."""

    def act(self, observations: FloatArray) -> FloatArray:
        _, uav_m, _ = self.look(observations)
        return self.actions(np.zeros_like(uav_m), self.config.fly_s, offload=-1)
