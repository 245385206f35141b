"""The settings that every scenario has."""

import itertools
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic
from pydantic import Field, PrivateAttr, SerializeAsAny

from uav_marl.config import memory
from uav_marl.config.errors import InputError
from uav_marl.config.sections import (
    NUMBER,
    Count,
    Flag,
    NonNegative,
    Number,
    Positive,
    PositiveRange,
    Section,
    SettingError,
    by_kind,
)
from uav_marl.physics.flight import Control
from uav_marl.world.layouts import Hotspots, Layout, Points, Uniform, UserCount, Villages
from uav_marl.world.mobility import MaxwellBoltzmann, Mobility, RandomWalk, Static
from uav_marl.world.real_places import Crowd, Framed, SiteFile, TraceFile, Tracks

MAX_UAVS = 256
MAX_LINKS = 50_000_000  # worlds × UAVs × (users + UAVs)
LEAST_STEP_ROUNDINGS = 10  # a step of this many float32 spacings is true to 5%

ActionKind = Literal["all", "motion", "discrete"]
Start = Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)]


class Users(Section):
    count: UserCount = 30
    layout: Annotated[SerializeAsAny[Layout], by_kind(Layout, Uniform, Hotspots, Villages, Points, SiteFile, Crowd)]
    mobility: Annotated[
        SerializeAsAny[Mobility], by_kind(Mobility, MaxwellBoltzmann, RandomWalk, Static, TraceFile, Tracks)
    ]

    @pydantic.model_validator(mode="after")
    def _count_users(self) -> Self:
        wanted = self.count if "count" in self.model_fields_set else None
        if isinstance(self.mobility, Tracks):
            if wanted not in (None, len(self.mobility.tracks)):
                raise SettingError("count", f"is {wanted}, but the trace has {len(self.mobility.tracks)} users")
            self._derive("layout", Uniform())  # its places are not used
            self.model_fields_set.discard("layout")
            wanted = len(self.mobility.tracks)
        try:
            self._derive("count", self.layout.user_count(wanted) or self.count)
        except ValueError as error:
            raise SettingError("count", str(error)) from error
        return self


class Uavs(Section):
    count: Annotated[int, Field(ge=1, le=MAX_UAVS), NUMBER] = 1
    altitude_m: PositiveRange
    max_speed_mps: NonNegative
    start_m: Annotated[tuple[Start, ...], Field(min_length=1, max_length=MAX_UAVS)] | None = None
    min_separation_m: NonNegative = 5

    @pydantic.model_validator(mode="after")
    def _count_starts(self) -> Self:
        if self.start_m is not None:
            if "count" in self.model_fields_set and self.count != len(self.start_m):
                raise SettingError("count", f"is {self.count}, but uavs.start_m has {len(self.start_m)} starts")
            self._derive("count", len(self.start_m))
        return self

    @property
    def motion_entries(self) -> int:
        """Two at a fixed altitude, three in 3-D."""
        return 2 if self.altitude_m[0] == self.altitude_m[1] else 3

    def starts_3d_m(self) -> list[tuple[float, ...]]:
        return [(*start, self.altitude_m[0])[:3] for start in self.start_m or ()]


class Interface(Section):
    normalize: Flag = True
    teammates: Flag = True
    control: Control = "velocity"
    actions: ActionKind = "all"
    reward: Literal["team", "own"] = "team"
    sensing_m: NonNegative | None = None


class WorldSettings(Section):
    area_m: tuple[Positive, Positive]
    slots: Count
    users: Users
    uavs: Uavs
    interface: Interface = Interface()

    # A policy is built from an environment's `config` alone, and through this finds the fields, even of a variant.
    _rules: Any = PrivateAttr(None)

    @property
    def links(self) -> int:
        """What one world counts towards `MAX_LINKS`."""
        return self.uavs.count * (self.users.count + self.uavs.count)

    def check_memory(self, policy: str, worlds: int, link_bytes: float) -> None:
        """Refuses a decision that cannot fit, of a policy that takes so many bytes for each of the `links`."""
        if (needed_bytes := worlds * self.links * link_bytes) > memory.ALWAYS_FITS_BYTES:
            size = f"{self.users.count:,} users and {self.uavs.count} UAVs" + f" in {worlds:,} worlds" * (worlds > 1)
            memory.require(needed_bytes, f"{policy}'s decision for {size}", "; give it fewer, or more memory")

    def check_steps(self, flight_s: float, slot_s: float) -> None:
        """Refuses moves so short that float32 positions would swallow or distort them."""
        side_m = max(*self.area_m, self.uavs.altitude_m[1])
        least_m = LEAST_STEP_ROUNDINGS * float(np.spacing(np.float32(side_m)))
        steps_m = {
            "uavs.max_speed_mps": self.uavs.max_speed_mps * flight_s,
            "users.mobility": self.users.mobility.usual_speed_mps() * slot_s,
        }
        for key, step_m in steps_m.items():
            if 0 < step_m < least_m:
                raise InputError(
                    f"{key}: a slot's move of {step_m:.2g} m is lost in rounding, as float32 needs {least_m:.2g} m or "
                    f"more in an area of {side_m:,.0f} m; give a longer slot, more speed or a smaller area_m"
                )

    @classmethod
    def _check_given(cls, given: Mapping[str, Any]) -> None:
        users = given.get("users")
        mobility = users.get("mobility") if isinstance(users, Mapping) and "layout" in users else None
        if isinstance(mobility, Mapping) and mobility.get("kind") == "trace":
            raise SettingError("users.layout", "a trace gives the users and their places; leave the layout out")

    @pydantic.model_validator(mode="after")
    def _control_has_an_effect(self) -> Self:
        usual = self.defaults.get("interface", {}).get("control", "velocity")
        if self.interface.actions == "discrete" and self.interface.control != usual:
            raise SettingError("interface.control", "has no effect with interface.actions: discrete; leave it out")
        return self

    @pydantic.model_validator(mode="after")
    def _fits_the_area(self) -> Self:
        for section in self.users.layout, self.users.mobility:
            if isinstance(section, Framed):
                if "area_m" not in self.model_fields_set:
                    self._derive("area_m", section.own_area_m())
                try:
                    section.offset_m(self.area_m)
                except ValueError as error:
                    raise SettingError("area_m", str(error)) from error
        self.users.layout.check_area(self.area_m)
        for key, points_m in self.users.layout.fixed_points_m().items():
            self._check_inside(f"users.layout.{key}", points_m)
        if self.uavs.start_m is None:
            self._check_room()
        else:
            self._check_inside("uavs.start_m", self.uavs.start_m)
            self._check_starts()
        return self

    def check_inside(self, key: str, point_m: tuple[float, ...]) -> None:
        width_m, depth_m = self.area_m
        if not (0 <= point_m[0] <= width_m and 0 <= point_m[1] <= depth_m):
            problem = f"{list(point_m)} is outside area_m: x must be in [0, {width_m:g}] and y in [0, {depth_m:g}]"
            raise SettingError(key, problem)

    def _check_inside(self, key: str, points_m: tuple[tuple[float, ...], ...]) -> None:
        for index, point_m in enumerate(points_m):
            self.check_inside(f"{key}[{index}]", point_m)

    def _check_starts(self) -> None:
        low_m, high_m = self.uavs.altitude_m
        starts_m = list(enumerate(self.uavs.starts_3d_m()))
        for index, start_m in starts_m:
            if not low_m <= start_m[2] <= high_m:
                problem = f"its height {start_m[2]:g} is outside uavs.altitude_m, [{low_m:g}, {high_m:g}]"
                raise SettingError(f"uavs.start_m[{index}]", problem)
        for (first, first_m), (second, second_m) in itertools.combinations(starts_m, 2):
            if (gap_m := math.dist(first_m, second_m)) < self.uavs.min_separation_m:
                limit = f"uavs.min_separation_m is {self.uavs.min_separation_m:g}"
                raise SettingError("uavs.start_m", f"starts {first} and {second} are {gap_m:g} m apart, but {limit}")

    def _check_room(self) -> None:
        """However the others stand, a tenth of the volume must be free for the last UAV, so that drawing ends."""
        reach_m = self.uavs.min_separation_m
        low_m, high_m = self.uavs.altitude_m
        box = math.prod(min(1, 2 * reach_m / side_m) for side_m in self.area_m)
        disc = math.pi * reach_m**2 / math.prod(self.area_m)
        taken = min(box, disc) * (min(1, 2 * reach_m / (high_m - low_m)) if high_m > low_m else 1)
        if (self.uavs.count - 1) * taken > 0.9:
            problem = (
                f"random starts can keep at most {1 + int(0.9 / taken)} UAVs {reach_m:g} m apart here, not "
                f"{self.uavs.count}; give uavs.start_m, a larger area_m or a smaller uavs.min_separation_m"
            )
            raise SettingError("uavs.count", problem)
