"""The people that a plan is made for, as points with a count each, and what a link to each would be like."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from uav_marl.deployment.airspace import Airspace
from uav_marl.deployment.budget import STEPS, Budget
from uav_marl.physics.arrays import FloatArray, IntArray

MOST_SINGLE_POINTS, MOST_NEIGHBOURS = 3000, 250_000  # with more points, or pairs in reach, they are gathered in cells
CELLS_PER_REACH = 14
SLACK_M = 0.1  # for positions that are rounded when they are written

# A plan takes the most people. Among such plans it prefers short, safe links, and UAVs that are not quite full.
# These flaws count about as the people that they would lose, and then only this much.
FLAW_WEIGHT = 1e-3
DISTANCE_FLAW = 0.02  # of a person at the rim
ROOMY_LOAD, FULL_FLAW = 0.8, 0.006  # for each person by which a UAV's load passes the first


@dataclass
class Ground:
    """A point may stand for the rows within ``spread_m`` of it, and is in reach only if they all are.

    Over terrain, a link's distance is that at which flat ground would give the same loss.
    """

    budget: Budget
    airspace: Airspace
    point_m: FloatArray  # [point, 2]
    people: IntArray
    spread_m: FloatArray
    tree: KDTree = field(init=False)

    def __post_init__(self) -> None:
        self.tree, self.reach_m = KDTree(self.point_m), self.budget.reach_m - SLACK_M
        self.rough = self.spread_m.max() > 0.01  # its rows are then checked one by one in the end
        distance_m = np.linspace(0, self.reach_m, STEPS + 1)
        snr_db = self.budget.snr_db(distance_m)
        self._load, self._miss = self.budget.load(snr_db), 1 - self.budget.link_chance(snr_db)
        self.capacity = int(min(1 / self._load[0], self.people.sum()))  # straight below a UAV
        self.full_cost = FLAW_WEIGHT * FULL_FLAW * self.capacity

    def snapped_m(self, position_m: FloatArray) -> FloatArray:
        """Inside the area; and where a centimetre can decide a link, as they will be written."""
        return (position_m if self.airspace.is_plain else position_m.round(2)).clip(0, self.budget.config.area_m)

    def near(self, position_m: FloatArray, beyond_m: float = 0) -> IntArray:
        """The points in reach of any of ``[position, 2]``, or up to ``beyond_m`` further."""
        found = self.tree.query_ball_point(position_m, self.reach_m + beyond_m)
        return np.unique(np.concatenate([np.array(one, int) for one in found]))

    def distance_m(self, position_m: FloatArray, points: IntArray, flat: bool = False) -> FloatArray:
        """``[position, point]``; infinite out of reach."""
        distance_m = cdist(position_m, self.point_m[points])
        if self.airspace.terrain and not flat:
            near = (distance_m <= self.reach_m).nonzero()
            distance_m[near] = self.link_m(position_m[near[0]], points[near[1]])
        return np.where(distance_m + self.spread_m[points] <= self.reach_m, distance_m, np.inf)

    def link_m(self, position_m: FloatArray, points: IntArray) -> FloatArray:
        """The distance to each point, from one position or from one for each."""
        horizontal_m = np.linalg.norm(self.point_m[points] - position_m, axis=1)
        if not self.airspace.terrain:
            return horizontal_m
        return self.budget.as_far_as_m(horizontal_m, self.budget.hills_db(position_m, self.point_m[points], self.rough))

    def links(self, distance_m: FloatArray) -> tuple[FloatArray, FloatArray]:
        """For one person at each distance: the share of the band, and the worth, which is just below 1."""
        share = np.minimum(distance_m / self.reach_m, 1)
        step = np.ceil(share * STEPS).astype(int)
        return self._load[step], 1 - FLAW_WEIGHT * (self._miss[step] + DISTANCE_FLAW * share * share)

    def worth(self, distance_m: FloatArray, people: IntArray) -> FloatArray:
        """Of a UAV that takes so many people at each distance, along the last axis."""
        load, worth = self.links(distance_m)
        return np.vecdot(people, worth) - self.full_cost * np.maximum(np.vecdot(people, load) - ROOMY_LOAD, 0)

    def nearest_first(self, distance_m: FloatArray, free: IntArray, most: float = np.inf) -> IntArray:
        """How many ``free`` people a UAV takes at each ``[position, point]``, until its band or ``most`` is used up."""
        load, people = self.links(distance_m)[0], free * np.isfinite(distance_m)
        if len(over := np.flatnonzero((np.vecdot(people, load) > 1) | (people.sum(1) > most))):
            at = over[:, None], np.argsort(distance_m[over], 1, kind="stable")
            used, before = people[at] * load[at], people[at].cumsum(1) - people[at]
            fit = np.minimum(np.floor((1 + 1e-9 - (used.cumsum(1) - used)) / load[at]), most - before)
            people[at] = fit.clip(0, people[at])
        return people

    def gathered(self) -> tuple["Ground", IntArray]:
        """Fewer points, so that time does not grow with the rows in reach; and which of them each point joins."""
        for cell_m in 0.001, self.reach_m / CELLS_PER_REACH:
            joins = np.unique(np.floor(self.point_m / cell_m) @ [1, 1j], return_inverse=True)[1]
            centre_m = np.stack([np.bincount(joins, axis) for axis in self.point_m.T], -1) / np.bincount(joins)[:, None]
            tree = KDTree(centre_m)
            if len(centre_m) <= MOST_SINGLE_POINTS and tree.count_neighbors(tree, self.reach_m) <= MOST_NEIGHBOURS:
                break
        spread_m = np.zeros(len(centre_m))
        np.maximum.at(spread_m, joins, np.linalg.norm(self.point_m - centre_m[joins], axis=1))
        people = np.bincount(joins, self.people).astype(int)
        return Ground(self.budget, self.airspace, centre_m, people, spread_m), joins
