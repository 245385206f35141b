"""When users want service."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from uav_marl.physics.arrays import BoolArray, FloatArray
from uav_marl.world.sections import NUMBER, ONE_MEANS_BOTH, ORDERED, Section, Share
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

    def draw(self, users: int, random: Stream) -> Iterator[BoolArray]:
        """Who has demand ``[world, user]`` in each slot, from the steady state on."""
        shortest, longest = self.duration_slots
        left = np.searchsorted(self.steady_state().cumsum(), random.uniform(users), "right").astype(np.int32)
        yield left > 0
        for block in random.uniform_blocks(2, users):
            durations = shortest + (block[:, :, 1] * (longest - shortest + 1)).astype(np.int32)
            for started in durations * (block[:, :, 0] < self.probability):
                left = np.where(left > 1, left - 1, started)
                yield left > 0
