"""Random numbers for many worlds at once, each world with streams of its own.

A number is a hash (SplitMix64) of a stream's key and a counter. So all worlds draw in one array operation, where
NumPy's generators would need a Python call for each, and a value depends neither on the other worlds in the batch
nor on how many slots are drawn at a time.
"""

import copy
import math
import operator
import secrets
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.physics.arrays import FloatArray, IntArray, as_float, namespace, shifted_right

Seed = int | Sequence[int] | IntArray

BLOCK_VALUES = 32_768  # drawn at a time: enough to spread NumPy's overhead, few enough to stay in the cache


def _signed(word: int) -> int:
    return word - 2**64 if word >= 2**63 else word


_STEP = _signed(0x9E3779B97F4A7C15)
_ROUNDS = (30, _signed(0xBF58476D1CE4E5B9)), (27, _signed(0x94D049BB133111EB))


def _mix(words: IntArray) -> IntArray:
    """SplitMix64's output function, in place."""
    for shift, factor in _ROUNDS:
        words ^= shifted_right(words, shift)
        words *= factor
    words ^= shifted_right(words, 31)
    return words


def checked_seed(seed: object) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or not 0 <= int(seed) < 2**64:
        raise InputError(f"a seed must be a whole number from 0 to 2**64 - 1, not {seed!r}")
    return operator.index(seed)


def seed_keys(seed: Seed | None, worlds: int) -> IntArray:
    """From a seed for each world, or from one for all (world 0 then equals a single world with that seed)."""
    seed = secrets.randbits(64) if seed is None else seed.tolist() if hasattr(seed, "tolist") else seed
    each = isinstance(seed, list | tuple | range)
    seeds: Any = seed if each else [seed]
    if each and len(seeds) != worlds:
        raise InputError(f"{len(seeds)} seeds were given for {worlds} worlds")
    roots = _mix(np.array([checked_seed(one) for one in seeds], np.uint64).view(np.int64) + _STEP)
    return _mix(roots if each else roots + _STEP * np.arange(worlds))


def scaled(uniform: FloatArray, bounds: tuple[float, float]) -> FloatArray:
    """Uniform numbers moved from ``[0, 1)`` to ``[low, high]``."""
    low, high = bounds
    return namespace(uniform).minimum(low + (high - low) * uniform, high)


class _Ahead(NamedTuple):
    request: tuple[Any, ...]
    words: int  # of each slot
    by_counter: dict[int, Any]


class Stream:
    """One random stream for each world: ``keys``, and how many words were ``drawn``. Draws are ``[world, …]``."""

    _ahead: _Ahead | None = None  # what the next draws will give. It only saves time, so it is no part of the state

    def __init__(self, keys: IntArray, slots: int) -> None:
        self.keys = keys
        self.slots = slots  # in an episode
        # A compiled step would take a number for a constant.
        self.drawn: Any = 0 if isinstance(keys, np.ndarray) else keys.new_zeros(())

    @classmethod
    def seeded(cls, seed: Seed | None, worlds: int, slots: int) -> Self:
        return cls(seed_keys(seed, worlds), slots)

    @property
    def worlds(self) -> int:
        return len(self.keys)

    def child(self, name: str | int) -> "Stream":
        """An independent stream, fixed by this one's seeds and ``name``."""
        label = _signed(zlib.crc32(name.encode()) << 32) if isinstance(name, str) else name + 1
        return Stream(_mix(self.keys ^ label), self.slots)

    def with_keys(self, keys: IntArray) -> "Stream":
        """A stream that has come as far as this one."""
        stream = Stream(keys, self.slots)
        stream.drawn = self.drawn
        return stream

    def uniform(self, *shape: int) -> FloatArray:
        """``[world, *shape]`` in ``[0, 1)``."""
        return self._uniform(1, shape)[0]

    def normal(self, *shape: int) -> FloatArray:
        """``[world, *shape]``, standard normal."""
        return self._normal(1, shape)[0]

    def generators(self) -> list[np.random.Generator]:
        """A NumPy generator for each world, for what uniform and normal numbers cannot easily give."""
        return [np.random.default_rng(key % 2**64) for key in self.keys.tolist()]

    def each_slot(self, kind: str, shape: tuple[int, ...], then: Callable[..., Any], *arguments: Any) -> Any:
        """``then(self.uniform(*shape), *arguments)``, or the same for ``"normal"``, for a call in every slot.

        NumPy works many slots out at once, so ``then`` must take any leading axes. It returns an array, or a tuple.
        """
        request, ahead, drawn = (kind, shape, then, arguments), self._ahead, self.drawn
        if ahead is None or drawn not in ahead.by_counter or ahead.request != request:
            draw = self._uniform if kind == "uniform" else self._normal
            if not isinstance(self.keys, np.ndarray):
                return then(draw(1, shape)[0], *arguments)
            slots = max(1, min(self.slots + 1, BLOCK_VALUES // (self.worlds * math.prod(shape))))
            block = then(draw(slots, shape), *arguments)
            counters = range(drawn, self.drawn, (self.drawn - drawn) // slots)
            values = zip(*block, strict=True) if isinstance(block, tuple) else block
            self._ahead = ahead = _Ahead(request, counters.step, dict(zip(counters, values, strict=True)))
        self.drawn = drawn + ahead.words
        return ahead.by_counter[drawn]

    def _uniform(self, slots: int, shape: tuple[int, ...]) -> FloatArray:
        xp, size = namespace(self.keys), math.prod(shape)
        words = (size + 1) // 2  # a word makes two numbers
        counters = (xp.arange(1, 1 + slots * words, device=self.keys.device) + self.drawn) * _STEP
        self.drawn = self.drawn + slots * words
        values = as_float(shifted_right(_mix(self.keys[:, None] + counters.reshape(slots, 1, words)).view(xp.int32), 8))
        values *= 2.0**-24
        return values[..., :size].reshape(slots, self.worlds, *shape)

    def _normal(self, slots: int, shape: tuple[int, ...]) -> FloatArray:
        xp, size = namespace(self.keys), math.prod(shape)
        uniform = self._uniform(slots, (2, (size + 1) // 2))  # Box and Muller's pairs
        radius = xp.sqrt(-2 * xp.log(1 - uniform[:, :, 0]))
        angle_rad = (2 * math.pi) * uniform[:, :, 1]
        values = xp.concat([radius * xp.cos(angle_rad), radius * xp.sin(angle_rad)], axis=-1)
        return values[..., :size].reshape(slots, self.worlds, *shape)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_ahead"}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Stream":
        twin = copy.copy(self)  # its arrays are never written to
        twin._ahead = self._ahead
        return twin
