"""What a runner hands to the algorithm."""

from dataclasses import dataclass

from uav_marl.physics.arrays import BoolArray, FloatArray, namespace

Rows = dict[str, FloatArray]


@dataclass
class Rollout:
    """Consecutive slots of one episode in each world, as columns on ``[slot, world, …]``: arrays, or tensors."""

    columns: dict[str, FloatArray]  # `inputs`, and what the module recorded; one more slot, after the last step
    rewards: FloatArray  # the team's, or each agent's on one more axis
    live: BoolArray  # false once a world's episode is over
    terminated: BoolArray  # the episode ended in this step, and nothing follows; truncation is not marked
    acted: BoolArray | None = None  # by agent, if the rewards are. `terminated` is then by agent too

    @property
    def earning(self) -> BoolArray:
        """Which of the rewards count."""
        return self.live if self.acted is None else self.acted

    @property
    def steps(self) -> int:
        return int(self.live.sum())

    def rows(self, columns: dict[str, FloatArray]) -> Rows:
        """The live steps of ``[slot, world, …]`` columns, on one axis."""
        if self.live.all():
            return {name: values.reshape(-1, *values.shape[2:]) for name, values in columns.items()}
        return {name: values[self.live] for name, values in columns.items()}

    def sequences(self, columns: dict[str, FloatArray], slots: int) -> Rows:
        """The same as ``[sequence, slot, …]``, with so many consecutive slots in each, and zeros after the last."""

        def cut(values: FloatArray) -> FloatArray:
            xp, missing = namespace(values), (-len(values) % slots, *values.shape[1:])
            padded = xp.concat([values, xp.zeros(missing, dtype=values.dtype, device=values.device)])
            return padded.reshape(-1, slots, *values.shape[1:]).swapaxes(1, 2)[self.live[::slots]]

        return {name: cut(values) for name, values in columns.items()}


@dataclass
class Sample:
    rollouts: list[Rollout]
    episodes: list[dict[str, FloatArray]]  # of those that ended: each world's return, length and means
    playing: bool  # whether episodes are still under way


def concatenated(parts: list[FloatArray]) -> FloatArray:
    return namespace(parts[0]).concat(parts)


def joined(tables: list[Rows]) -> Rows:
    """The columns that all tables have, end to end."""
    if len(tables) == 1:
        return tables[0]
    names = [name for name in tables[0] if all(name in table for table in tables)]
    return {name: concatenated([table[name] for table in tables]) for name in names}
