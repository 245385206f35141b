"""Named parts of flat observations and actions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from uav_marl.errors import InputError
from uav_marl.physics.arrays import FloatArray


@dataclass(frozen=True)
class Field:
    """``size`` entries of an observation, each between 0 and ``high``, which repeats if it is a shorter sequence.

    Values and ``high`` are in the simulator's own unit, which is ``unit`` SI units: 1e9 for gigacycles.
    """

    size: int
    high: float | Sequence[float] = 1
    unit: float = 1


class Slices(Mapping[str, slice]):
    """Where each named part lies in a flat vector."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self.sizes = dict(sizes)
        self._slices = {}
        self.size = 0
        for name, size in sizes.items():
            self._slices[name] = slice(self.size, self.size + size)
            self.size += size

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

    def join(self, leading_shape: tuple[int, ...], parts: Mapping[str, FloatArray | float]) -> FloatArray:
        """A new ``[*leading_shape, size]`` from parts that broadcast to their places."""
        flat = np.empty((*leading_shape, self.size), np.float32)
        for name, where in self._slices.items():
            if where.stop > where.start:
                flat[..., where] = parts[name]
        return flat


class ObservationFields(Slices):
    """The slices of an observation, and the scaling between it and the simulator's values."""

    def __init__(self, fields: Mapping[str, Field], normalize: bool) -> None:
        super().__init__({name: field.size for name, field in fields.items()})
        highs = {name: np.resize(np.array(field.high, np.float32), field.size) for name, field in fields.items()}
        self.divisor = self.join((), highs if normalize else {name: 1 / field.unit for name, field in fields.items()})
        self.high = self.join((), highs) / self.divisor

    def write(self, leading_shape: tuple[int, ...], values: Mapping[str, FloatArray | float]) -> FloatArray:
        observations = self.join(leading_shape, values)
        observations /= self.divisor
        return observations

    def read(self, observations: FloatArray) -> dict[str, FloatArray]:
        """The inverse of `write`: each field in the simulator's own units, whether normalized or not."""
        return self.split(self.checked(observations) * self.divisor)

    def checked(self, observations: FloatArray) -> FloatArray:
        observations = np.asarray(observations, np.float32)
        if observations.ndim != 3 or observations.shape[-1] != self.size:
            raise InputError(f"observations must be [world, uav, {self.size}], not {list(observations.shape)}")
        return observations
