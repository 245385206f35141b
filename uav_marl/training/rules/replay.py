"""A replay buffer of joint transitions in flat arrays, with proportional priorities."""

from typing import Any

import numpy as np
import torch

from uav_marl.physics.arrays import FloatArray, IntArray, namespace, to_numpy
from uav_marl.training.rules.rollout import Rows

_BLOCK = 128  # a draw picks a block by its sum and then a row in it, so it does not add up all priorities


class Replay:
    """Draws row k with ``P ∝ (|δ| + ε)^α``, and weighs it by ``(K·P)^−β`` for K rows. New rows get the top priority.

    With a ``device``, the rows are tensors on it. The priorities, one number for each, are NumPy's in any case.
    """

    def __init__(self, capacity: int, alpha: float, beta: float, epsilon: float, device: Any = None) -> None:
        self._device = device
        self.capacity, self.alpha, self.beta, self.epsilon = capacity, alpha, beta, epsilon
        self.size = self._next = 0
        self._columns: Rows = {}
        self._blocks = np.zeros((-(-capacity // _BLOCK), _BLOCK))
        self._priorities = self._blocks.reshape(-1)
        self._block_sums = np.zeros(len(self._blocks))

    def _beside_rows(self, values: Any) -> Any:
        if self._device is None or isinstance(values, torch.Tensor):
            return values
        return torch.tensor(values, device=self._device)

    def _rows(self, index: IntArray) -> Rows:
        places = self._beside_rows(index)
        return {name: namespace(values).take(values, places, axis=0) for name, values in self._columns.items()}

    def _stored(self, index: IntArray) -> Rows:
        rows = {name: to_numpy(values) for name, values in self._rows(index).items()}
        return {**rows, "priority": self._priorities[: self.size].copy(), "next": np.array(self._next)}

    def add(self, rows: Rows, priorities: FloatArray | None = None) -> None:
        count = min(self.capacity, len(next(iter(rows.values()))))
        index = (self._next + np.arange(count)) % self.capacity
        places = self._beside_rows(index)
        for name, given in rows.items():
            values = self._beside_rows(given[-count:])
            if name not in self._columns:
                shape = self.capacity, *values.shape[1:]
                self._columns[name] = namespace(values).zeros(shape, dtype=values.dtype, device=values.device)
            self._columns[name][places] = values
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
        return index, {**self._rows(index), "weight": weight.astype(np.float32)}

    def update_priorities(self, index: IntArray, errors: FloatArray) -> None:
        self._set(index, (np.abs(errors, dtype=np.float64) + self.epsilon) ** self.alpha)

    def _set(self, index: IntArray, priorities: FloatArray | float) -> None:
        self._priorities[index] = priorities
        block = index // _BLOCK if len(index) < len(self._blocks) else slice(None)
        self._block_sums[block] = self._blocks[block].sum(1)

    def get_arrays(self) -> Rows:
        return self._stored(np.arange(self.size))

    def newest(self, count: int) -> Rows:
        """What a copy needs to `catch_up`, once ``count`` rows have been added here and not there."""
        return self._stored(np.arange(self._next - min(count, self.capacity), self._next) % self.capacity)

    def catch_up(self, news: Rows) -> None:
        rows = dict(news)
        priorities, end = rows.pop("priority"), int(rows.pop("next"))
        self._next = (end - len(next(iter(rows.values())))) % self.capacity
        self.add(rows)
        self._set(np.arange(self.size), priorities)

    def set_arrays(self, shards: list[Rows], shard: int, of: int) -> None:
        """Becomes one shard ``of`` several, from the `get_arrays` of however many there were, of any capacity."""
        Replay.__init__(self, self.capacity, self.alpha, self.beta, self.epsilon, self._device)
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
