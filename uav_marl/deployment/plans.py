"""A plan for a site: with so many UAVs, or with the fewest that reach a service ratio."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from uav_marl.config.errors import InputError
from uav_marl.deployment.airspace import Airspace
from uav_marl.deployment.budget import Budget
from uav_marl.deployment.chains import linked_fleets
from uav_marl.deployment.endurance import Rota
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
    airspace: Airspace
    position_m: FloatArray  # [uav, 2]
    parent: list[int]  # the node of the mesh that each links to, if there is a mesh
    carried: IntArray  # the people on that link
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
    def rotas(self) -> list[Rota]:
        """For each station, if there is a base."""
        endurance = self.airspace.endurance
        return list(map(endurance.rota, self.airspace.from_base_m(self.position_m).tolist())) if endurance else []

    @property
    def backhaul_m(self) -> FloatArray:
        """``[link, end, 2]``, from each UAV to its parent."""
        if not (mesh := self.airspace.mesh):
            return np.empty((0, 2, 2))
        return np.stack([self.position_m, np.concatenate([self.position_m, mesh.base_m[::-1]])[self.parent]], 1)

    @property
    def service_ratio(self) -> float:
        return self.promise.served / self.site.people.sum()


class Planner:
    """It plans for gathered points, and then shares each point's people out among its rows."""

    def __init__(self, site: Site, budget: Budget, airspace: Airspace, bands: int | None, progress: Progress) -> None:
        self._site, self._budget, self._airspace, self._bands, self._progress = site, budget, airspace, bands, progress
        self._everyone, self._rows = int(site.people.sum()), np.flatnonzero(site.people)
        point_m, people = site.point_m[self._rows], site.people[self._rows]
        self._ground = Ground(budget, airspace, point_m, people, np.zeros(len(people)))
        self._gathered, self._joins = self._ground.gathered()
        self._fleets = (linked_fleets if airspace.mesh else fleets)(self._gathered, bands)
        self._shares: list[float] = []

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
            position_m = station.position_m.round(2).clip(0, self._site.config.area_m)
            result.stations.append(Station(position_m, parent=station.parent))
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
        links = [station.parent for station in fleet.stations], on_rows.carried()
        return Plan(self._site, self._budget, self._airspace, on_rows.position_m, *links, [], promise, 0, self._shares)

    def _next(self, fleet: Stations | None) -> Stations | None:
        """The fleet with one more UAV, or one more chain of them, unless that would be spare."""
        if (larger := next(self._fleets, None)) is None:
            return None
        known = len(self._shares)
        self._shares += (self._shares[-1:] or [0]) * (len(larger.stations) - 1 - known) + [
            larger.taken / self._everyone
        ]
        if fleet and larger.taken <= fleet.taken:
            before, after = (self._checked(one) for one in (fleet, larger))
            if after.service_ratio < before.service_ratio + LEAST_GAIN:
                del self._shares[known:]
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

    def _obstacles(self) -> str:
        airspace, causes = self._airspace, []
        if airspace.mesh and airspace.endurance:
            causes += [f"--backhaul-m {airspace.mesh.range_m:g}", f"--backhaul-mbps {airspace.mesh.link_mbps:g}"]
            if (farthest_m := airspace.endurance.farthest_m) < airspace.from_base_m(self._ground.point_m).max():
                causes.append(f"--endurance-min, which holds no station over {farthest_m / 1e3:.1f} km from a base")
        given = {"the terrain": airspace.terrain, "--no-fly": airspace.no_fly, "--bands": self._bands}
        causes += [cause for cause, value in given.items() if value is not None]
        return "; ".join(causes or ["uavs.min_separation_m"])

    def _first(self) -> Stations:
        if (fleet := self._next(None)) is None:
            what = "no chain of UAVs from a base reaches anybody" if self._airspace.mesh else "no UAV can reach anybody"
            raise InputError(f"{what}, with {self._obstacles()}")
        return fleet

    def for_fleet(self, uavs: int) -> Plan:
        if len((fleet := self._first()).stations) > uavs:
            raise InputError(f"--uavs {uavs}: it takes a chain of {len(fleet.stations)} to reach anybody from a base")
        while len(fleet.stations) < uavs and (larger := self._next(fleet)) and len(larger.stations) <= uavs:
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
        while larger := self._next(fleet) if fleet else self._first():
            self._report(fleet := larger, larger.taken / wanted)
            if self._may_reach(fleet, wanted) and (plan := self._checked(fleet)).service_ratio >= service:
                return self._finished(plan, fleet)
        assert fleet is not None
        uavs, best = len(fleet.stations), self._checked(fleet).service_ratio
        if uavs == MAX_UAVS:
            obstacle = f"that is the limit, and each reaches {self._budget.reach_m:,.0f} m"
        elif fleet.waiting.any():
            obstacle = f"no room for more was found with {self._obstacles()}"
        else:
            obstacle = f"everyone is in reach, but shadowing still cuts links, and one more adds under {LEAST_GAIN:g}"
        raise InputError(f"--service {service:g} cannot be reached: {uavs} UAVs give {best:.5g}; {obstacle}")
