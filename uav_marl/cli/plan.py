"""``plan``."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from uav_marl.cli import options, output
from uav_marl.config.errors import InputError


def _refuse_idle(needed: str, **flags: Any) -> None:
    for name in (name for name, value in flags.items() if value is not None and value is not False):
        raise InputError(f"--{name.replace('_', '-')}: has no effect {needed}")


def _check_numbers(least: float, most: float, **flags: float | None) -> None:
    for name, value in flags.items():
        if value is not None and not least <= value <= most:
            bounds = f"{least:g} or more" if value < least and not least else f"from {least:g} to {most:,.0f}"
            raise InputError(f"--{name.replace('_', '-')}: must be {bounds}, not {value:g}")


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None and value is not False}


def plan(
    file: Annotated[Path, typer.Argument(help="Where people are: CSV, xlsx, JSON, GeoJSON, KML, GeoPackage, GeoTIFF…")],
    out: Annotated[Path, Option(help="A folder for plan.html, map.png, plan.geojson and the other files.")],
    uavs: Annotated[int | None, Option(min=1, max=256, help="Serve the most people with this many.")] = None,
    service: Annotated[float | None, Option(help="Find the fewest UAVs for this service ratio, such as 0.95.")] = None,
    min_rate_kbps: Annotated[float, Option(help="What everyone who is served must get.")] = 64,
    margin_db: Annotated[float | None, Option(help="Over the SNR threshold; by default for 95% of places.")] = None,
    indoor: Annotated[bool, Option("--indoor", help="People are indoors, which adds 12 dB of loss.")] = False,
    bands: Annotated[
        int | None, Option(min=1, max=256, help="How many there are; cells that overlap need two.")
    ] = None,
    terrain: Annotated[list[Path] | None, Option(metavar="FILE", help="An elevation raster, or each tile.")] = None,
    terrain_unit: Annotated[str | None, Option(metavar="metres|feet", help="Of the raster's heights.")] = None,
    coarse_terrain: Annotated[bool, Option("--coarse-terrain", help="Accept cells over 130 m wide.")] = False,
    no_fly: Annotated[Path | None, Option(metavar="FILE", help="Polygons over which no UAV may hover.")] = None,
    base: Annotated[
        list[str] | None, Option(metavar="LAT,LON", help="Where a link to the outside survives, and UAVs launch.")
    ] = None,
    backhaul_m: Annotated[
        float | None, Option(help="The mesh radio's range in clear air.", show_default="2000")
    ] = None,
    backhaul_mbps: Annotated[float | None, Option(help="What one link carries.", show_default="100")] = None,
    endurance_min: Annotated[float | None, Option(help="A battery's hover time.", show_default="30")] = None,
    swap_min: Annotated[float | None, Option(help="To change a battery.", show_default="2")] = None,
    charge_min: Annotated[float | None, Option(help="To charge a battery.", show_default="60")] = None,
    tethered: Annotated[bool, Option("--tethered", help="UAVs have power from the ground, and stay up.")] = False,
    settings: options.Settings = None,
    column: Annotated[
        list[str] | None, Option(metavar="ROLE=HEADER", help="latitude, longitude, x, y, position, people, name.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet or layer to read; * for all.")] = None,
    where: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Keep only such rows.")] = None,
    crs: Annotated[str | None, Option(help="The coordinate system, such as EPSG:32633; local for metres.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of a text file, if it is misread.")] = None,
    skip_incomplete: Annotated[
        bool, Option("--skip-incomplete", help="Leave out rows with no position, count or terrain.")
    ] = False,
    people_per_row: Annotated[int | None, Option(min=1, max=10**7, help="In place of a column of people.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Place UAVs over a real site: how many, where, how high, and who is left out."""
    if (uavs is None) == (service is None):
        raise InputError("give either --uavs or --service")
    if service is not None and not 0 < service <= 1:
        raise InputError(f"--service: must be a share above 0 and at most 1, such as 0.95; not {service:g}")
    _check_numbers(0, 1e9, min_rate_kbps=min_rate_kbps, margin_db=margin_db)
    _check_numbers(0, 1e4, swap_min=swap_min, charge_min=charge_min)
    _check_numbers(5, 1e4, endurance_min=endurance_min)
    _check_numbers(100, 1e5, backhaul_m=backhaul_m)
    _check_numbers(1e-3, 1e6, backhaul_mbps=backhaul_mbps)
    batteries = {"endurance_min": endurance_min, "swap_min": swap_min, "charge_min": charge_min}
    if not terrain:
        _refuse_idle("without --terrain", terrain_unit=terrain_unit, coarse_terrain=coarse_terrain)
    if not base:
        _refuse_idle(
            "without --base", backhaul_m=backhaul_m, backhaul_mbps=backhaul_mbps, tethered=tethered, **batteries
        )
    if tethered:
        _refuse_idle("with --tethered", **batteries)

    from uav_marl.deployment import summary
    from uav_marl.deployment.folder import PlanFolder
    from uav_marl.deployment.plans import Planner
    from uav_marl.deployment.request import Request
    from uav_marl.deployment.site import radio_settings

    columns = options.split_pairs(column, "--column")
    if twice := [role for role, names in columns.items() if len(names) > 1]:
        raise InputError(f"--column: {twice[0]} is given twice, and a role has one column")
    reading = {
        "columns": {role: names[0] for role, names in columns.items()},
        "where": options.split_pairs(where, "--where"),
        "sheet": sheet, "crs": crs, "encoding": encoding,
        "skip_incomplete": skip_incomplete, "people_per_row": people_per_row,
    }  # fmt: skip
    site, budget, airspace = Request(
        file,
        reading,
        radio_settings(options.parse_settings(settings), indoor),
        min_rate_kbps,
        margin_db,
        terrain=_given(path=terrain or None, unit=terrain_unit, coarse=coarse_terrain),
        no_fly=no_fly,
        bases=base or [],
        mesh=_given(range_m=backhaul_m, link_mbps=backhaul_mbps),
        endurance=_given(hover_min=endurance_min, swap_min=swap_min, charge_min=charge_min, tethered=tethered),
    ).opened()
    folder = PlanFolder(out, site, overwrite)
    with output.progress() as update:
        update("planning", 0, f"{site.people.sum():,} people")
        planner = Planner(site, budget, airspace, bands, lambda share, note: update("planning", share, note))
        made = planner.for_fleet(uavs) if uavs else planner.for_service(service or 1)
        folder.write(made)
        update("planning", 1, "done")
    print(*summary.of_the_site(made), "", *summary.of_the_radio(made.budget), "", sep="\n")
    output.print_table(*summary.stations(made))
    print("", *summary.of_the_result(made), f"Wrote {', '.join(folder.names)} in {out}", sep="\n")
