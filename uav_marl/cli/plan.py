"""``plan``."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from uav_marl.cli import options, output
from uav_marl.config.errors import InputError

if TYPE_CHECKING:
    from uav_marl.deployment.plans import Plan

FILES = "plan.geojson", "users.csv", "assignments.csv", "map.png", "scenario.yaml"


def plan(
    file: Annotated[Path, typer.Argument(help="Where people are: CSV, xlsx, JSON, GeoJSON, KML, GPX, GeoPackage…")],
    out: Annotated[Path, Option(help=f"A folder for {', '.join(FILES)}.")],
    uavs: Annotated[int | None, Option(min=1, max=256, help="Serve the most people with this many.")] = None,
    service: Annotated[float | None, Option(help="Find the fewest UAVs for this service ratio, such as 0.95.")] = None,
    min_rate_kbps: Annotated[float, Option(help="What everyone who is served must get.")] = 64,
    margin_db: Annotated[float | None, Option(help="Over the SNR threshold; by default for 95% of places.")] = None,
    indoor: Annotated[bool, Option("--indoor", help="People are indoors, which adds 12 dB of loss.")] = False,
    bands: Annotated[
        int | None, Option(min=1, max=256, help="How many there are; cells that overlap need two.")
    ] = None,
    settings: options.Settings = None,
    column: Annotated[
        list[str] | None, Option(metavar="ROLE=HEADER", help="latitude, longitude, x, y, position, people, name.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet or layer to read; * for all.")] = None,
    where: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Keep only such rows.")] = None,
    crs: Annotated[str | None, Option(help="The coordinate system, such as EPSG:32633; local for metres.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of a text file, if it is misread.")] = None,
    skip_incomplete: Annotated[
        bool, Option("--skip-incomplete", help="Leave out rows with no position or count.")
    ] = False,
    people_per_row: Annotated[int | None, Option(min=1, max=10**7, help="In place of a column of people.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Place UAVs over a real site: how many, where, how high, and who is left out."""
    if (uavs is None) == (service is None):
        raise InputError("give either --uavs or --service")
    if service is not None and not 0 < service <= 1:
        raise InputError(f"--service: must be a share above 0 and at most 1, such as 0.95; not {service:g}")
    for flag, value in ("--min-rate-kbps", min_rate_kbps), ("--margin-db", margin_db or 0):
        if not 0 <= value < math.inf:
            raise InputError(f"{flag}: must be 0 or more, not {value:g}")

    from uav_marl.config import files
    from uav_marl.deployment import maps, outputs
    from uav_marl.deployment.budget import Budget, default_margin_db
    from uav_marl.deployment.plans import Planner
    from uav_marl.deployment.site import open_site, radio_settings

    columns = options.split_pairs(column, "--column")
    if twice := [role for role, names in columns.items() if len(names) > 1]:
        raise InputError(f"--column: {twice[0]} is given twice, and a role has one column")
    reading = {
        "columns": {role: names[0] for role, names in columns.items()},
        "where": options.split_pairs(where, "--where"),
        "sheet": sheet, "crs": crs, "encoding": encoding,
        "skip_incomplete": skip_incomplete, "people_per_row": people_per_row,
    }  # fmt: skip
    site = open_site(file, reading, radio_settings(options.parse_settings(settings), indoor))
    budget = Budget(site.config, min_rate_kbps, default_margin_db(site.config) if margin_db is None else margin_db)
    budget.check_reach()
    files.spare_inputs(out / name for name in FILES)
    files.claim_folder(out, FILES, overwrite, outputs.earlier_files(out, FILES))
    with output.progress() as update:
        update("planning", 0, f"{site.people.sum():,} people")
        planner = Planner(site, budget, bands, lambda share, note: update("planning", share, note))
        made = planner.for_fleet(uavs) if uavs else planner.for_service(service or 1)
        outputs.write_files(made, out)
        maps.draw_map(made, out / "map.png")
        update("planning", 1, "done")
    _print_plan(made)
    print(f"Wrote {', '.join(FILES)} in {out}")


def _print_plan(made: "Plan") -> None:
    from uav_marl.deployment import summary
    from uav_marl.deployment.outputs import uav_table

    print(*summary.of_the_site(made.site), "", *summary.of_the_radio(made.budget), "", sep="\n")
    place_m = made.position_m - made.site.offset_m
    degrees = made.site.places.projection is not None
    places = made.site.places.to_degrees(place_m)[:, ::-1] if degrees else place_m
    columns = "altitude_m", "reach_m", "band", "people"
    output.print_table(
        ["uav", *(("latitude", "longitude") if degrees else ("x", "y")), *columns],
        (
            [uav["uav"], *(f"{one:.{6 if degrees else 1}f}" for one in place), *(uav[name] for name in columns)]
            for uav, place in zip(uav_table(made), places, strict=True)
        ),
    )
    print("", *summary.of_the_result(made), sep="\n")
