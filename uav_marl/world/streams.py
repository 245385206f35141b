"""Random numbers for many worlds at once, each world with streams of its own.

A number is a hash (SplitMix64) of a stream's key and a counter. So all worlds draw in one array operation, where
NumPy's generators would need a Python call for each, and a value depends neither on the other worlds in the batch
nor on how many slots are drawn at a time.
"""

import math
import operator
import secrets
import zlib
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from uav_marl.errors import InputError
from uav_marl.physics.arrays import FloatArray, IntArray

Seed = int | Sequence[int] | IntArray

BLOCK_VALUES = 32_768  # drawn at a time: enough to spread NumPy's overhead, few enough to stay in the cache

_STEP = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = [(np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)), (np.uint64(27), np.uint64(0x94D049BB133111EB))]


def _mix(words: IntArray) -> IntArray:
    """SplitMix64's output function, in place."""
    for shift, factor in _ROUNDS:
        words ^= words >> shift
        words *= factor
    words ^= words >> np.uint64(31)
    return words


def checked_seed(seed: object) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or not 0 <= int(seed) < 2**64:
        raise InputError(f"a seed must be a whole number from 0 to 2**64 - 1, not {seed!r}")
    return operator.index(seed)


def scaled(uniform: FloatArray, bounds: tuple[float, float]) -> FloatArray:
    """Uniform numbers moved from ``[0, 1)`` to ``[low, high]``."""
    low, high = bounds
    return np.minimum(low + (high - low) * uniform, high)


class Stream:
    """One random stream for each world. Draws have the world on their first axis, after the slot in blocks."""

    def __init__(self, keys: IntArray, slots: int) -> None:
        self.worlds = len(keys)
        self.slots = slots
        self._keys = keys
        self._drawn = 0

    @classmethod
    def seeded(cls, seed: Seed | None, worlds: int, slots: int) -> Self:
        """From a seed for each world, or from one for all (world 0 then equals a single world with that seed)."""
        seed = secrets.randbits(64) if seed is None else seed
        if isinstance(seed, list | tuple | range) or (isinstance(seed, np.ndarray) and seed.ndim):
            if len(seed) != worlds:
                raise InputError(f"{len(seed)} seeds were given for {worlds} worlds")
            return cls(_mix(_mix(np.array([checked_seed(one) for one in seed], np.uint64) + _STEP)), slots)
        root = _mix(np.array([checked_seed(seed)], np.uint64) + _STEP)
        return cls(_mix(root + _STEP * np.arange(worlds, dtype=np.uint64)), slots)

    def child(self, name: str | int) -> "Stream":
        """An independent stream, fixed by this one's seeds and ``name``."""
        label = zlib.crc32(name.encode()) << 32 if isinstance(name, str) else name + 1
        return Stream(_mix(self._keys ^ np.uint64(label)), self.slots)

    def uniform(self, *shape: int) -> FloatArray:
        """``[world, *shape]`` in ``[0, 1)``."""
        return self._uniform(1, shape)[0]

    def normal(self, *shape: int) -> FloatArray:
        """``[world, *shape]``, standard normal."""
        return self._normal(1, shape)[0]

    def generators(self) -> list[np.random.Generator]:
        """A NumPy generator for each world, for what uniform and normal numbers cannot easily give."""
        return [np.random.default_rng(key) for key in self._keys.tolist()]

    def uniform_blocks(self, *shape: int) -> Iterator[FloatArray]:
        """What `uniform` would give slot after slot, without end, as blocks ``[slot, world, *shape]``."""
        while True:
            yield self._uniform(self._block_slots(shape), shape)

    def normal_blocks(self, *shape: int) -> Iterator[FloatArray]:
        """The same for `normal`."""
        while True:
            yield self._normal(self._block_slots(shape), shape)

    def _block_slots(self, shape: tuple[int, ...]) -> int:
        return max(1, min(self.slots + 1, BLOCK_VALUES // (self.worlds * math.prod(shape))))

    def _uniform(self, slots: int, shape: tuple[int, ...]) -> FloatArray:
        size = math.prod(shape)
        words = (size + 1) // 2  # a word makes two numbers
        counters = np.arange(self._drawn + 1, self._drawn + 1 + slots * words, dtype=np.uint64) * _STEP
        self._drawn += slots * words
        halves = _mix(self._keys[:, None] + counters.reshape(slots, 1, words)).view(np.uint32)
        halves >>= 8
        values = halves.view(np.int32).astype(np.float32)
        values *= 2.0**-24
        return values[..., :size].reshape(slots, self.worlds, *shape)

    def _normal(self, slots: int, shape: tuple[int, ...]) -> FloatArray:
        size = math.prod(shape)
        uniform = self._uniform(slots, (2, (size + 1) // 2))  # Box and Muller's pairs
        radius = np.sqrt(-2 * np.log(1 - uniform[:, :, 0]))
        angle_rad = (2 * math.pi) * uniform[:, :, 1]
        values = np.concatenate([radius * np.cos(angle_rad), radius * np.sin(angle_rad)], -1)
        return values[..., :size].reshape(slots, self.worlds, *shape)
