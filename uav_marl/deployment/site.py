"""A file's people, and the scenario that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.config.sections import merged
from uav_marl.deployment.budget import INDOOR_LOSS_DB
from uav_marl.geo import values
from uav_marl.geo.locating import MAX_WIDTH_M, Places
from uav_marl.geo.places import columns_of_counts, read_site
from uav_marl.geo.table import Table, listed
from uav_marl.geo.terrain import Terrain
from uav_marl.physics.arrays import BoolArray, FloatArray, IntArray
from uav_marl.scenarios.coverage import CoverageSettings
from uav_marl.world.layouts import MAX_USERS
from uav_marl.world.link_budget import LOWEST_RATE_SNR_DB, handset_noise_dbm
from uav_marl.world.terrain import TerrainFile

MAX_ROWS, MAX_PEOPLE = 100_000, 10_000_000

# The plan decides these, or could not honour them.
_FIXED = {
    "area_m": "follows from the file",
    "users": "are those of the file, and stand still",
    "terrain": "is given by --terrain",
}


@dataclass
class Site:
    places: Places
    people: IntArray  # of each row
    settings: dict[str, Any]  # of its scenario
    config: CoverageSettings
    offset_m: FloatArray  # from the file's own frame to the scenario's
    base_m: FloatArray  # [base, 2], in the scenario's frame

    @property
    def point_m(self) -> FloatArray:
        return self.places.position_m.round(3) + self.offset_m


def radio_settings(changes: Mapping[str, Any], indoor: bool) -> dict[str, Any]:
    """A plan's own defaults, with the user's ``changes`` laid over them."""
    for key, why in _FIXED.items():
        if key in changes:
            raise InputError(f"--set {key}: a plan's {key} {why}")
    settings = merged({"channel": {"kind": "3gpp"}}, changes)
    config = CoverageSettings.parse(settings)
    if config.uavs.model_fields_set & {"count", "start_m"}:
        raise InputError("--set uavs: a plan chooses the starts, and takes their number from --uavs or --service")
    if config.radio.spectrum == "shared":
        raise InputError("--set radio.spectrum: a plan gives a UAV a band of its own; --bands says how many there are")
    if not config.demand.probability:
        raise InputError("--set demand.probability: with no demand there is nothing to plan for")
    radio = {"noise_dbm": handset_noise_dbm(config.radio.bandwidth_mhz)}
    if config.channel.kind == "3gpp":
        radio["snr_threshold_db"] = LOWEST_RATE_SNR_DB
    walls = {"radio": {"extra_loss_db": config.radio.extra_loss_db + INDOOR_LOSS_DB}} if indoor else {}
    return merged(merged({"radio": radio}, settings), walls)


def _rows(path: Path, reading: Mapping[str, Any]) -> tuple[Places, IntArray]:
    places, people = read_site(path, **reading)
    table = places.table
    if "people" not in table.roles and not reading.get("people_per_row") and (counts := columns_of_counts(table)):
        raise InputError(
            f"{path}: no column is called people, but {listed(list(map(repr, counts)))} could count them; name one "
            "with --column people=HEADER, or say --people-per-row 1"
        )
    if len(people) > MAX_ROWS or people.sum() > MAX_PEOPLE:
        raise InputError(
            f"{path}: has {len(people):,} rows and {people.sum():,} people, and a plan takes at most {MAX_ROWS:,} and "
            f"{MAX_PEOPLE:,}; choose a part with --where COLUMN=VALUE"
        )
    return places, people


def _base_m(places: Places, given: str) -> FloatArray:
    """In the file's own frame."""
    try:
        if places.projection:
            east, north = values.pairs(Table("", ["position"], [(1, [given.strip()])], roles={"position": 0}))[0]
        else:
            east, north = map(float, given.split(","))
    except ValueError:
        form = "LAT,LON in degrees, such as 43.3,16.1" if places.projection else "X,Y, as the site is in plain metres"
        raise InputError(f"--base: must be {form}; not {given!r}") from None
    base_m = np.array(places.projection(east, north) if places.projection else (east, north))
    if not (away_m := np.linalg.norm(places.position_m - base_m, axis=1).min()) <= MAX_WIDTH_M / 2:
        far = f"{away_m / 1e3:,.0f} km from the nearest row" if np.isfinite(away_m) else "not on the earth"
        raise InputError(f"--base {given}: is {far}; are its numbers swapped, or is a sign missing?")
    return base_m


def _on_terrain(places: Places, point_m: FloatArray, terrain: Terrain, skip_incomplete: bool) -> BoolArray:
    """Which rows have a height. The others are refused, or skipped."""
    table, off = places.table, np.isnan(terrain.height_m(point_m))
    if off.all():
        raise InputError(f"--terrain: has no height for any row of {table.source}; it misses them, or has holes there")
    if off.any() and not skip_incomplete:
        more = f" and {off.sum() - 1:,} more" if off.sum() > 1 else ""
        raise InputError(
            f"{table.source}, {table.row_word} {table.rows[off.argmax()][0]}: is off the --terrain raster, or where it "
            f"has no data; --skip-incomplete leaves out this {table.row_word}{more}"
        )
    table.skip(dict.fromkeys(np.flatnonzero(off).tolist(), "no terrain"))
    places.position_m = places.position_m[~off]
    return ~off


def open_site(
    path: Path,
    reading: Mapping[str, Any],
    radio: Mapping[str, Any],
    bases: Sequence[str] = (),
    terrain: Mapping[str, Any] | None = None,
    room_m: float = 0,
) -> Site:
    """With ``room_m``, UAVs may hover so far outside the rows and the bases; else they stay over the rows."""
    places, people = _rows(path, reading)
    base_m = np.array([_base_m(places, one) for one in bases]).reshape(-1, 2)
    settings, layout, shift_m = dict(radio), dict[str, Any](kind="site"), np.zeros(2)
    if room_m:
        all_m = np.concatenate([places.position_m, base_m])
        shift_m = np.ceil(room_m - all_m.min(0))
        settings["area_m"], layout["keep_origin"] = np.ceil(all_m.max(0) + shift_m + room_m).tolist(), True
    if terrain:
        if (crs := places.crs(shift_m)) is None:
            raise InputError(f"--terrain: {path} is in plain metres; say where on the earth with --crs")
        file = TerrainFile.parse(terrain, "--terrain").loaded(crs, (0.0, 0.0), tuple(settings["area_m"]))
        point_m, settings["terrain"] = places.position_m.round(3) + shift_m, file.carried()
        if not (people := people[_on_terrain(places, point_m, file.ground, reading["skip_incomplete"])]).any():
            raise InputError("--terrain: has no height for any row with people")
        for given in np.array(bases)[np.isnan(file.ground.height_m(base_m + shift_m))]:
            raise InputError(f"--base {given}: is off the --terrain raster, or where it has no data")
    layout |= {"positions_m": (places.position_m.round(3) + shift_m).round(3).tolist(), "people": people.tolist()}
    sample = {"count": MAX_USERS} if people.sum() > MAX_USERS else {}
    settings["users"] = {**sample, "mobility": {"kind": "static"}, "layout": layout}
    config: Any = CoverageSettings.parse(settings)
    offset_m = shift_m + config.users.layout.offset_m(config.area_m)
    return Site(places, people, settings, config, offset_m, (base_m + offset_m).round(2))
