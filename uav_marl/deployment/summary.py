"""What a plan says of itself, in sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtr

from uav_marl.deployment.backhaul import node_name
from uav_marl.deployment.budget import Budget
from uav_marl.deployment.plans import Plan
from uav_marl.deployment.scenario_files import why_no_relay
from uav_marl.deployment.tables import link_table, uav_table
from uav_marl.world.channels import BUILDINGS_M, ENVIRONMENTS, AirToGround, RuralMacro

MODEL_HEIGHTS_M = 10, 150  # that the 3GPP channel was made for
LOW_CARRIER_GHZ = 0.8


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def of_the_site(plan: Plan) -> Iterator[str]:
    site, table = plan.site, plan.site.places.table
    used = {role: table.column(role) for role in table.roles}
    columns = ", ".join(role if name == role else f"{name!r} as {role}" for role, name in used.items())
    counted = "" if "people" in table.roles else f" ({site.people[0]:,} for each row, as no column counts them)"
    yield f"Site: {_count(len(site.people), 'row')} and {site.people.sum():,} people{counted}. Columns used: {columns}."
    if skipped := sorted(table.skipped):
        _, (number, _), why = skipped[0]
        first = f"the first is {table.row_word} {number}, with {why}"
        yield f"{_count(len(skipped), 'row')} skipped, and marked in users.csv; {first}."
    yield from table.notes
    if terrain := plan.airspace.terrain:
        low_m, high_m = np.nanmin(terrain.heights_m), np.nanmax(terrain.heights_m)
        yield (
            f"Terrain: from {low_m:,.0f} to {high_m:,.0f} m above the sea, in cells of {terrain.cell_m:,.0f} m. It "
            "adds its loss to every link, and a UAV's altitude is from the ground below it."
        )
    if plan.airspace.no_fly is not None:
        area_km2 = plan.airspace.no_fly.area / 1e6
        yield f"No-fly zones: {area_km2:,.2f} km² round the site." if area_km2 else "No no-fly zone lies near the site."


def _other_radios(budget: Budget) -> dict[str, dict[str, Any]]:
    channel = budget.config.channel
    if not isinstance(channel, RuralMacro | AirToGround):
        return {}
    carrier_ghz = LOW_CARRIER_GHZ if channel.carrier_ghz > 1 else 2
    places = list(BUILDINGS_M if isinstance(channel, RuralMacro) else ENVIRONMENTS)
    beside = [one for one in places if abs(places.index(one) - places.index(channel.environment)) == 1]
    return {f"at {1000 * carrier_ghz:,g} MHz": {"carrier_ghz": carrier_ghz}} | {
        f"if the place is {one}": {"environment": one} for one in beside
    }


def of_the_radio(budget: Budget) -> Iterator[str]:
    config = budget.config
    radio, channel = config.radio, config.channel
    known = isinstance(channel, RuralMacro | AirToGround)
    kind = f"{channel.kind}, {channel.environment}, {channel.carrier_ghz:g} GHz" if known else channel.kind  # type: ignore[attr-defined]
    where = f"with {radio.extra_loss_db:g} dB more loss, as indoors" if radio.extra_loss_db else "outdoors"
    yield (
        f"Link budget ({kind}; {where}): {radio.tx_power_w:g} W, noise {radio.noise_dbm:g} dBm in "
        f"{radio.bandwidth_mhz:g} MHz, threshold {radio.snr_threshold_db:g} dB and margin {budget.margin_db:.2f} dB: "
        f"a reach of {budget.reach_m:,.0f} m from {budget.height_m:g} m up."
    )
    if budget.threshold_db > radio.snr_threshold_db + budget.uplink_shortfall_db:
        yield f"The minimum rate sets that reach: it needs {budget.threshold_db:.1f} dB even with the whole band."
    elif budget.uplink_shortfall_db:
        yield f"The handsets' uplink sets that reach, as it is {budget.uplink_shortfall_db:.1f} dB weaker."
    if not isinstance(channel, RuralMacro):
        yield "This channel leaves out most of the spread between places, so real links fail more often."
    elif channel.shadowing_db:
        yield f"At the rim, {ndtr(budget.margin_db / channel.shadowing_db):.0%} of the places have a link."
    if isinstance(channel, RuralMacro) and not MODEL_HEIGHTS_M[0] <= budget.height_m <= MODEL_HEIGHTS_M[1]:
        yield "That height is outside the {} to {} m that the channel was made for.".format(*MODEL_HEIGHTS_M)
    if budget.min_rate_kbps:
        below, rim = (1 / budget.load(budget.snr_db(np.linspace(0, budget.reach_m, 50)))[[0, -1]]).astype(int)
        yield f"At {budget.min_rate_kbps:g} kbit/s a UAV takes {below:,} people below it, or {rim:,} at the rim."
    reaches = []
    for label, changes in _other_radios(budget).items():
        other = config.model_copy(update={"channel": channel.model_copy(update=changes)})
        reaches.append(f"{Budget(other, budget.min_rate_kbps, budget.margin_db).reach_m:,.0f} m {label}")
    if reaches:
        yield f"The reach would be {', '.join(reaches)}."


def stations(plan: Plan) -> tuple[list[str], list[list[Any]]]:
    """A header and rows, with the columns that apply."""
    uavs, places, own_m = uav_table(plan), plan.site.places, plan.position_m - plan.site.offset_m
    names = [name for name, value in uavs[0].items() if value is not None and name not in ("uav", "x_m", "y_m")]
    names = ["altitude_m", "reach_m", "band", "people", *names[4:]]
    axes, place, digits = ["x", "y"], own_m, 1
    if places.projection:
        axes, place, digits = ["latitude", "longitude"], places.to_degrees(own_m)[:, ::-1], 6
    rows = [
        [uav["uav"], *(f"{one:.{digits}f}" for one in at), *(uav[name] for name in names)]
        for uav, at in zip(uavs, place, strict=True)
    ]
    return ["uav", *axes, *names], rows


def _of_the_backhaul(plan: Plan) -> Iterator[str]:
    mesh, endurance, rotas = plan.airspace.mesh, plan.airspace.endurance, plan.rotas
    if not (mesh and endurance):
        yield "With no --base, each UAV needs a satellite link, and no fleet to order is worked out."
        return
    relays = len(rotas) - len(np.unique(plan.promise.uav))
    only = f", and {relays} of them only relay{'s' * (relays == 1)}" * bool(relays)
    yield (
        f"Backhaul: every UAV has a path to a base{only}. The busiest link carries "
        f"{max(link['load_mbps'] for link in link_table(plan)):,.1f} of {mesh.link_mbps:g} Mbit/s."
    )
    if unused := [node_name(~base) for base in range(len(mesh.base_m)) if ~base not in plan.parent]:
        yield f"No UAV links to {', '.join(unused)}."
    airframes = _count(sum(rota.airframes for rota in rotas), "airframe")
    if endurance.tethered:
        yield f"To order: {airframes}, each with a tether and power below its station."
    else:
        yield (
            f"To order: {airframes} and {_count(sum(rota.batteries for rota in rotas), 'battery', 'batteries')}, with "
            f"no spares for failures. A battery hovers for {endurance.hover_min:g} minutes, and takes "
            f"{endurance.swap_min:g} to swap and {endurance.charge_min:g} to charge."
        )
    if why := why_no_relay(plan):
        yield f"There is no relay.yaml, as {why}."


def of_the_result(plan: Plan) -> Iterator[str]:
    uavs, taken, everyone = len(plan.position_m), plan.taken.sum(), plan.site.people.sum()
    yield (
        f"{_count(uavs, 'UAV')} serve{'s' * (uavs == 1)} {taken:,} of {everyone:,} people ({taken / everyone:.1%}); "
        f"{everyone - taken:,} are left out. They take {_count(max(plan.band) + 1, 'band')}."
    )
    if plan.spare:
        why = "no useful place was found for them" if taken < everyone else "they would add nothing"
        yield f"{_count(plan.spare, 'UAV')} of the {uavs + plan.spare} can stay on the ground as spare: {why}."
    rate = f"get {plan.budget.min_rate_kbps:g} kbit/s" if plan.budget.min_rate_kbps else "have a link"
    median_kbps = np.average(plan.promise.median_rate_kbps, weights=plan.promise.people)
    yield (
        f"With shadowing and demand: service ratio {plan.service_ratio:.3f}, the share of all people with demand who "
        f"{rate}. Sharing out the whole band would give those about {median_kbps:,.0f} kbit/s."
    )
    yield from _of_the_backhaul(plan)
    left_out = ["terrain"] * (not plan.airspace.terrain) + ["single buildings", "trees", "wind"]
    yield f"The plan leaves out {', '.join(left_out[:-1])} and {left_out[-1]}."
