"""Named parts of flat observations and actions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.physics.arrays import Constant, FloatArray, side_by_side, to_numpy


@dataclass(frozen=True)
class Field:
    """``size`` entries of an observation, each between 0 and ``high``, which repeats if it is a shorter sequence.

    Values and ``high`` are in the simulator's own unit, which is ``unit`` SI units: 1e9 for gigacycles.
    If it tells ``of`` each user or teammate in turn, a sensing range hides the entries of those beyond it.
    """

    size: int
    high: float | Sequence[float] = 1
    unit: float = 1
    of: Literal["user", "teammate"] | None = None


class Slices(Mapping[str, slice]):
    """Where each named part lies in a flat vector."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self.sizes = dict(sizes)
        self._slices = {}
        self.size = 0
        for name, size in sizes.items():
            self._slices[name] = slice(self.size, self.size + size)
            self.size += size
        self._filled = [(name, where) for name, where in self._slices.items() if where.stop > where.start]

    def __getitem__(self, name: str) -> slice:
        return self._slices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._slices)

    def __len__(self) -> int:
        return len(self._slices)

    def __repr__(self) -> str:
        return repr(self._slices)

    def split(self, flat: FloatArray) -> dict[str, FloatArray]:
        """Views of each part of ``[..., size]``."""
        return {name: flat[..., where] for name, where in self._slices.items()}

    def join(
        self, leading_shape: Sequence[int], parts: Mapping[str, Any], like: Any = 0, divisor: Any = None
    ) -> FloatArray:
        """A new ``[*leading_shape, size]`` from parts that broadcast to their places; a tensor if ``like`` is one."""
        placed = [(parts[name], where) for name, where in self._filled]
        return side_by_side(leading_shape, placed, self.size, like, divisor)


class ObservationFields(Slices):
    """The slices of an observation, and the scaling between it and the simulator's values."""

    def __init__(self, fields: Mapping[str, Field], normalize: bool) -> None:
        super().__init__({name: field.size for name, field in fields.items()})
        highs = {name: np.resize(np.array(field.high, np.float32), field.size) for name, field in fields.items()}
        self.divisor = self.join((), highs if normalize else {name: 1 / field.unit for name, field in fields.items()})
        self.high = self.join((), highs) / self.divisor
        self.si_units = self.divisor * self.join((), {name: field.unit for name, field in fields.items()})  # of a 1
        self._divisor = Constant(self.divisor)

    def write(self, leading_shape: Sequence[int], values: Mapping[str, Any], like: Any = 0) -> FloatArray:
        return self.join(leading_shape, values, like, self._divisor.like(like))

    def read(self, observations: FloatArray) -> dict[str, FloatArray]:
        """The inverse of `write`: each field in the simulator's own units, whether normalized or not."""
        return self.split(observations * self._divisor.like(observations))

    def checked(self, observations: Any) -> FloatArray:
        """What a policy was given, as a NumPy array of the right shape."""
        observations = np.asarray(to_numpy(observations), np.float32)
        if observations.ndim != 3 or observations.shape[-1] != self.size:
            raise InputError(f"observations must be [world, uav, {self.size}], not {list(observations.shape)}")
        return observations
