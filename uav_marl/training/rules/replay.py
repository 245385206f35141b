"""A replay buffer of joint transitions in flat arrays, with proportional priorities."""

import numpy as np

from uav_marl.physics.arrays import FloatArray, IntArray
from uav_marl.training.rules.rollout import Rows

_BLOCK = 128  # a draw picks a block by its sum and then a row in it, so it does not add up all priorities


class Replay:
    """Draws row k with ``P ∝ (|δ| + ε)^α``, and weighs it by ``(K·P)^−β`` for K rows. New rows get the top priority."""

    def __init__(self, capacity: int, alpha: float, beta: float, epsilon: float) -> None:
        self.capacity, self.alpha, self.beta, self.epsilon = capacity, alpha, beta, epsilon
        self.size = self._next = 0
        self._columns: Rows = {}
        self._blocks = np.zeros((-(-capacity // _BLOCK), _BLOCK))
        self._priorities = self._blocks.reshape(-1)
        self._block_sums = np.zeros(len(self._blocks))

    def add(self, rows: Rows, priorities: FloatArray | None = None) -> None:
        count = min(self.capacity, len(next(iter(rows.values()))))
        index = (self._next + np.arange(count)) % self.capacity
        for name, values in rows.items():
            if name not in self._columns:
                self._columns[name] = np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            self._columns[name][index] = values[-count:]
        self._set(index, (self._priorities.max() or 1.0) if priorities is None else priorities[-count:])
        self._next, self.size = (self._next + count) % self.capacity, min(self.size + count, self.capacity)

    def sample(self, uniform: FloatArray) -> tuple[IntArray, Rows]:
        """A row for each number in [0, 1): their indices, and their columns with the loss ``weight``."""
        ends = self._block_sums.cumsum()
        mass = uniform * ends[-1]
        block = np.minimum(ends.searchsorted(mass, "right"), (self.size - 1) // _BLOCK)
        within = mass - (ends[block] - self._block_sums[block])
        offset = (self._blocks[block].cumsum(1) <= within[:, None]).sum(1)
        index = np.minimum(block * _BLOCK + offset, self.size - 1)
        weight = (self.size * self._priorities[index] / ends[-1]) ** -self.beta
        rows = {name: values.take(index, 0) for name, values in self._columns.items()}
        return index, {**rows, "weight": weight.astype(np.float32)}

    def update_priorities(self, index: IntArray, errors: FloatArray) -> None:
        self._set(index, (np.abs(errors, dtype=np.float64) + self.epsilon) ** self.alpha)

    def _set(self, index: IntArray, priorities: FloatArray | float) -> None:
        self._priorities[index] = priorities
        block = index // _BLOCK
        self._block_sums[block] = self._blocks[block].sum(1)

    def get_arrays(self) -> Rows:
        rows = {name: values[: self.size].copy() for name, values in self._columns.items()}
        return {**rows, "priority": self._priorities[: self.size].copy(), "next": np.array(self._next)}

    def set_arrays(self, shards: list[Rows], shard: int, of: int) -> None:
        """Becomes one shard ``of`` several, from the `get_arrays` of however many there were, of any capacity."""
        Replay.__init__(self, self.capacity, self.alpha, self.beta, self.epsilon)
        same_split = len(shards) == of
        for arrays in [shards[shard]] if same_split else shards:
            rows = dict(arrays)
            start, size = int(rows.pop("next")), len(rows["priority"])
            oldest_first = np.roll(np.arange(size), -start)[slice(None) if same_split else slice(shard, None, of)]
            if same_split and size == self.capacity:
                self._next = start  # each row returns to its place, so the same numbers draw the same rows
            if len(oldest_first):
                rows = {name: values[oldest_first] for name, values in rows.items()}
                self.add(rows, rows.pop("priority"))
