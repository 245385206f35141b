"""A plan in the making: where each UAV hovers, which band it has, and whom it takes."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from uav_marl.deployment.backhaul import Mesh
from uav_marl.deployment.ground import SLACK_M, Ground
from uav_marl.physics.arrays import BoolArray, FloatArray, IntArray

NOBODY = np.empty(0, int)


class Station(NamedTuple):
    position_m: FloatArray  # [2]
    band: int = 0
    points: IntArray = NOBODY
    people: IntArray = NOBODY  # of each of the points
    worth: float = 0
    parent: int = -1  # the node of the mesh that it links to, which is an earlier UAV or a base


@dataclass
class Stations:
    ground: Ground
    bands: int | None  # how many there are, if that is limited
    stations: list[Station]
    waiting: IntArray  # at each point, the people whom no UAV takes

    @classmethod
    def empty(cls, ground: Ground, bands: int | None) -> Self:
        return cls(ground, bands, [], ground.people.copy())

    def copy(self) -> Self:
        return replace(self, stations=self.stations.copy(), waiting=self.waiting.copy())

    @property
    def position_m(self) -> FloatArray:
        return np.array([station.position_m for station in self.stations]).reshape(-1, 2)

    @property
    def worth(self) -> float:
        return sum(station.worth for station in self.stations)

    @property
    def taken(self) -> int:
        return int(self.ground.people.sum() - self.waiting.sum())

    @property
    def mesh(self) -> Mesh | None:
        return self.ground.airspace.mesh

    def node_m(self, node: int) -> FloatArray:
        assert self.mesh
        return self.stations[node].position_m if node >= 0 else self.mesh.base_m[~node]

    def neighbours(self, uav: int) -> list[int]:
        """The nodes that it has links to."""
        return [self.stations[uav].parent, *(one for one, station in enumerate(self.stations) if station.parent == uav)]

    def routes(self) -> BoolArray:
        """``[link, uav]``: whether the link from a UAV to its parent carries another's people, or its own."""
        by_uav = np.eye(len(self.stations), dtype=bool)
        for uav, station in enumerate(self.stations):
            if station.parent >= 0:
                by_uav[uav] |= by_uav[station.parent]
        return by_uav.T

    def carried(self) -> IntArray:
        """How many people each UAV's link carries."""
        return self.routes() @ np.array([station.people.sum() for station in self.stations], int)

    def rooms(self) -> FloatArray:
        """How many more people each UAV's way to a base can carry."""
        if not self.mesh:
            return np.full(len(self.stations), np.inf)
        return self.mesh.most_people - (self.routes() * self.carried()[:, None]).max(0, initial=0)

    def distance_m(self, uav: int) -> FloatArray:
        """To each of its points."""
        station = self.stations[uav]
        return self.ground.link_m(station.position_m, station.points)

    def release(self, uav: int) -> None:
        station = self.stations[uav]
        self.waiting[station.points] += station.people
        self.stations[uav] = Station(station.position_m, station.band, parent=station.parent)

    def take(self, uav: int, points: IntArray, people: IntArray) -> None:
        """For a UAV that has nobody."""
        points, people = points[people > 0], people[people > 0]
        self.waiting[points] -= people
        self.stations[uav] = self.stations[uav]._replace(points=points, people=people)
        self.stations[uav] = self.stations[uav]._replace(worth=float(self.ground.worth(self.distance_m(uav), people)))

    def nearest(self, uav: int, most: int) -> list[int]:
        """The UAV and its nearest neighbours."""
        return np.argsort(cdist(self.position_m[[uav]], self.position_m)[0], kind="stable")[:most].tolist()

    def free_band(self, uav: int, option_m: FloatArray) -> tuple[BoolArray, IntArray]:
        """Where the UAV may hover: apart from the others, with its links, on a band that no overlapping cell has."""
        others = [index for index in range(len(self.stations)) if index != uav]
        gap_m = cdist(option_m, self.position_m[others])
        apart = (gap_m >= self.ground.budget.config.uavs.min_separation_m + SLACK_M).all(1)
        apart &= self.ground.airspace.allows(option_m)
        if (mesh := self.mesh) and uav < len(self.stations):
            nodes = np.stack([mesh.ends(self.node_m(node), node < 0) for node in self.neighbours(uav)])
            apart[apart] = mesh.holds(nodes[:, None], mesh.ends(option_m[apart])).all(0)
        if self.bands is None:
            return apart, np.zeros(len(option_m), int)
        used = np.eye(self.bands)[[self.stations[index].band for index in others]]
        free = (gap_m < overlap_m(self.ground)) @ used == 0
        return apart & free.any(1), free.argmax(1)

    def move(self, uav: int, option_m: FloatArray) -> bool:
        """Sends it to the best of these places, for its own and the waiting people. False if it may go to none."""
        allowed, band = self.free_band(uav, option_m := self.ground.snapped_m(option_m))
        if allowed.any():
            self._go_to_best(uav, option_m[allowed], band[allowed])
        return bool(allowed.any())

    def fill(self, uav: int) -> None:
        """It stays, and takes the nearest of its own and the waiting people."""
        station = self.stations[uav]
        self._go_to_best(uav, station.position_m[None], np.array([station.band]))

    def _go_to_best(self, uav: int, option_m: FloatArray, band: IntArray) -> None:
        ground = self.ground
        self.release(uav)
        points = ground.near(option_m[:1], cdist(option_m[:1], option_m).max())
        points = points[self.waiting[points] > 0]
        room = self.rooms()[uav]

        def tried(option_m: FloatArray, flat: bool = False) -> tuple[IntArray, FloatArray]:
            distance_m = ground.distance_m(option_m, points, flat)
            people = ground.nearest_first(distance_m, self.waiting[points], room)
            return people, ground.worth(distance_m, people)

        if ground.airspace.terrain and len(option_m) > 1:  # it only takes away, and is dear to work out
            hopeful = np.append(True, tried(option_m[1:], flat=True)[1] > tried(option_m[:1])[1])
            option_m, band = option_m[hopeful], band[hopeful]
        people, worth = tried(option_m)
        best = worth.argmax()
        self.stations[uav] = Station(option_m[best], int(band[best]), parent=self.stations[uav].parent)
        self.take(uav, points, people[best])


def overlap_m(ground: Ground) -> float:
    """Two UAVs nearer than this have cells that overlap."""
    return 2 * ground.budget.reach_m + 3 * SLACK_M


def fewest_bands(fleet: Stations) -> list[int]:
    """A band for each UAV, such that cells which overlap differ. It is a good colouring, not always the best."""
    import networkx

    position_m = fleet.position_m
    graph = networkx.from_numpy_array(
        (cdist(position_m, position_m) < overlap_m(fleet.ground)) & ~np.eye(len(position_m), dtype=bool)
    )
    colourings = [networkx.greedy_color(graph, way) for way in ("DSATUR", "smallest_last")]
    options = [[colours[uav] for uav in range(len(position_m))] for colours in colourings]
    return min(options + [[station.band for station in fleet.stations]] * bool(fleet.bands), key=max)
