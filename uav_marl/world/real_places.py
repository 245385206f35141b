"""Users at real places: from a file of points, or replayed from a trace.

A file is read once, when the settings are checked, and becomes a section that holds the points themselves. So saved
settings, and workers on other machines, need no file.
"""

import dataclasses
import functools
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pydantic
from pydantic import Field

from uav_marl.config.errors import InputError
from uav_marl.config.sections import Count, Flag, Model, NonNegative, Section, SettingError, with_values
from uav_marl.geo.table import Reading
from uav_marl.physics.arrays import Constant, FloatArray, as_float, namespace
from uav_marl.physics.geometry import reflect
from uav_marl.world.layouts import MAX_USERS, Layout
from uav_marl.world.mobility import Mobility
from uav_marl.world.state import State
from uav_marl.world.streams import Stream


class Source(NamedTuple):
    """What terrain needs to know of the file that points came from. It is no setting, and is not saved."""

    crs: str | None = None  # of the points
    skip_incomplete: bool = False


class Framed(Section):
    """Points in a frame of their own, which are centred in the area."""

    margin_m: NonNegative = 100
    keep_origin: Flag = False  # leave them where they are, in an `area_m` that is given and holds them

    @functools.cached_property
    def source(self) -> Source:
        return Source()

    def bounds_m(self) -> FloatArray:
        """``[low, high]`` of x and y."""
        raise NotImplementedError

    def own_area_m(self) -> tuple[float, float]:
        width_m, depth_m = np.maximum(np.ceil(np.diff(self.bounds_m(), axis=0)[0] + 2 * self.margin_m), 1).tolist()
        return width_m, depth_m

    def offset_m(self, area_m: Any) -> FloatArray:
        """What moves the points into the area. Raises `ValueError` if it is too small."""
        low_m, high_m = self.bounds_m()
        if (high_m - low_m > np.array(area_m) + 0.01).any():
            raise ValueError(f"is too small for the users' points, which span {np.ceil(high_m - low_m).tolist()}")
        if self.keep_origin and tuple(area_m) != self.own_area_m() and (low_m >= 0).all() and (high_m <= area_m).all():
            return np.zeros(2)
        return (np.array(area_m, float) - low_m - high_m) / 2


class Crowd(Framed, Layout):
    """So many people at each point. If ``users.count`` is less, each episode draws that many of them."""

    kind: str = "site"
    positions_m: Annotated[tuple[tuple[float, float], ...], Field(min_length=1, repr=False)]
    people: Annotated[tuple[pydantic.NonNegativeInt, ...], Field(repr=False)]
    spread_m: NonNegative = 0

    @pydantic.model_validator(mode="after")
    def _a_count_for_each_point(self) -> Self:
        if len(self.people) != len(self.positions_m) or not any(self.people):
            raise SettingError("people", f"must have a count for each of {len(self.positions_m)} points, not all 0")
        return self

    def bounds_m(self) -> FloatArray:
        return np.array([np.min(self.positions_m, 0), np.max(self.positions_m, 0)])

    def user_count(self, wanted: int | None) -> int:
        everyone = sum(self.people)
        if wanted is not None and wanted > everyone:
            raise ValueError(f"is {wanted:,}, but the site has only {everyone:,} people")
        if wanted is None and everyone > MAX_USERS:
            raise ValueError(f"the site has {everyone:,} people, and the limit is {MAX_USERS:,}; set it to draw fewer")
        return wanted or everyone

    def place(self, users: int, area_m: FloatArray, random: Stream) -> FloatArray:
        ends = np.cumsum(self.people)
        person = np.tile(np.arange(users), (random.worlds, 1))
        if users < ends[-1]:
            person = np.array([one.choice(ends[-1], users, replace=False) for one in random.child("who").generators()])
        point_m = (self.positions_m + self.offset_m(area_m.tolist()))[ends.searchsorted(person, "right")]
        return reflect(Constant(point_m).like(area_m) + self.spread_m * random.normal(users, 2), area_m)


class Tracks(Framed, Mobility):
    """For each user, rows of ``[time_s, x, y]``. A user stays put before the first, and after the last."""

    kind: str = "tracks"
    tracks: Annotated[
        tuple[Annotated[tuple[tuple[float, float, float], ...], Field(min_length=1)], ...],
        Field(min_length=1, max_length=MAX_USERS, repr=False),
    ]

    def _rows(self) -> FloatArray:
        return np.array(list(itertools.chain.from_iterable(self.tracks)))

    def bounds_m(self) -> FloatArray:
        position_m = self._rows()[:, 1:]
        return np.array([position_m.min(0), position_m.max(0)])

    @functools.cached_property
    def _timetable(self) -> "_Timetable":
        rows, counts = self._rows(), np.array([len(track) for track in self.tracks])
        time_s, ends = rows[:, 0] - rows[:, 0].min(), counts.cumsum()
        shift_s = np.arange(len(counts)) * (time_s.max() + 1)
        shifted_s = time_s + np.repeat(shift_s, counts)
        gap_s = np.diff(shifted_s, append=np.inf)[:, None]
        velocity_mps = np.diff(rows[:, 1:], axis=0, append=rows[-1:, 1:]) / np.where(gap_s > 0, gap_s, np.inf)
        arrays = time_s[ends - counts], time_s[ends - 1], shift_s, shifted_s, rows[:, 1:], velocity_mps
        return _Timetable(*(Constant(values, np.float64) for values in arrays))

    def begin(self, users: State, area_m: FloatArray, slot_s: float, random: Stream) -> None:
        xp, whole_s = namespace(area_m), float(self._timetable.last_s.values.max())
        room_s = whole_s - random.slots * slot_s  # an episode that fits into the trace also ends in it
        users.time_s = xp.astype(random.uniform(1), xp.float64) * (room_s if room_s >= 0 else whole_s)
        offset_m = Constant(self.offset_m(area_m.tolist()), np.float64).like(area_m)
        users.offset_m = xp.tile(offset_m, (random.worlds, 1, 1))
        users.position_m = self._position_m(users, area_m)

    def move(self, users: State, area_m: FloatArray, slot_s: float, random: Stream) -> FloatArray:
        users.time_s = users.time_s + slot_s
        return self._position_m(users, area_m)

    def _position_m(self, users: State, area_m: FloatArray) -> FloatArray:
        xp = namespace(area_m)
        first_s, last_s, shift_s, time_s, position_m, velocity_mps = (one.like(area_m) for one in self._timetable)
        now_s = users.time_s.clip(first_s, last_s) + shift_s
        row = xp.searchsorted(time_s, now_s, side="right") - 1
        now_m = position_m[row] + velocity_mps[row] * (now_s - time_s[row])[..., None] + users.offset_m
        return xp.minimum(xp.maximum(as_float(now_m), 0), area_m)


class _Timetable(NamedTuple):
    """All tracks end to end. Each user's times are moved past those of the one before, so one search serves all."""

    first_s: Constant  # [user], like the next two
    last_s: Constant
    shift_s: Constant
    time_s: Constant  # [row], like the next two
    position_m: Constant
    velocity_mps: Constant


def _as_texts(value: Any) -> list[str]:
    return list(map(str, value if isinstance(value, list | tuple) else [value]))  # YAML makes numbers and dates of them


Text = Annotated[str, pydantic.BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class _FromFile(Model):
    path: Path
    columns: dict[str, Text] = Field(default_factory=dict)
    sheet: Text | None = None
    where: dict[Text, Annotated[list[str], pydantic.BeforeValidator(_as_texts)]] = Field(default_factory=dict)
    crs: Text | None = None
    encoding: str | None = None
    skip_incomplete: Flag = False
    margin_m: NonNegative = 100

    def loaded(self) -> Model:
        of_reading = {field.name for field in dataclasses.fields(Reading)}
        settings = self.model_dump(exclude={"kind", "path", *of_reading})
        try:
            return self._read(self.path.expanduser(), self.model_dump(include=of_reading), settings)
        except InputError as error:
            raise SettingError("path", str(error)) from None

    def _read(self, path: Path, reading: dict[str, Any], settings: dict[str, Any]) -> Model:
        raise NotImplementedError

    def _placed(self, cls: Any, places: Any, settings: dict[str, Any]) -> Any:
        points = cls(keep_origin=not places.projection, **settings)
        points._derive("source", Source(places.crs(), self.skip_incomplete))
        return points


class SiteFile(_FromFile):
    kind: str = "file"
    spread_m: NonNegative = 0
    people_per_row: Count | None = None

    def _read(self, path: Path, reading: dict[str, Any], settings: dict[str, Any]) -> Crowd:
        from uav_marl.geo.places import read_site  # the readers take a while to load

        places, people = read_site(path, **reading)
        points = {"positions_m": places.position_m.round(3).tolist(), "people": people.tolist()}
        return self._placed(Crowd, places, points | settings)


class TraceFile(_FromFile):
    kind: str = "trace"

    def _read(self, path: Path, reading: dict[str, Any], settings: dict[str, Any]) -> Tracks:
        from uav_marl.geo.places import read_trace

        places, tracks = read_trace(path, **reading)
        points: dict[str, Any] = {"tracks": [track.round(3).tolist() for track in tracks]}
        return self._placed(Tracks, places, points | settings)


def _file_paths(settings: Any) -> dict[tuple[str, ...], Any]:
    settings = settings if isinstance(settings, Mapping) else {}
    users = settings["users"] if isinstance(settings.get("users"), Mapping) else {}
    sections: dict[tuple[str, ...], Any] = {("users", key): one for key, one in users.items()}
    sections["terrain",] = settings.get("terrain")
    return {(*key, "path"): one["path"] for key, one in sections.items() if isinstance(one, Mapping) and "path" in one}


def reads_files(settings: Any) -> bool:
    return bool(_file_paths(settings))


def with_paths_from(folder: Path, settings: Any) -> Any:
    """Settings from a file in ``folder``, with the relative paths among them taken from there."""

    def found(path: Any) -> Any:
        if isinstance(path, list):
            return list(map(found, path))
        return str(folder / Path(path).expanduser()) if isinstance(path, str) else path

    paths = {key: found(path) for key, path in _file_paths(settings).items()}
    return with_values(settings, paths) if paths else settings
