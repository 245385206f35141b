"""A plan for a site: with so many UAVs, or with the fewest that reach a service ratio."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from uav_marl.config.errors import InputError
from uav_marl.deployment.budget import Budget
from uav_marl.deployment.fleet import Station, Stations, fewest_bands
from uav_marl.deployment.ground import Ground
from uav_marl.deployment.growth import fleets
from uav_marl.deployment.promise import Promise, promise_of
from uav_marl.deployment.site import Site
from uav_marl.physics.arrays import FloatArray, IntArray
from uav_marl.world.settings import MAX_UAVS

LEAST_GAIN = 1e-4  # in the service ratio. A UAV that takes nobody more, and adds less than this, is spare
FURTHER_UAVS = 6  # beyond the plan's, for which the share is shown too

Progress = Callable[[float, str], None]


@dataclass
class Plan:
    site: Site
    budget: Budget
    position_m: FloatArray  # [uav, 2]
    band: list[int]
    promise: Promise
    spare: int
    shares: list[float]  # of the people whom 1, 2, … UAVs take

    def by_row(self, values: FloatArray | IntArray) -> FloatArray:
        """The sum over each row's links."""
        return np.bincount(self.promise.row, values, len(self.site.people))

    @property
    def taken(self) -> IntArray:
        return self.by_row(self.promise.people).astype(int)

    @property
    def service_ratio(self) -> float:
        return self.promise.served / self.site.people.sum()


class Planner:
    """It plans for gathered points, and then shares each point's people out among its rows."""

    def __init__(self, site: Site, budget: Budget, bands: int | None, progress: Progress) -> None:
        self._site, self._budget, self._bands, self._progress = site, budget, bands, progress
        self._everyone, self._rows = int(site.people.sum()), np.flatnonzero(site.people)
        self._ground = Ground(budget, site.point_m[self._rows], site.people[self._rows], np.zeros(len(self._rows)))
        self._gathered, self._joins = self._ground.gathered()
        self._fleets, self._shares = fleets(self._gathered, bands), list[float]()

    def _on_rows(self, fleet: Stations) -> Stations:
        """Then each UAV takes what else it can, such as the near rows of a point that was not wholly in reach."""
        order = np.argsort(self._joins, kind="stable")
        row_ends = self._ground.people[order].cumsum()  # all people in one line, point by point
        next_person = fleet.ground.people.cumsum() - fleet.ground.people
        result = Stations.empty(self._ground, None)
        for uav, station in enumerate(fleet.stations):
            starts, ends = next_person[station.points], next_person[station.points] + station.people
            next_person[station.points] = ends
            first, last = row_ends.searchsorted(starts, "right"), row_ends.searchsorted(ends - 1, "right")
            link = np.repeat(np.arange(len(starts)), last - first + 1)
            at = first[link] + np.arange(len(link)) - link.searchsorted(link)
            row_starts = row_ends[at] - self._ground.people[order[at]]
            result.stations.append(Station(station.position_m.round(2).clip(0, self._site.config.area_m)))
            result.take(uav, order[at], np.minimum(ends[link], row_ends[at]) - np.maximum(starts[link], row_starts))
        for uav in range(len(result.stations)) if fleet.ground.spread_m.any() else ():
            result.fill(uav)
        return result

    def _may_reach(self, fleet: Stations, people: float) -> bool:
        """By bounds that are quick to tell, the quickest first."""
        ground = fleet.ground
        if fleet.taken >= people or not ground.spread_m.any():
            return fleet.taken >= people
        waiting = np.flatnonzero(fleet.waiting)
        gap_m = KDTree(fleet.position_m).query(ground.point_m[waiting])[0] - ground.spread_m[waiting]
        in_reach = fleet.taken + fleet.waiting[waiting[gap_m <= self._budget.reach_m]].sum()
        return min(in_reach, len(fleet.stations) * ground.capacity) >= people and self._on_rows(fleet).taken >= people

    def _checked(self, fleet: Stations) -> Plan:
        on_rows = self._on_rows(fleet)
        promise = promise_of(on_rows)
        promise.row = self._rows[promise.row]
        self._shares[len(fleet.stations) - 1] = on_rows.taken / self._everyone
        return Plan(self._site, self._budget, on_rows.position_m, [], promise, 0, self._shares)

    def _next(self, fleet: Stations | None) -> Stations | None:
        """The fleet with one more UAV, unless that one would be spare."""
        if (larger := next(self._fleets, None)) is None:
            return None
        self._shares.append(larger.taken / self._everyone)
        if fleet and larger.taken <= fleet.taken:
            before, after = (self._checked(one) for one in (fleet, larger))
            if after.service_ratio < before.service_ratio + LEAST_GAIN:
                self._shares.pop()
                self._fleets = iter(())
                return None
        return larger

    def _finished(self, plan: Plan, fleet: Stations) -> Plan:
        plan.band, uavs = fewest_bands(fleet), len(fleet.stations)
        for _ in range(min(FURTHER_UAVS, uavs + 2)):
            if not fleet.waiting.any() or (larger := self._next(fleet)) is None:
                break
            fleet = larger
        return plan

    def _report(self, fleet: Stations, share_done: float) -> None:
        self._progress(min(share_done, 0.99), f"{len(fleet.stations)} UAVs take {fleet.taken / self._everyone:.1%}")

    def for_fleet(self, uavs: int) -> Plan:
        fleet = self._next(None)
        assert fleet is not None
        while len(fleet.stations) < uavs and (larger := self._next(fleet)):
            self._report(fleet := larger, len(larger.stations) / uavs)
        plan = self._finished(self._checked(fleet), fleet)
        plan.spare = uavs - len(fleet.stations)
        return plan

    def for_service(self, service: float) -> Plan:
        wanted = service * self._everyone
        if (most := MAX_UAVS * self._ground.capacity) < wanted:
            raise InputError(
                f"--service {service:g} cannot be reached: {MAX_UAVS} UAVs, the limit, can take at most {most:,} of "
                f"{self._everyone:,} people at --min-rate-kbps {self._budget.min_rate_kbps:g}; "
                "try --uavs, or a part of the site"
            )
        fleet = None
        while larger := self._next(fleet):
            self._report(fleet := larger, larger.taken / wanted)
            if self._may_reach(fleet, wanted) and (plan := self._checked(fleet)).service_ratio >= service:
                return self._finished(plan, fleet)
        assert fleet is not None
        uavs, best = len(fleet.stations), self._checked(fleet).service_ratio
        if uavs == MAX_UAVS:
            obstacle = f"that is the limit, and each reaches {self._budget.reach_m:,.0f} m"
        elif fleet.waiting.any():
            obstacle = f"no room for more was found with {'--bands' if self._bands else 'uavs.min_separation_m'}"
        else:
            obstacle = f"everyone is in reach, but shadowing still cuts links, and one more adds under {LEAST_GAIN:g}"
        raise InputError(f"--service {service:g} cannot be reached: {uavs} UAVs give {best:.5g}; {obstacle}")
