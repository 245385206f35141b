"""Study files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from uav_marl.config.errors import InputError
from uav_marl.config.names import suggest
from uav_marl.config.sections import NUMBER, Count, Flag, Number, Section, SettingError, merged, with_values
from uav_marl.config.yaml_files import read_yaml

MAIN = "main"  # the case that a file's top level describes
BASE = "base"  # stands in for a sweep's name at a case's own settings


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if repeated := [value for value in values if values.count(value) > 1]:
        raise ValueError(f"has {repeated[0]!r} twice, and one result must not count as two")
    return values


DISTINCT = pydantic.AfterValidator(_distinct)
Seed = Annotated[int, Field(ge=0), NUMBER]
Seeds = Annotated[tuple[Seed, ...], Field(min_length=1), DISTINCT]
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
OneOrMore = pydantic.BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class Method(Section):
    experiment: str | dict[str, Any] | None = None  # to be trained: an experiment file, or its entry
    policy: Annotated[tuple[str, ...], OneOrMore, DISTINCT] = ()  # ready: a name or a folder, or one for each seed
    network: str | None = None  # the class of a ready policy's own network

    @pydantic.model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.experiment is None) == (not self.policy):
            raise ValueError("give either `experiment` or `policy`")
        if self.network and self.experiment is not None:
            raise SettingError("network", "is for a ready `policy`; an experiment names its network in its config")
        return self


class Sweep(Section):
    key: str
    values: Annotated[tuple[Number, ...], Field(min_length=1)]
    label: str | None = None
    retrain: tuple[str, ...] = ()  # the rest keep the policies that they learnt at the case's own settings
    config: dict[str, Any] = Field(default_factory=dict)  # laid over the retrained methods', at every point
    skip: tuple[str, ...] = ()
    seeds: Seeds | None = None
    episodes: Count | None = None


class Case(Section):
    env: str | None = None
    env_config: dict[str, Any] = Field(default_factory=dict)
    methods: dict[str, Method] = Field(default_factory=dict)
    sweeps: dict[FileName, Sweep] = Field(default_factory=dict)
    keep_layout: Flag = False  # each training seed draws one layout of users, for all its training and testing
    columns: tuple[str, ...] = ()  # the metrics in the report's table; by default all
    episodes: Count | None = None  # by default the study's

    @pydantic.model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.env is None) != (not self.methods):
            raise SettingError("env" if self.methods else "methods", "is required")
        if several := [name for name, method in self.methods.items() if self.keep_layout and len(method.policy) > 1]:
            raise SettingError(f"methods.{several[0]}.policy", "must be one policy, to be tried on each kept layout")
        if BASE in self.sweeps:
            raise SettingError(f"sweeps.{BASE}", "stands for a case's own settings in the tables; choose another name")
        for name, sweep in self.sweeps.items():
            for method in *sweep.retrain, *sweep.skip:
                _check_known(f"sweeps.{name}", method, self.methods)
            if ready := [method for method in sweep.retrain if self.methods[method].policy]:
                raise SettingError(f"sweeps.{name}.retrain", f"{ready[0]!r} has no `experiment` to train from")
            if sweep.config and not sweep.retrain:
                raise SettingError(f"sweeps.{name}.config", "is for the methods in `retrain`, and there are none")
            if "seed" in sweep.config:
                raise SettingError(f"sweeps.{name}.config.seed", "has no effect; give the sweep `seeds`")
        return self


class Figure(Section):
    kind: Literal["learning", "sweep", "bars", "snapshot"]
    case: str = MAIN
    metric: str = "reward"
    sweep: str | None = None
    method: str | None = None  # of a snapshot
    caption: str = ""

    @property
    def cases(self) -> tuple[str, ...]:
        return (self.case,)

    @pydantic.model_validator(mode="after")
    def _all_is_used(self) -> Self:
        for key, kind in ("sweep", "sweep"), ("method", "snapshot"):
            if getattr(self, key) and self.kind != kind:
                raise SettingError(key, f"has no effect on a figure of kind {self.kind}, only on a {kind}")
        return self


class Claim(Section):
    """The method's mean, or its paired difference from ``against`` or from itself at ``against_at``, has a bound.

    With several values in ``at`` or methods in ``against``, the worst pair is judged.
    """

    text: str
    paper: str
    case: Annotated[tuple[str, ...], Field(min_length=1), OneOrMore, DISTINCT] = (MAIN,)  # it gets a verdict in each
    method: str
    metric: str = "reward"
    sweep: str | None = None
    at: Annotated[tuple[Number, ...], OneOrMore] = ()
    against: Annotated[tuple[str, ...], OneOrMore] = ()
    against_at: Number | None = None
    percent: Flag = False
    above: Number | None = None
    below: Number | None = None
    reason: str | dict[str, str] = ""  # shown unless it holds; one, or one for each case

    @property
    def cases(self) -> tuple[str, ...]:
        return self.case

    def reason_in(self, case: str) -> str:
        return self.reason if isinstance(self.reason, str) else self.reason.get(case, "")

    @pydantic.model_validator(mode="after")
    def _one_bound(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("give either `above` or `below`")
        if self.percent and not self.against and self.against_at is None:
            raise SettingError("percent", "needs `against` or `against_at`")
        for case in () if isinstance(self.reason, str) else self.reason:
            _check_known("reason", case, self.case)
        return self


@dataclass(frozen=True)
class Point:
    """Settings at which methods are evaluated."""

    case: str
    sweep: str
    value: float | None
    env: str
    env_config: dict[str, Any]
    methods: dict[str, Method]
    retrain: dict[str, dict[str, Any]]  # methods, and changes to their configs
    seeds: tuple[int, ...]
    episodes: int


class Study(Case):
    title: str
    about: str = ""
    references: Annotated[tuple[str, ...], OneOrMore] = ()
    seeds: Seeds = (0, 1, 2)
    episodes: Count = 1000
    cases: dict[FileName, Case] = Field(default_factory=dict)
    figures: dict[FileName, Figure] = Field(default_factory=dict)
    claims: tuple[Claim, ...] = ()

    @property
    def all_cases(self) -> dict[str, Case]:
        return {**({MAIN: self} if self.methods else {}), **self.cases}

    @property
    def parts(self) -> dict[str, Figure | Claim]:
        """By their keys in the file."""
        figures = {f"figures.{name}": figure for name, figure in self.figures.items()}
        return {**figures, **{f"claims[{index}]": claim for index, claim in enumerate(self.claims)}}

    @pydantic.model_validator(mode="after")
    def _names_exist(self) -> Self:
        if not self.all_cases:
            raise SettingError("methods", "is required")
        if self.methods and MAIN in self.cases:
            raise SettingError(f"cases.{MAIN}", "is the name of the file's top level; choose another")
        for key in () if self.methods else ("env_config", "sweeps", "columns", "keep_layout"):
            if getattr(self, key):
                raise SettingError(key, "has no effect, as the top level has no methods; put it in a case")
        for key, part, name in [(key, one, name) for key, one in self.parts.items() for name in one.cases]:
            _check_known(f"{key}.case", name, self.all_cases)
            case = self.all_cases[name]
            methods, values = list(case.methods), ()
            if part.sweep or getattr(part, "kind", None) == "sweep":
                _check_known(f"{key}.sweep", part.sweep, case.sweeps)
                sweep = case.sweeps[str(part.sweep)]
                methods, values = [one for one in methods if one not in sweep.skip], sweep.values  # type: ignore[assignment]
            if isinstance(part, Claim):
                for method in part.method, *part.against:
                    _check_known(key, method, methods)
                if stray := {*part.at, part.against_at} - {None, *values}:
                    raise SettingError(key, f"{stray.pop():g} is not a value of the sweep {part.sweep!r}")
            elif part.kind == "snapshot":
                _check_known(f"{key}.method", part.method, methods)
        return self

    def points(self) -> Iterator[Point]:
        for name, case in self.all_cases.items():
            env, usual = str(case.env), case.episodes or self.episodes
            yield Point(name, BASE, None, env, case.env_config, case.methods, {}, self.seeds, usual)
            for sweep_name, sweep in case.sweeps.items():
                methods = {label: method for label, method in case.methods.items() if label not in sweep.skip}
                retrain = dict.fromkeys(sweep.retrain, sweep.config)
                for value in sweep.values:
                    settings = merged(case.env_config, with_values({}, {tuple(sweep.key.split(".")): value}))
                    seeds, episodes = sweep.seeds or self.seeds, sweep.episodes or usual
                    yield Point(name, sweep_name, value, env, settings, methods, retrain, seeds, episodes)


def _check_known(key: str, name: str | None, known: Any) -> None:
    if name not in known:
        raise SettingError(key, f"{name!r} is not defined. {suggest(name, known)}")


def read_study(path: Path) -> Study:
    content = read_yaml(path)
    try:
        return Study.parse({"title": path.stem, **content})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
