"""Nested, frozen settings whose errors name the full path of the key at fault."""

import math
import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool

from uav_marl.config.errors import InputError
from uav_marl.config.names import class_path, import_class, is_class_path, suggest


class SettingError(ValueError):
    """For a section's own checks to raise: ``key``, a path from that section, is wrong."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def _plain_number(value: Any) -> Any:
    # pydantic would read True as 1 and "3" as 3.
    if isinstance(value, bool | np.bool_ | str | bytes):
        raise ValueError(f"must be a number, not {reprlib.repr(value)}")
    return value.item() if isinstance(value, np.generic) else value


def _pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple | np.ndarray) else (value, value)


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError(f"a range is [low, high], but {list(pair)} is reversed")
    return pair


NUMBER = BeforeValidator(_plain_number)
ONE_MEANS_BOTH = BeforeValidator(_pair)
ORDERED = AfterValidator(_ordered)

# The limits are far beyond any real value. They keep float32 arithmetic finite.
Number = Annotated[float, Field(ge=-1e9, le=1e9), NUMBER]
Positive = Annotated[float, Field(ge=1e-6, le=1e6), NUMBER]
NonNegative = Annotated[float, Field(ge=0, le=1e6), NUMBER]
Share = Annotated[float, Field(ge=0, le=1), NUMBER]
Decibels = Annotated[float, Field(ge=-200, le=200), NUMBER]
Count = Annotated[int, Field(ge=1), NUMBER]
Flag = StrictBool
PositiveRange = Annotated[tuple[Positive, Positive], ONE_MEANS_BOTH, ORDERED]
NonNegativeRange = Annotated[tuple[NonNegative, NonNegative], ONE_MEANS_BOTH, ORDERED]


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """``base`` with ``changes`` laid over it at any depth. A section whose ``kind`` changes starts afresh."""
    result = dict(base)
    for key, new in changes.items():
        old = result.get(key)
        both_sections = isinstance(old, Mapping) and isinstance(new, Mapping)
        if both_sections and new.get("kind", result[key].get("kind")) == result[key].get("kind"):
            new = merged(result[key], new)
        result[key] = new
    return result


def with_values(settings: Mapping[str, Any], values: Mapping[tuple[str, ...], Any]) -> dict[str, Any]:
    """A copy of ``settings`` with a value at each path."""
    result = dict(settings)
    for (key, *rest), value in values.items():
        section = result[key] if isinstance(result.get(key), Mapping) else {}
        result[key] = with_values(section, {tuple(rest): value}) if rest else value
    return result


class Section(BaseModel):
    """A mapping of settings. What is left out keeps its default, at any depth."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    defaults: ClassVar[Mapping[str, Any]] = {}
    """Defaults for keys inside this section's subsections, laid under what the caller gives."""

    @classmethod
    def parse(cls, given: Mapping[str, Any] | None, prefix: str = "") -> Self:
        """The validated settings, or an `InputError` with a line for each key at fault."""
        try:
            return cls.model_validate({} if given is None else given)
        except pydantic.ValidationError as error:
            # A list with a wrong item is reported as too short as well.
            problems = [one for one in error.errors() if one["type"] != "too_short"] or error.errors()
            lines = dict.fromkeys(_describe(problem, prefix) for problem in problems)
            raise InputError("\n".join(list(lines)[:3])) from None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys_over_defaults(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        if not isinstance(given, Mapping):
            raise ValueError(f"must be a mapping of {', '.join(cls.model_fields)}, not {reprlib.repr(given)}")
        for key in given:
            if key not in cls.model_fields:
                raise SettingError(str(key), f"unknown key. {suggest(key, cls.model_fields)}")
        cls._check_given(given)
        return merged(cls.defaults, given)

    @classmethod
    def _check_given(cls, given: Mapping[str, Any]) -> None:
        """For checks that must tell what the caller gave from the defaults."""

    def given(self) -> dict[str, Any]:
        """Plain data that gives these settings again, without the values that follow from others."""
        return self.model_dump(mode="json", exclude_unset=True)

    def _derive(self, key: str, value: Any) -> None:
        """Fills in a value that follows from others. It does not count as given, so it changes with them."""
        object.__setattr__(self, key, value)


def _describe(problem: Mapping[str, Any], prefix: str) -> str:
    path = [prefix, *problem["loc"]]
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, SettingError):
        path.append(cause.key)
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).strip(".") or "settings"
    if cause is not None:
        return f"{where}: {cause}"
    if problem["type"] == "missing":
        return f"{where}: is required"
    value = problem["input"]
    if isinstance(value, float) and not math.isfinite(value):
        return f"{where}: must be a finite number, not {value}"
    allowed = problem["msg"].replace("Input should", "must").replace("Tuple should", "must").replace("tuple", "list")
    return f"{where}: {allowed.replace(' after validation', '')} (got {reprlib.repr(value)})"


class Model(Section):
    """A section that is also an exchangeable model: its ``kind`` is a built-in name or ``"package.module:Class"``."""

    kind: str = ""

    @pydantic.model_validator(mode="after")
    def _name_own_kind(self) -> Self:
        if not self.kind:
            self._derive("kind", class_path(type(self)))
        self.model_fields_set.add("kind")  # or `given` would lose it
        return self

    def loaded(self) -> "Model":
        """The model to use: itself, unless these settings only say where to find one."""
        return self


def by_kind(base: type[Model], *built_in: type[Model]) -> BeforeValidator:
    """Validates a section as the model that its ``kind`` names. The first built-in one is the default."""
    kinds = {model.model_fields["kind"].default: model for model in built_in}

    def choose(given: Any) -> Model:
        if isinstance(given, base):
            return given
        if not isinstance(given, Mapping):
            raise ValueError(f"must be a mapping such as {{kind: {next(iter(kinds))}}}, not {reprlib.repr(given)}")
        kind = given.get("kind", next(iter(kinds)))
        if isinstance(kind, str) and kind in kinds:
            return kinds[kind].model_validate(given).loaded()
        if not is_class_path(kind):
            raise SettingError("kind", f"unknown kind {kind!r}. {suggest(kind, [*kinds, 'package.module:Class'])}")
        try:
            return import_class(kind, base).model_validate(given)
        except (InputError, TypeError) as error:
            raise SettingError("kind", str(error)) from error

    return BeforeValidator(choose)
