"""What a plan says of itself, in sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtr

from uav_marl.deployment.budget import Budget
from uav_marl.deployment.plans import Plan
from uav_marl.deployment.site import Site
from uav_marl.world.channels import BUILDINGS_M, ENVIRONMENTS, AirToGround, RuralMacro

MODEL_HEIGHTS_M = 10, 150  # that the 3GPP channel was made for
LOW_CARRIER_GHZ = 0.8


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def of_the_site(site: Site) -> Iterator[str]:
    table = site.places.table
    used = {role: table.column(role) for role in table.roles}
    columns = ", ".join(role if name == role else f"{name!r} as {role}" for role, name in used.items())
    counted = "" if "people" in table.roles else f" ({site.people[0]:,} for each row, as no column counts them)"
    yield f"Site: {_count(len(site.people), 'row')} and {site.people.sum():,} people{counted}. Columns used: {columns}."
    if skipped := sorted(table.skipped):
        _, (number, _), why = skipped[0]
        first = f"the first is {table.row_word} {number}, with {why}"
        yield f"{_count(len(skipped), 'row')} skipped, and marked in users.csv; {first}."
    yield from table.notes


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
    yield "The plan leaves out terrain, single buildings, backhaul and endurance."
