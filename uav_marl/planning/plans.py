"""A plan for a site: with so many UAVs, or with the fewest that reach a service ratio."""

import bisect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uav_marl.errors import InputError
from uav_marl.physics.arrays import FloatArray, IntArray
from uav_marl.planning.budget import Budget, thermal_noise_dbm
from uav_marl.planning.checking import Check, simulate
from uav_marl.planning.deployment import Deployment, deploy
from uav_marl.planning.placement import Choice, Placement
from uav_marl.scenarios.coverage import CoverageSimulator
from uav_marl.scenarios.files import open_scenario
from uav_marl.sites.places import Places, read_site
from uav_marl.world.layouts import MAX_USERS
from uav_marl.world.sections import merged
from uav_marl.world.settings import MAX_UAVS

SOLVER_S, TRIAL_SOLVER_S, CURVE_SOLVER_S = 10, 2, 0.2
CURVE_POINTS, EXACT_CURVE_ENTRIES = 24, 20_000
WIDER_MARGINS = (0, 1, 2, 3)  # in standard deviations of the shadowing, for a service ratio that outages keep away

# The plan decides these, or could not honour them.
_FIXED = {"area_m": "follows from the file", "users": "are those of the file, and stand still"}


@dataclass
class Site:
    """A file's people, and the scenario that they make."""

    places: Places
    people: IntArray  # of each row
    settings: dict[str, Any]
    simulator: CoverageSimulator
    offset_m: FloatArray  # from the file's own frame to the scenario's

    @property
    def point_m(self) -> FloatArray:
        return self.places.position_m.round(3) + self.offset_m


@dataclass
class Plan:
    site: Site
    budget: Budget
    placement: Placement
    choice: Choice
    deployment: Deployment
    check: Check

    def curve(self) -> tuple[IntArray, FloatArray]:
        """The share of people that fewer or more UAVs could take: solved for a small site, greedy for a large."""
        uavs = len(self.deployment.position_m)
        served = self.placement.greedy(min(MAX_UAVS, 2 * uavs + 2))[1]
        counts = np.unique(np.linspace(1, len(served), CURVE_POINTS).round().astype(int))
        if self.placement.covers.nnz < EXACT_CURVE_ENTRIES:
            served[counts - 1] = [self.placement.solve(count, CURVE_SOLVER_S).people for count in counts]
        return counts, served[counts - 1] / self.site.people.sum()


def open_site(path: Path, columns: Mapping[str, str], changes: Mapping[str, Any]) -> Site:
    for key, why in _FIXED.items():
        if key in changes:
            raise InputError(f"--set {key}: a plan's {key} {why}")
    config = open_scenario("coverage_v0", changes).config
    if config.uavs.model_fields_set & {"count", "start_m"}:
        raise InputError("--set uavs: a plan chooses the starts, and takes their number from --uavs or --service")
    if config.radio.spectrum == "shared":
        raise InputError("--set radio.spectrum: a plan gives each UAV a band of its own")
    if not config.demand.probability:
        raise InputError("--set demand.probability: with no demand there is nothing to plan for")
    places, people = read_site(path, columns)
    if people.sum() > MAX_USERS:
        raise InputError(f"{path}: has {people.sum():,} people, and a plan takes at most {MAX_USERS:,}; split the site")
    layout = {"kind": "site", "positions_m": places.position_m.round(3).tolist(), "people": people.tolist()}
    noise = {"radio": {"noise_dbm": round(thermal_noise_dbm(config.radio.bandwidth_mhz), 2)}}
    settings = {**merged(noise, changes), "users": {"mobility": {"kind": "static"}, "layout": layout}}
    simulator: Any = CoverageSimulator(**settings)
    return Site(places, people, settings, simulator, simulator.config.users.layout.offset_m(simulator.config.area_m))


def _checked_plan(site: Site, budget: Budget, placement: Placement, choice: Choice, uavs: int) -> Plan:
    """People whose simulated rate falls short are left out, so that all whom the plan takes have it."""
    chosen = choice.candidates
    deployment = deploy(
        placement.position_m[chosen], placement.radius_m[chosen], uavs, site.point_m, site.people, budget
    )
    while True:
        check = simulate(site.settings, deployment, site.people)
        short = (deployment.taken > 0) & (check.low_rate_kbps < budget.min_rate_kbps)
        if not short.any():
            return Plan(site, budget, placement, choice, deployment, check)
        deployment.taken[short] = 0


def plan_for_fleet(site: Site, budget: Budget, uavs: int) -> Plan:
    placement = Placement.over(site.point_m, site.people, budget)
    return _checked_plan(site, budget, placement, placement.solve(uavs, SOLVER_S), uavs)


def plan_for_service(site: Site, budget: Budget, service: float, trying: Callable[[int], None]) -> Plan:
    best, sigma_db = 0.0, site.simulator.config.channel.shadowing_db
    for wider in WIDER_MARGINS if sigma_db else [0]:
        widened = Budget(budget.model, budget.min_rate_kbps, budget.margin_db + wider * sigma_db)
        plan = _fewest(site, widened, service, trying)
        if plan.check.service_ratio >= service:
            return plan
        best = max(best, plan.check.service_ratio)
        if plan.choice.people < plan.placement.people.sum():
            limits = (
                f"each reaches {widened.reach_m:,.0f} m and takes {widened.capacity(widened.reach_m):,} people there"
            )
            raise InputError(
                f"--service {service:g} cannot be reached: {MAX_UAVS} UAVs, the limit, give {best:.3f}; {limits}"
            )
    obstacle = f"shadowing of {sigma_db:g} dB still cuts links now and then"
    raise InputError(
        f"--service {service:g} cannot be reached: with everyone well in reach it is {best:.5f}, as {obstacle}"
    )


def _fewest(site: Site, budget: Budget, service: float, trying: Callable[[int], None]) -> Plan:
    """The first plan that reaches ``service``, or else the one with the most UAVs that are of any use."""
    placement = Placement.over(site.point_m, site.people, budget)
    served, needed, choices = placement.greedy(MAX_UAVS)[1], service * site.people.sum(), {}

    def choose(uavs: int) -> Choice:
        if uavs not in choices:
            trying(uavs)
            choices[uavs] = placement.solve(uavs, TRIAL_SOLVER_S)
        return choices[uavs]

    enough = min(int(served.searchsorted(needed)) + 1, len(served))
    uavs = bisect.bisect_left(
        range(enough), needed, enough // 2, key=lambda count: count and choose(count).people + 1e-6
    )
    while True:
        plan = _checked_plan(site, budget, placement, choose(uavs), uavs)
        shortfall = (service - plan.check.service_ratio) * site.people.sum()
        if shortfall <= 0 or uavs >= len(served):
            return plan
        uavs = min(len(served), uavs + math.ceil(shortfall / served[0]))
