"""Places at which a UAV may be worth trying, and what each would gain."""

import functools

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from uav_marl.deployment.ground import Ground
from uav_marl.physics.arrays import BoolArray, FloatArray, IntArray

MOST_PAIRS, MOST_POINTS = 3000, 3000
PAIR_LINKS = 150_000  # where each place reaches many points, fewer pairs are tried
GRID_LINKS = 400_000


def _places_m(ground: Ground) -> FloatArray:
    """Where no band fills, some best plan has each UAV above a point, or with two on its rim.

    Those places are tried for the points with the most people, and a grid stands in for the rest.
    """
    radius_m, largest = ground.reach_m - 0.01, np.argsort(-ground.people, kind="stable")[:MOST_POINTS]
    in_reach = ground.tree.query_ball_point(ground.point_m[largest[:200]], radius_m, return_length=True).mean()
    paired = largest
    while (tree := KDTree(ground.point_m[paired])).count_neighbors(tree, 2 * radius_m) - len(paired) > 2 * min(
        MOST_PAIRS, PAIR_LINKS / in_reach
    ):
        paired = paired[: len(paired) * 3 // 4]
    pairs = paired[np.unique(tree.query_pairs(2 * radius_m, output_type="ndarray"), axis=0).T]
    first_m, second_m = ground.point_m[pairs]
    half_m, rim_m = (second_m - first_m) / 2, radius_m - ground.spread_m[pairs].max(0, initial=0)[:, None]
    rise = np.sqrt(np.maximum(rim_m**2 / np.maximum(np.square(half_m).sum(1, keepdims=True), 1e-12) - 1, 0))
    middle_m, across_m = first_m + half_m, half_m[:, ::-1] * [1, -1] * rise
    places_m = [ground.point_m[largest], middle_m, middle_m + across_m, middle_m - across_m]
    if len(paired) < len(ground.people):
        step_m = radius_m / 3
        places_m.append(np.unique(np.rint(ground.point_m / step_m), axis=0) * step_m)
    place_m = ground.snapped_m(np.concatenate(places_m if ground.airspace.is_plain else [*places_m, _grid_m(ground)]))
    return place_m[ground.airspace.allows(place_m)]


def _grid_m(ground: Ground) -> FloatArray:
    """All round the points, as finely as their number allows: where reach is no circle, any place may be best."""
    steps = int(np.clip(np.sqrt(GRID_LINKS / (np.pi * len(ground.people))), 3, 20))
    around = np.argwhere(np.hypot(*np.ogrid[-steps : steps + 1, -steps : steps + 1]) <= steps) - steps
    step_m = ground.reach_m / steps
    nodes = np.unique(np.unique(np.rint(ground.point_m / step_m) @ [1, 1j])[:, None] + around @ [1, 1j])
    return step_m * np.stack([nodes.real, nodes.imag], -1)


class Candidates:
    """``distance_m`` is ``[place, point]`` for the points in reach, with each place's nearest first."""

    def __init__(self, ground: Ground, place_m: FloatArray | None = None) -> None:
        self.ground, self.place_m = ground, _places_m(ground) if place_m is None else place_m
        self.tree = KDTree(self.place_m)
        near = self.tree.sparse_distance_matrix(ground.tree, ground.reach_m, output_type="ndarray")
        for start in range(0, len(near), GRID_LINKS) if ground.airspace.terrain else ():
            some = near[start : start + GRID_LINKS]
            some["v"] = ground.link_m(self.place_m[some["i"]], some["j"])
        near = near[near["v"] + ground.spread_m[near["j"]] <= ground.reach_m]
        near = near[np.argsort(near["i"] + near["v"] / (2 * ground.reach_m), kind="stable")]
        starts = near["i"].searchsorted(np.arange(len(self.place_m) + 1))
        # A sparse array would drop a distance of 0.
        entries = np.maximum(near["v"], 1e-9), near["j"].astype(np.int32), starts
        self.distance_m = sparse.csr_array(entries, (len(self.place_m), len(ground.people)))
        self._places_of = self.distance_m.tocsc()
        self._waiting, self._gains = np.zeros_like(ground.people), np.zeros(len(self.place_m))

    def reaching(self, points: IntArray) -> IntArray:
        return np.flatnonzero(np.bincount(self._places_of[:, points].indices, minlength=1))

    def reach_all(self, points: IntArray) -> BoolArray:
        """Which places do."""
        return np.bincount(self._places_of[:, points].indices, minlength=len(self.place_m)) == len(points)

    def groups(self, waiting: IntArray, places: IntArray | None = None) -> FloatArray:
        """A number for each place, which is the same for those that reach the same waiting people."""
        return (self._reaches if places is None else self._reaches[places]) @ (self._marks * (waiting > 0))

    def nearness(self, weights: FloatArray) -> FloatArray:
        """For each place, the sum of the points' weights, each counted the less the further off it is."""
        return self._reaches @ weights - self.distance_m @ weights / self.ground.reach_m

    @functools.cached_property
    def _reaches(self) -> sparse.csr_array:
        return self.distance_m.copy().sign()  # SciPy would sort the entries, and they must stay nearest first

    @functools.cached_property
    def _marks(self) -> IntArray:
        return np.random.default_rng(0).integers(2**36, size=len(self.ground.people))

    def left_by(self, place: int, waiting: IntArray) -> IntArray:
        """Those who would still wait, after a UAV there."""
        links, left = self.distance_m[[place]], waiting.copy()
        left[links.indices] -= self.ground.nearest_first(links.data[None], waiting[links.indices])[0]
        return left

    def gains(self, waiting: IntArray) -> FloatArray:
        """The worth of one more UAV at each place. Only those near a change are worked out again."""
        places = self.reaching(np.flatnonzero(waiting != self._waiting))
        self._waiting, self._gains[places] = waiting.copy(), self.gains_at(places, waiting)
        return self._gains.copy()

    def gains_at(self, places: IntArray, waiting: IntArray) -> FloatArray:
        links = self.distance_m[places]
        place, people = np.repeat(np.arange(len(places)), np.diff(links.indptr)), waiting[links.indices]
        place, distance_m, people = (values[people > 0] for values in (place, links.data, people))
        load, worth = self.ground.links(distance_m)
        before = (used := np.minimum(people * load, 2)).cumsum() - used
        before -= before[place.searchsorted(place)]
        people = np.floor((1 + 1e-7 - before) / load).clip(0, people)
        return np.bincount(place, people * worth, len(places))
