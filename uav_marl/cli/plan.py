"""``plan``."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from uav_marl.cli import options, output
from uav_marl.errors import InputError

if TYPE_CHECKING:
    from uav_marl.planning.plans import Plan

FILES = "plan.geojson", "users.csv", "map.png", "scenario.yaml"


def plan(
    file: Annotated[Path, typer.Argument(help="Where people are: CSV, TSV, xlsx or GeoJSON.")],
    out: Annotated[Path, Option(help=f"A folder for {', '.join(FILES)}.")],
    uavs: Annotated[int | None, Option(min=1, max=256, help="Serve the most people with this many.")] = None,
    service: Annotated[float | None, Option(help="Find the fewest UAVs for this service ratio, such as 0.95.")] = None,
    min_rate_kbps: Annotated[float, Option(help="What everyone who is served must get.")] = 64,
    margin_db: Annotated[float | None, Option(help="Over the SNR threshold; by default for 95% of slots.")] = None,
    column: Annotated[
        list[str] | None, Option(metavar="ROLE=HEADER", help="latitude, longitude, x, y, people.")
    ] = None,
    settings: options.Settings = None,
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

    from uav_marl import files
    from uav_marl.planning import maps, outputs, plans
    from uav_marl.planning.budget import Budget

    columns = dict(options.split_pair(pair, "--column") for pair in column or [])
    site = plans.open_site(file, columns, options.parse_settings(settings))
    model = site.simulator.model
    budget = Budget(model, min_rate_kbps, Budget.default_margin_db(model) if margin_db is None else margin_db)
    files.spare_inputs(out / name for name in FILES)
    files.claim_folder(out, FILES, overwrite, FILES if outputs.holds_a_plan(out) else ())
    with output.progress() as update:
        update("planning", 0, f"{site.people.sum():,} people")
        if uavs:
            made = plans.plan_for_fleet(site, budget, uavs)
        else:
            made = plans.plan_for_service(
                site, budget, service or 1, lambda count: update("planning", 0, f"{count} UAVs")
            )
        outputs.write_files(made, out)
        maps.draw_map(made, out / "map.png")
    _print_plan(made)
    print(f"Wrote {', '.join(FILES)} in {out}")


def _print_plan(made: "Plan") -> None:
    from uav_marl.planning.outputs import uav_table

    site, budget, check, taken = made.site, made.budget, made.check, made.deployment.taken
    radio, table, everyone, uavs = budget.model.config.radio, site.places.table, site.people.sum(), uav_table(made)
    counted = (
        f"from the column {table.header[table.roles['people']]!r}"
        if "people" in table.roles
        else ("one for each row, as no column is called people; name one with --column people=HEADER")
    )
    print(f"Site: {len(site.people):,} rows and {everyone:,} people ({counted}).")
    print(
        f"Link budget: {radio.tx_power_w:g} W, noise {radio.noise_dbm:g} dBm in {radio.bandwidth_mhz:g} MHz, threshold "
        f"{radio.snr_threshold_db:g} dB and margin {budget.margin_db:.2f} dB: a reach of {budget.reach_m:,.0f} m from "
        f"{budget.height_m:g} m up."
    )
    if budget.min_rate_kbps:
        print(
            f"At that reach a UAV takes {budget.capacity(budget.reach_m):,} people at {budget.min_rate_kbps:g} kbit/s."
        )
    print()
    place_m = made.deployment.position_m[:, :2] - site.offset_m
    degrees = site.places.projection is not None
    places = site.places.to_degrees(place_m)[:, ::-1] if degrees else place_m
    output.print_table(
        ["uav", *(("latitude", "longitude") if degrees else ("x", "y")), "altitude_m", "reach_m", "people"],
        (
            [
                uav["uav"],
                *(f"{one:.{6 if degrees else 1}f}" for one in place),
                uav["altitude_m"],
                uav["reach_m"],
                uav["people"],
            ]
            for uav, place in zip(uavs, places, strict=True)
        ),
    )
    gap = max(0, 1 - taken.sum() / made.choice.bound)
    print(
        f"\n{len(uavs)} UAV{'s serve' if len(uavs) > 1 else ' serves'} {taken.sum():,} of {everyone:,} people "
        f"({taken.sum() / everyone:.1%}); {everyone - taken.sum():,} are left out. "
        f"The gap to the solver's bound, for the positions that it tried, is {gap:.1%}."
    )
    lowest_kbps = check.low_rate_kbps[taken > 0].min(initial=check.median_rate_kbps)
    print(
        f"Simulated for {check.slots:,} slots: service ratio {check.service_ratio:.3f}. Those served get a median of "
        f"{check.median_rate_kbps:,.0f} kbit/s, and the worst row's 5th percentile is {lowest_kbps:,.0f} kbit/s."
    )
    print("The plan leaves out terrain, buildings, the uplink, backhaul and endurance.")
