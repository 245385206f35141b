"""Where users start."""

from abc import abstractmethod
from typing import Annotated, Self

import pydantic
from pydantic import Field

from uav_marl.config.sections import NUMBER, Model, NonNegative, Number, SettingError
from uav_marl.physics.arrays import Constant, FloatArray, namespace
from uav_marl.physics.geometry import reflect
from uav_marl.world.streams import Stream

MAX_USERS = 100_000

UserCount = Annotated[int, Field(ge=1, le=MAX_USERS), NUMBER]
PointList = Annotated[tuple[tuple[Number, Number], ...], Field(min_length=1, max_length=MAX_USERS)]


class Layout(Model):
    """Places the users at the start of each episode."""

    @abstractmethod
    def place(self, users: int, area_m: FloatArray, random: Stream) -> FloatArray:
        """Positions ``[world, user, 2]`` inside the area."""

    def user_count(self, wanted: int | None) -> int | None:
        """How many users there are, given ``users.count`` or None. Raises `ValueError` if it cannot be that many."""
        return wanted

    def fixed_points_m(self) -> dict[str, PointList]:
        """The settings that hold points which must lie inside the area, by key."""
        return {}

    def check_area(self, area_m: tuple[float, float]) -> None:
        """Raises `SettingError` if the layout does not fit in it."""


class Uniform(Layout):
    kind: str = "uniform"

    def place(self, users: int, area_m: FloatArray, random: Stream) -> FloatArray:
        return random.uniform(users, 2) * area_m


class Hotspots(Layout):
    """User n is scattered round centre n mod K."""

    kind: str = "hotspots"
    centres_m: PointList | None = None
    count: UserCount = 3
    spread_m: NonNegative | None = None

    @pydantic.model_validator(mode="after")
    def _count_centres(self) -> Self:
        if self.centres_m is not None:
            if "count" in self.model_fields_set and self.count != len(self.centres_m):
                problem = (
                    f"is {self.count}, but centres_m has {len(self.centres_m)}; set centres_m to null to draw them"
                )
                raise SettingError("count", problem)
            self._derive("count", len(self.centres_m))
        return self

    def fixed_points_m(self) -> dict[str, PointList]:
        return {"centres_m": self.centres_m} if self.centres_m else {}

    def place(self, users: int, area_m: FloatArray, random: Stream) -> FloatArray:
        if self.centres_m is None:
            centres_m = random.child("centres").uniform(min(self.count, users), 2) * area_m
        else:
            centres_m = Constant([self.centres_m]).like(area_m)
        spread_m = area_m.min() / 10 if self.spread_m is None else self.spread_m
        centre = namespace(area_m).arange(users, device=area_m.device) % self.count
        return reflect(centres_m[:, centre] + spread_m * random.normal(users, 2), area_m)


class Villages(Layout):
    """Centres are drawn each episode, and so are their shares of the users, from Dirichlet(2)."""

    kind: str = "villages"
    count: Annotated[int, Field(ge=1, le=1000), NUMBER] = 4
    spread_m: NonNegative = 250
    border_m: NonNegative = 800  # no centre is nearer to it

    def check_area(self, area_m: tuple[float, float]) -> None:
        if 2 * self.border_m > min(area_m):
            problem = f"is {self.border_m:g}, which leaves no room in area_m; it can be at most {min(area_m) / 2:g}"
            raise SettingError("users.layout.border_m", problem)

    def place(self, users: int, area_m: FloatArray, random: Stream) -> FloatArray:
        xp = namespace(area_m)
        centres_m = self.border_m + random.child("centres").uniform(self.count, 2) * (area_m - 2 * self.border_m)
        sizes = -xp.log(1 - random.child("shares").uniform(self.count, 2)).sum(-1)  # each is Gamma(2)
        ends = sizes.cumsum(-1)
        drawn = random.child("homes").uniform(users) * ends[:, -1:]
        home = xp.zeros_like(drawn, dtype=xp.int64)
        for village in range(self.count - 1):
            home += drawn >= ends[:, village, None]
        home_m = xp.take_along_axis(centres_m, home[..., None], axis=1)
        return reflect(home_m + self.spread_m * random.normal(users, 2), area_m)


class Points(Layout):
    kind: str = "points"
    positions_m: PointList

    def user_count(self, wanted: int | None) -> int:
        if wanted not in (None, len(self.positions_m)):
            raise ValueError(f"is {wanted}, but users.layout.positions_m has {len(self.positions_m)} points")
        return len(self.positions_m)

    def fixed_points_m(self) -> dict[str, PointList]:
        return {"positions_m": self.positions_m}

    def place(self, users: int, area_m: FloatArray, random: Stream) -> FloatArray:
        return namespace(area_m).tile(Constant(self.positions_m).like(area_m), (random.worlds, 1, 1))
