"""Grids and ranges among an experiment's settings."""

import itertools
import sys
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

from uav_marl.config.errors import InputError

KINDS = ("grid_search", "choice", "uniform", "loguniform", "randint")


class Axis(NamedTuple):
    path: tuple[str, ...]
    kind: str
    values: list[Any]  # the options, or [low, high]

    @property
    def key(self) -> str:
        return ".".join(self.path)


def find_axes(settings: Mapping[str, Any], path: tuple[str, ...] = ()) -> list[Axis]:
    """Every ``{grid_search: […]}``, ``{choice: […]}``, ``{uniform: [low, high]}`` and so on, at any depth."""
    axes = []
    for key, given in settings.items():
        value = _from_tune(given)
        if isinstance(value, Mapping) and len(value) == 1 and (kind := next(iter(value))) in KINDS:
            axes.append(_checked(Axis((*path, key), kind, value[kind])))
        elif isinstance(value, Mapping):
            axes += find_axes(value, (*path, key))
    return axes


def _from_tune(value: Any) -> Any:
    """``tune.choice`` and its kin, from a Python experiment file, in the form that YAML has."""
    sample: Any = sys.modules.get("ray.tune.search.sample")  # a YAML file needs no Ray, and has none of these
    if sample is None or not isinstance(value, sample.Domain):
        return value
    if isinstance(value, sample.Categorical):
        return {"choice": value.categories}
    kinds = {
        "uniform": (sample.Float, sample.Uniform),
        "loguniform": (sample.Float, sample.LogUniform),
        "randint": (sample.Integer, sample.Uniform),
    }
    fits = (name for name, (of, by) in kinds.items() if isinstance(value, of) and isinstance(value.get_sampler(), by))
    kind = next(fits, None)
    if kind is None:
        raise InputError(f"config: of Tune's search spaces, only these can be used: {', '.join(KINDS)}")
    return {kind: [value.lower, value.upper]}


def _checked(axis: Axis) -> Axis:
    where, values = f"config.{axis.key}.{axis.kind}", axis.values
    if not isinstance(values, list | tuple | range) or not values:
        raise InputError(f"{where}: must be a list that is not empty, not {values!r}")
    if axis.kind == "grid_search" and len(set(map(repr, values))) < len(values):
        raise InputError(f"{where}: has a value twice, in {values!r:.60}; for repeats, use num_samples")
    if axis.kind in ("uniform", "loguniform", "randint"):
        number = int if axis.kind == "randint" else Real
        if len(values) != 2 or not all(isinstance(one, number) for one in values) or not values[0] < values[1]:
            raise InputError(f"{where}: must be [low, high] with low below high, not {values!r}")
        if axis.kind == "loguniform" and values[0] <= 0:
            raise InputError(f"{where}: must be above 0, not {values!r}")
    return axis._replace(values=list(values))


def grid_points(axes: list[Axis]) -> Iterator[dict[tuple[str, ...], Any]]:
    for values in itertools.product(*(axis.values for axis in axes)):
        yield {axis.path: value for axis, value in zip(axes, values, strict=True)}


def extreme_points(axes: list[Axis]) -> Iterator[dict[tuple[str, ...], Any]]:
    """Points that between them hold every option, and both ends of every range."""
    for index in range(max(len(axis.values) for axis in axes)):
        yield {axis.path: axis.values[index % len(axis.values)] for axis in axes}
