"""Plans with backhaul. Each grows from a smaller one by a chain of UAVs, which ends where it gains most.

A long chain gains nothing until its last UAV is there, so chains of all lengths compete at the fleet's size that they
lead to, and the best few plans of each size grow on.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uav_marl.deployment.fleet import Station, Stations
from uav_marl.deployment.ground import Ground
from uav_marl.deployment.growth import NEIGHBOURS, flaws, place, settled
from uav_marl.deployment.relay_sites import RelaySites
from uav_marl.physics.arrays import BoolArray, FloatArray, IntArray
from uav_marl.world.settings import MAX_UAVS

SMALL_FLEET = 12  # up to which more is tried
EFFORT = 24  # the plans of a size that grow on, and the ends tried for their chains, times that size
FEW_POINTS, FEW_UAVS, GREAT_EFFORT = 50, 4, 100  # where one row more or less is several per cent


class Chain(NamedTuple):
    gain: float
    sites: list[IntArray]  # for each UAV from the fleet outwards, the sites that would do equally well
    growth: "Growth"


class Growth:
    """The ways in which one fleet can grow. ``room`` is how many more people the backhaul from a node can carry."""

    def __init__(self, fleet: Stations, sites: RelaySites) -> None:
        assert fleet.mesh
        self.fleet, self._sites, count = fleet, sites, len(sites.place_m)
        whole = min(fleet.mesh.most_people, fleet.ground.people.sum())
        self._rooms = {~base: whole for base in range(len(fleet.mesh.base_m))}
        self._rooms |= {uav: room for uav, room in enumerate(np.minimum(fleet.rooms(), whole)) if room}
        self._open = fleet.free_band(len(fleet.stations), sites.place_m)[0] if fleet.bands else np.ones(count, bool)
        small = len(fleet.stations) <= SMALL_FLEET
        self._leeway = {uav: self._leeway_of(uav) for uav in self._rooms if uav >= 0 and small}

    def _linked_to(self, node: int) -> BoolArray:
        marked = np.zeros(len(self._open), bool)
        marked[self._sites.linked_to(*self.fleet.node_m(node), node < 0)] = True
        return marked

    def _leeway_of(self, uav: int) -> BoolArray:
        """The sites to which it could move, and keep its links and its people."""
        marked = np.logical_and.reduce([self._linked_to(node) for node in self.fleet.neighbours(uav)])
        return marked & self._sites.reach_all(self.fleet.stations[uav].points)

    def _layers(self) -> Iterator[FloatArray]:
        """For one hop, two and so on: the room at each site, where fewer hops give less."""
        room, leeway = np.zeros((2, len(self._open)))
        for node, own in self._rooms.items():
            linked = self._sites.linked_to(*self.fleet.node_m(node), node < 0)
            room[linked] = np.maximum(room[linked], own)
            if node in self._leeway:
                leeway = np.maximum(leeway, own * self._leeway[node])
        room, best = np.maximum(room, self._sites.passed_on(leeway)), 0 * room
        while (room := room * (self._open & (room > best))).any():
            yield room
            room, best = self._sites.passed_on(room), np.maximum(best, room)

    def chains(self, tries: int, gains: FloatArray | None = None) -> Iterator[Chain]:
        """For each length, those to the best few groups of people, if no shorter chains gain as much."""
        sites, waiting = self._sites, self.fleet.waiting
        gains, groups = sites.gains(waiting) if gains is None else gains, sites.groups(waiting)
        layers: list[FloatArray] = []
        best = [0.0] * tries
        for room in self._layers():
            if len(self.fleet.stations) + len(layers) == MAX_UAVS or best[0] >= gains.max():
                return
            layers.append(room)
            scores = np.minimum(gains, room)
            order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > best[0])]
            for end in order[np.sort(np.unique(groups[order], return_index=True)[1])[:tries]]:
                heapq.heappushpop(best, scores[end])
                yield self._back_from(
                    np.flatnonzero(scores * (groups == groups[end]) >= 0.99 * scores[end]), scores, layers
                )

    def _back_from(self, ends: IntArray, gains: FloatArray, layers: list[FloatArray]) -> Chain:
        """Each relay in turn is the one that serves most, of those from which the chain can go on."""
        sites, waiting, room = self._sites, self.fleet.waiting, layers[-1][ends].min()
        best = ends[gains[ends].argmax()]
        whole, chosen = gains[best], [ends]
        for layer in layers[-2::-1]:
            waiting, able = sites.left_by(best, waiting), np.flatnonzero(sites.beside(chosen[-1]) & (layer >= room))
            gains, groups = sites.gains_at(able, waiting), sites.groups(waiting, able)
            best, whole = able[gains.argmax()], whole + gains.max()
            chosen.append(able[(groups == groups[gains.argmax()]) & (gains >= 0.99 * gains.max())])
        return Chain(min(room, whole), chosen[::-1], self)

    def _start(self, fleet: Stations, first: IntArray) -> int | None:
        """The node with most room that has a link to one of these sites, if need be after a move."""
        linked = {node: self._linked_to(node)[first].any() for node in self._rooms}
        for node in sorted(self._rooms, key=lambda node: (-self._rooms[node], not linked[node])):
            if linked[node]:
                return node
            options = self._leeway[node] & self._sites.beside(first) if node in self._leeway else np.zeros(1, bool)
            if options.any() and fleet.move(node, self._sites.place_m[options]):
                return node
        return None

    def grown(self, chain: Chain) -> Stations | None:
        """None if the UAVs would be in each other's way."""
        fleet, sites = self.fleet.copy(), self._sites
        if (parent := self._start(fleet, chain.sites[0])) is None:
            return None
        first = len(fleet.stations)
        for uav, wanted in enumerate(chain.sites, first):
            fleet.stations.append(Station(np.zeros(2), parent=parent))
            if not len(options := np.intersect1d(wanted, sites.linked_to(*fleet.node_m(parent), parent < 0))):
                return None
            option_m = sites.place_m[options[np.argsort(-sites.gains_at(options, fleet.waiting), kind="stable")[:50]]]
            if not (fleet.move(uav, option_m) or place(fleet, uav, option_m[0])):
                return None
            parent = uav
        return fleet


def _best_fleets(chains: list[Chain], most: int) -> list[Stations]:
    """Of those that the most promising chains lead to, and that differ in whom they leave out."""
    found: dict[bytes, Stations] = {}
    for tried, chain in enumerate(sorted(chains, key=lambda one: -one.growth.fleet.worth - one.gain)):
        if len(found) == most or (found and tried >= 4 * most):
            break
        if fleet := chain.growth.grown(chain):
            found.setdefault(fleet.waiting.tobytes(), fleet)
    return sorted(found.values(), key=lambda fleet: -fleet.worth)


def _effort(ground: Ground, size: int) -> int:
    return GREAT_EFFORT if len(ground.people) <= FEW_POINTS and size <= FEW_UAVS else EFFORT


def _settled(fleet: Stations, sites: RelaySites) -> Stations:
    """A small fleet's UAVs first try all the places that would serve more, since those with links may be a sliver."""
    for uav in range(len(fleet.stations)) if len(fleet.stations) <= SMALL_FLEET else ():
        (trial := fleet.copy()).release(uav)
        gains, place_m = sites.finer.gains(trial.waiting), sites.finer.place_m
        better = np.flatnonzero(np.minimum(gains, trial.rooms()[uav]) > fleet.stations[uav].people.sum())
        better = better[trial.free_band(uav, place_m[better])[0]]
        if len(better) and trial.move(uav, place_m[better[[gains[better].argmax()]]]):
            fleet = max(fleet, trial, key=lambda one: one.worth)
    return settled(fleet, fleet.nearest(len(fleet.stations) - 1, NEIGHBOURS))


def linked_fleets(ground: Ground, bands: int | None) -> Iterator[Stations]:
    """Each is larger than the one before, perhaps by several UAVs, and better."""
    assert ground.airspace.mesh
    sites, best = RelaySites(ground, ground.airspace.mesh), Stations.empty(ground, bands)
    waiting: dict[int, list[Chain]] = defaultdict(list)
    fleets, retried = [best], None

    def grow(fleet: Stations, tries: int) -> None:
        for chain in Growth(fleet, sites).chains(tries):
            waiting[len(fleet.stations) + len(chain.sites)].append(chain)

    while len(sites.place_m):
        for fleet in fleets:
            grow(fleet, max(1, _effort(ground, len(fleet.stations)) // (2 * len(fleet.stations) + 2)))
        if not waiting and retried is not best:  # the few chains that were tried may just have had no room
            grow(retried := best, EFFORT)
        if not waiting:
            break
        size = min(waiting)
        fleets = _best_fleets(waiting.pop(size), most=max(1, _effort(ground, size) // size))
        polished = 3 if size <= SMALL_FLEET else 1
        fleets[:polished] = (_settled(fleet, sites) for fleet in fleets[:polished])
        if fleets := [fleet for fleet in fleets if fleet.taken > best.taken]:
            yield (best := max(fleets, key=lambda fleet: fleet.worth))
    # Nobody more can be taken, but a UAV nearer to those with the worst links still raises their chances.
    while best.stations:
        growth = Growth(best, sites)
        chains = growth.chains(1, sites.nearness(flaws(best)))
        if (larger := next(filter(None, map(growth.grown, chains)), None)) is None:
            return
        yield (best := _settled(larger, sites))
