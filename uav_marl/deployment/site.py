"""A file's people, and the scenario that they make."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uav_marl.config.errors import InputError
from uav_marl.config.sections import merged
from uav_marl.deployment.budget import INDOOR_LOSS_DB
from uav_marl.geo.locating import Places
from uav_marl.geo.places import columns_of_counts, read_site
from uav_marl.geo.table import listed
from uav_marl.physics.arrays import FloatArray, IntArray
from uav_marl.scenarios.coverage import CoverageSettings
from uav_marl.world.layouts import MAX_USERS
from uav_marl.world.link_budget import LOWEST_RATE_SNR_DB, handset_noise_dbm

MAX_ROWS, MAX_PEOPLE = 100_000, 10_000_000

# The plan decides these, or could not honour them.
_FIXED = {"area_m": "follows from the file", "users": "are those of the file, and stand still"}


@dataclass
class Site:
    places: Places
    people: IntArray  # of each row
    settings: dict[str, Any]  # of its scenario
    config: CoverageSettings
    offset_m: FloatArray  # from the file's own frame to the scenario's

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


def open_site(path: Path, reading: Mapping[str, Any], radio: Mapping[str, Any]) -> Site:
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
    layout = {"kind": "site", "positions_m": places.position_m.round(3).tolist(), "people": people.tolist()}
    sample = {"count": MAX_USERS} if people.sum() > MAX_USERS else {}
    settings = {**radio, "users": {**sample, "mobility": {"kind": "static"}, "layout": layout}}
    config: Any = CoverageSettings.parse(settings)
    return Site(places, people, settings, config, config.users.layout.offset_m(config.area_m))
