"""A scenario's ``terrain``: its settings, and the links that it leaves."""

import functools
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic
from pydantic import Field

from uav_marl.config.errors import InputError
from uav_marl.config.sections import Flag, Section, SettingError
from uav_marl.geo.terrain import Terrain
from uav_marl.physics.arrays import BoolArray, FloatArray
from uav_marl.physics.units import from_db
from uav_marl.world.real_places import Crowd, Framed, Tracks
from uav_marl.world.settings import WorldSettings

BACKHAUL_GHZ = 5.8
BASE_ANTENNA_M = 10
_UNITS = dict.fromkeys(["m", "metres", "meters"], "metres") | dict.fromkeys(["ft", "foot", "feet"], "feet")


class Checksum(str):
    """It is text in every file. Pickled, as on its way to another machine, it takes along the cells that were read."""

    read: tuple[Any, Terrain] | None = None  # how, and what


def _checksum(value: Any) -> Checksum:
    return value if isinstance(value, Checksum) else Checksum(value)


class TerrainFile(Section):
    path: Annotated[
        tuple[Path, ...],
        Field(min_length=1),
        pydantic.BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    ]
    unit: (
        Annotated[Literal["metres", "feet"], pydantic.BeforeValidator(lambda unit: _UNITS.get(str(unit).lower(), unit))]
        | None
    ) = None
    coarse: Flag = False
    crs: str | None = None  # of the users' positions. A file of places gives it
    sha256: Annotated[Checksum, pydantic.PlainValidator(_checksum), pydantic.PlainSerializer(str)] | None = None

    def loaded(self, crs: str, corner_m: tuple[float, ...], area_m: tuple[float, float]) -> Self:
        """With its cells read, and with all that saved settings need to find the same ones again."""
        how = crs, corner_m, area_m, self.unit, self.coarse
        if self.sha256 and self.sha256.read and self.sha256.read[0] == how:
            return self
        paths = tuple(path.expanduser().absolute() for path in self.path)
        states = tuple((path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists())
        found = _read(paths, how, states)
        if self.sha256 not in (None, found):
            raise InputError(
                f"{paths[0]}: has changed since these settings were saved; delete terrain.sha256 to use it"
            )
        return self.model_copy(update={"path": paths, "crs": crs, "sha256": found})

    def carried(self) -> dict[str, Any]:
        """`given`, for a machine that may not have the file."""
        return {**self.given(), "sha256": self.sha256}

    @property
    def ground(self) -> Terrain:
        assert self.sha256 and self.sha256.read
        return self.sha256.read[1]


@functools.lru_cache(1)  # settings are checked several times on their way to an environment
def _read(paths: tuple[Path, ...], how: tuple[Any, ...], file_states: Any) -> Checksum:
    from uav_marl.geo.elevation import checksum, read_terrain  # GDAL takes a while to load

    terrain = read_terrain(paths, *how)
    found = Checksum(checksum(paths))
    found.read = how, terrain
    return found


class OnTerrain(WorldSettings):
    """The settings of a scenario that can have terrain. It must have a ``channel``."""

    terrain: TerrainFile | None = None

    @property
    def ground(self) -> Terrain | None:
        return self.terrain.ground if self.terrain else None

    @property
    def carrier_ghz(self) -> float:
        return self.channel.carrier_ghz  # type: ignore[attr-defined]

    @pydantic.model_validator(mode="after")
    def _read_the_terrain(self) -> Self:
        if self.terrain is None:
            return self
        if not hasattr(self, "carrier_ghz"):
            raise SettingError("terrain", "needs a channel with a carrier_ghz, as the loss over hills depends on it")
        points = self.users.mobility if isinstance(self.users.mobility, Tracks) else self.users.layout
        own_crs = points.source.crs if isinstance(points, Framed) else None
        if own_crs and self.terrain.crs not in (None, own_crs):
            raise SettingError("terrain.crs", "has no effect, as the users' file says where they are; leave it out")
        if (crs := own_crs or self.terrain.crs) is None:
            raise SettingError("terrain", "needs users from a file that says where on the earth they are")
        corner_m = -points.offset_m(self.area_m) if isinstance(points, Framed) else np.zeros(2)
        try:
            self._derive("terrain", self.terrain.loaded(crs, tuple(corner_m.tolist()), self.area_m))
        except InputError as error:
            raise SettingError("terrain", str(error)) from None
        if isinstance(points, Crowd):
            self._keep_to_the_raster(points, corner_m)
        return self

    def _keep_to_the_raster(self, crowd: Crowd, corner_m: FloatArray) -> None:
        assert self.ground
        off = np.isnan(self.ground.height_m(crowd.positions_m - corner_m)) & np.greater(crowd.people, 0)
        if not off.any():
            return
        if not crowd.source.skip_incomplete or not (people := crowd.people * ~off).any():
            how = "users.layout.skip_incomplete leaves them out"
            raise SettingError("terrain", f"has no height for {off.sum():,} of the users' places; {how}")
        given = {key: getattr(self.users, key) for key in self.users.model_fields_set}
        layout = crowd.model_copy(update={"people": tuple(people.tolist())})
        self._derive("users", type(self.users).model_validate({**given, "layout": layout}))


def backhaul_holds(terrain: Terrain, first: FloatArray, last: FloatArray, range_m: float, **sampling: Any) -> BoolArray:
    """Whether a mesh radio, with this range in clear air, links `Terrain.ends` that broadcast."""
    first, last = np.broadcast_arrays(first, last)
    distance_m = np.linalg.norm(first[..., :3] - last[..., :3], axis=-1)
    holds = distance_m <= range_m
    loss_db = terrain.loss_db(first[holds], last[holds], BACKHAUL_GHZ, **sampling)
    holds[holds] = (distance_m[holds] * from_db(loss_db / 2) <= range_m) & (loss_db < 100)
    return holds
