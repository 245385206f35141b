"""When users want service."""

from typing import Annotated

import numpy as np
from pydantic import Field

from uav_marl.config.sections import NUMBER, ONE_MEANS_BOTH, ORDERED, Section, Share
from uav_marl.physics.arrays import Constant, FloatArray, as_float, namespace
from uav_marl.world.streams import Stream

Duration = Annotated[int, Field(ge=1, le=1_000_000), NUMBER]


class Demand(Section):
    """An idle user starts a service with ``probability`` in each slot, and it lasts a uniform number of slots."""

    probability: Share = 0.5
    duration_slots: Annotated[tuple[Duration, Duration], ONE_MEANS_BOTH, ORDERED] = (3, 8)

    def steady_state(self) -> FloatArray:
        """The chance of having 0 (idle), 1, 2, … slots of service left, in the long run."""
        shortest, longest = self.duration_slots
        at_least = np.minimum((longest - np.arange(longest)) / (longest - shortest + 1), 1)
        weights = np.concatenate([[1 - self.probability], self.probability * at_least])
        return weights / weights.sum()

    def first_slots_left(self, users: int, random: Stream) -> FloatArray:
        """For how many slots each user ``[world, user]`` still wants service, drawn from the steady state."""
        uniform = random.uniform(users)
        xp, ends = namespace(uniform), Constant(self.steady_state().cumsum(), np.float64).like(uniform)
        return as_float(xp.searchsorted(ends, xp.astype(uniform, xp.float64), side="right"))

    def next_slots_left(self, slots_left: FloatArray, random: Stream) -> FloatArray:
        xp, started = namespace(slots_left), random.each_slot("uniform", (2, slots_left.shape[1]), self._started_slots)
        return xp.where(slots_left > xp.number(1), slots_left - xp.number(1), started)

    def _started_slots(self, uniform: FloatArray) -> FloatArray:
        shortest, longest = self.duration_slots
        durations = shortest + namespace(uniform).floor(uniform[..., 1, :] * (longest - shortest + 1))
        return durations * as_float(uniform[..., 0, :] < self.probability)
