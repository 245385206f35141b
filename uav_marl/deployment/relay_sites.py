"""The places that a plan with backhaul tries, and the links among them."""

import functools

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from uav_marl.config.errors import InputError
from uav_marl.deployment.backhaul import Mesh
from uav_marl.deployment.candidates import Candidates
from uav_marl.deployment.ground import Ground
from uav_marl.physics.arrays import BoolArray, FloatArray, IntArray

MOST_LINKS, MOST_SAMPLES = 600_000, 100_000_000  # the second, of the terrain under them
MOST_SITES = 500_000
RAYS = 40  # from each base, to the points with most people
PAIRS_AT_ONCE = 100_000


def _spacing_m(ground: Ground, mesh: Mesh, area_m2: float) -> float:
    """The closest at which the links among the sites are quick to work out."""
    terrain, longest_m = ground.airspace.terrain, min(mesh.hop_m, np.sqrt(area_m2))
    links = min(MOST_LINKS, MOST_SAMPLES * terrain.cell_m / (1.4 * longest_m)) if terrain else MOST_LINKS
    spacing_m = (area_m2 * min(np.pi * mesh.hop_m**2, area_m2) / (2 * links)) ** 0.25
    return float(min(spacing_m, mesh.hop_m / 2.3))


def _rays_m(ground: Ground, mesh: Mesh) -> FloatArray:
    """Full hops in a straight line, which a grid would fall short of."""
    goal_m = ground.point_m[np.argsort(-ground.people, kind="stable")[:RAYS]]
    base_m = mesh.base_m[KDTree(mesh.base_m).query(goal_m)[1]]
    way_m, hop_m = np.linalg.norm(goal_m - base_m, axis=1), mesh.hop_m - 0.05
    ray, hops = np.nonzero(hop_m * np.arange(1, RAYS) < way_m[:, None])
    return base_m[ray] + (goal_m - base_m)[ray] * (hop_m * (hops + 1) / way_m[ray])[:, None]


def _sites_m(ground: Ground, mesh: Mesh, serving: Candidates) -> FloatArray:
    """In each square of a grid, the place that serves most; or if none serves anybody, the highest."""
    airspace, area_m = ground.airspace, np.array(ground.budget.config.area_m)
    farthest_m = airspace.endurance.farthest_m if airspace.endurance else np.inf
    low_m, high_m = np.maximum(mesh.base_m.min(0) - farthest_m, 0), np.minimum(mesh.base_m.max(0) + farthest_m, area_m)
    spacing_m = _spacing_m(ground, mesh, area_m2 := float(np.prod(high_m - low_m)))
    if area_m2 / spacing_m**2 > MOST_SITES:
        raise InputError(f"--backhaul-m: {mesh.range_m:g} m is too short to search {area_m2 / 1e6:,.0f} km² for relays")
    axes_m = (np.arange(low + spacing_m / 6, high, spacing_m / 3) for low, high in zip(low_m, high_m, strict=True))
    grid_m = np.stack(np.meshgrid(*axes_m), -1).reshape(-1, 2)
    grid_m = grid_m[airspace.allows(grid_m)]
    heights_m = airspace.terrain.height_m(grid_m) if airspace.terrain else np.zeros(len(grid_m))
    gains = serving.gains(ground.people)
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)]
    place_m = np.concatenate([serving.place_m[order], grid_m[np.argsort(-heights_m, kind="stable")]])
    kept = np.unique(np.floor((place_m - low_m) / spacing_m) @ [1, 1j], return_index=True)[1]
    # A square's best may lack somebody whom another of its places reaches.
    for_each_group = order[np.unique(serving.groups(ground.people)[order], return_index=True)[1]]
    rare_m = serving.place_m[for_each_group[np.argsort(-gains[for_each_group], kind="stable")[: len(kept) // 8]]]
    site_m = np.concatenate([place_m[kept], rare_m, _rays_m(ground, mesh), mesh.base_m]).round(2)
    return np.unique(site_m[airspace.allows(site_m)], axis=0)


class RelaySites(Candidates):
    """``links`` is ``[site, site]``. The ``finer`` places are too many for that."""

    def __init__(self, ground: Ground, mesh: Mesh) -> None:
        self.finer = Candidates(ground)
        super().__init__(ground, _sites_m(ground, mesh, self.finer))
        self._mesh, self._ends, count = mesh, mesh.ends(self.place_m), len(self.place_m)
        pairs = self.tree.query_pairs(mesh.hop_m, output_type="ndarray").astype(np.int32)
        parts = np.array_split(pairs, 1 + len(pairs) // PAIRS_AT_ONCE)
        one, other = np.concatenate([part[mesh.holds(*self._ends[part.T])] for part in parts]).T
        links = sparse.csr_array((np.ones(len(one), bool), (one, other)), (count, count))
        self.links = links + links.T
        self.linked_to = functools.lru_cache(4096)(self._linked_to)

    def _linked_to(self, x_m: float, y_m: float, at_base: bool) -> IntArray:
        """The sites that have a link to an antenna anywhere."""
        near = np.array(self.tree.query_ball_point((x_m, y_m), self._mesh.hop_m, return_sorted=True), int)
        return near[self._mesh.holds(self._mesh.ends(np.array([[x_m, y_m]]), at_base), self._ends[near])]

    def beside(self, sites: IntArray) -> BoolArray:
        """Which sites have a link to one of these."""
        return np.bincount(self.links[sites].indices, minlength=len(self.place_m)) > 0

    def passed_on(self, room: FloatArray) -> FloatArray:
        """For each site, the most ``room`` among those that it has a link to."""
        links, most = self.links[senders := np.flatnonzero(room)], np.zeros_like(room)
        np.maximum.at(most, links.indices, room[senders].repeat(np.diff(links.indptr)))
        return most
