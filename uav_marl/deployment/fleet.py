"""A plan in the making: where each UAV hovers, which band it has, and whom it takes."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from uav_marl.deployment.ground import SLACK_M, Ground
from uav_marl.physics.arrays import BoolArray, FloatArray, IntArray

NOBODY = np.empty(0, int)


class Station(NamedTuple):
    position_m: FloatArray  # [2]
    band: int = 0
    points: IntArray = NOBODY
    people: IntArray = NOBODY  # of each of the points
    worth: float = 0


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

    def distance_m(self, uav: int) -> FloatArray:
        """To each of its points."""
        station = self.stations[uav]
        return np.linalg.norm(self.ground.point_m[station.points] - station.position_m, axis=1)

    def release(self, uav: int) -> None:
        station = self.stations[uav]
        self.waiting[station.points] += station.people
        self.stations[uav] = Station(station.position_m, station.band)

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
        """Where the UAV may hover, apart from the others and on a band that none with an overlapping cell has."""
        others = [index for index in range(len(self.stations)) if index != uav]
        gap_m = cdist(option_m, self.position_m[others])
        apart = (gap_m >= self.ground.budget.config.uavs.min_separation_m + SLACK_M).all(1)
        if self.bands is None:
            return apart, np.zeros(len(option_m), int)
        used = np.eye(self.bands)[[self.stations[index].band for index in others]]
        free = (gap_m < overlap_m(self.ground)) @ used == 0
        return apart & free.any(1), free.argmax(1)

    def move(self, uav: int, option_m: FloatArray) -> bool:
        """Sends it to the best of these places, for its own and the waiting people. False if it may go to none."""
        option_m = option_m.clip(0, self.ground.budget.config.area_m)
        allowed, band = self.free_band(uav, option_m)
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
        distance_m = ground.distance_m(option_m, points)
        people = ground.nearest_first(distance_m, self.waiting[points])
        best = ground.worth(distance_m, people).argmax()
        self.stations[uav] = Station(option_m[best], int(band[best]))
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
