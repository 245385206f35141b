"""What a runner hands to the algorithm."""

from dataclasses import dataclass

import numpy as np

from uav_marl.physics.arrays import BoolArray, FloatArray

Rows = dict[str, FloatArray]


@dataclass
class Rollout:
    """Consecutive slots of one episode in each world, as columns on ``[slot, world, …]``."""

    columns: dict[str, FloatArray]  # `inputs`, and what the module recorded; one more slot, after the last step
    rewards: FloatArray
    live: BoolArray  # false once a world's episode is over
    terminated: BoolArray  # the episode ended in this step, and nothing follows; truncation is not marked

    @property
    def steps(self) -> int:
        return int(self.live.sum())

    def rows(self, columns: dict[str, FloatArray]) -> Rows:
        """The live steps of ``[slot, world, …]`` columns, on one axis."""
        if self.live.all():
            return {name: values.reshape(-1, *values.shape[2:]) for name, values in columns.items()}
        return {name: values[self.live] for name, values in columns.items()}


@dataclass
class Sample:
    rollouts: list[Rollout]
    episodes: list[dict[str, FloatArray]]  # of those that ended: each world's return, length and means
    playing: bool  # whether episodes are still under way


def joined(tables: list[Rows]) -> Rows:
    """The columns that all tables have, end to end."""
    if len(tables) == 1:
        return tables[0]
    names = [name for name in tables[0] if all(name in table for table in tables)]
    return {name: np.concatenate([table[name] for table in tables]) for name in names}
