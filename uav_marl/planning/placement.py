"""Choosing among candidate positions: maximum coverage with capacities."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, OptimizeResult, milp
from scipy.spatial import KDTree

from uav_marl.physics.arrays import FloatArray, IntArray
from uav_marl.planning.budget import Budget

MAX_GROUPS = 1500  # more points than this are gathered into cells
MAX_CANDIDATES = 6000
MAX_SOLVER_ENTRIES = 150_000
FLOW_ENTRY_COST = 5  # an entry of a candidate that can overflow is a variable, and slows the solver more
SLACK_M = 0.05  # for positions that are rounded to float32


class Choice(NamedTuple):
    candidates: IntArray  # one may be chosen twice
    people: float
    bound: float  # no choice among the solver's candidates serves more


def _groups(position_m: FloatArray, people: IntArray, reach_m: float) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Centres, radii and head counts: of the distinct points if they are few, or else of the finest cells that are."""
    cell_m = 0.001
    while True:
        _, group = np.unique(np.floor(position_m / cell_m) @ [1, 1j], return_inverse=True)
        if group.max() < MAX_GROUPS or cell_m > reach_m / 4:
            break
        cell_m = max(1.25 * cell_m, reach_m / 100)
    centre_m = np.stack([np.bincount(group, axis) for axis in position_m.T], -1) / np.bincount(group)[:, None]
    radius_m = np.zeros(len(centre_m))
    np.maximum.at(radius_m, group, np.linalg.norm(position_m - centre_m[group], axis=1))
    return centre_m, radius_m, np.bincount(group, people)


def _positions_m(centre_m: FloatArray, radius_m: float) -> FloatArray:
    """Some best placement has each UAV above a point, or with two on its rim. Where those are too many, a grid."""
    tree, radius_m = KDTree(centre_m), radius_m - 2 * SLACK_M
    if tree.count_neighbors(tree, 2 * radius_m) <= MAX_CANDIDATES:
        first_m, second_m = centre_m[tree.query_pairs(2 * radius_m, output_type="ndarray").T]
        half_m = (second_m - first_m) / 2
        rise = np.sqrt(np.maximum(radius_m**2 / np.maximum(np.square(half_m).sum(1, keepdims=True), 1e-12) - 1, 0))
        across_m = half_m[:, ::-1] * [1, -1] * rise
        return np.concatenate([centre_m, first_m + half_m + across_m, first_m + half_m - across_m])
    around = np.mgrid[-1:2, -1:2].reshape(2, -1).T
    for step_m in radius_m / np.array([16, 8, 4, 2]):
        nodes = np.unique((np.rint(centre_m / step_m)[:, None] + around).reshape(-1, 2), axis=0)
        if len(nodes) <= MAX_CANDIDATES / 2:
            break
    return nodes * step_m


@dataclass
class Placement:
    """A candidate is a position and a radius. A smaller radius has better links, so it can take more people."""

    position_m: FloatArray
    radius_m: FloatArray
    capacity: FloatArray
    covers: sparse.csr_array  # [candidate, group]
    people: FloatArray  # of each group

    @classmethod
    def over(cls, position_m: FloatArray, people: IntArray, budget: Budget) -> "Placement":
        centre_m, spread_m, counts = _groups(position_m[people > 0], people[people > 0], budget.reach_m)
        tree, tiers = KDTree(centre_m), []
        for radius_m in budget.reach_m / np.array([1, 2, 4, 8]):
            place_m, capacity = _positions_m(centre_m, radius_m), budget.capacity(radius_m)
            near = KDTree(place_m).sparse_distance_matrix(tree, radius_m, output_type="ndarray")
            near = near[near["v"] + spread_m[near["j"]] <= radius_m - SLACK_M]
            covers = sparse.csr_array((np.ones(len(near)), (near["i"], near["j"])), (len(place_m), len(centre_m)))
            rows = np.split(covers.indices, covers.indptr[1:-1])
            distinct = list({row.tobytes(): index for index, row in enumerate(rows) if len(row)}.values())
            tiers.append(
                (
                    place_m[distinct],
                    np.full(len(distinct), radius_m),
                    np.full(len(distinct), capacity),
                    covers[distinct],
                )
            )
            if (covers @ counts).max(initial=0) <= capacity:
                break
        *columns, covers = zip(*tiers, strict=True)
        place_m, radii_m, capacities = map(np.concatenate, columns)
        return cls(place_m, radii_m, capacities, sparse.vstack(covers, "csr"), counts)

    def greedy(self, most: int) -> tuple[IntArray, FloatArray]:
        """Up to ``most`` candidates, each the best next one, and how many people are served after each."""
        waiting, chosen, served = self.people.copy(), [], []
        options = self.covers.sum(0)
        for _ in range(most):
            gains = np.minimum(self.covers @ waiting, self.capacity)
            if not gains.any():
                break
            best = int(gains.argmax())
            groups = self.covers[[best]].indices
            groups = groups[np.argsort(options[groups], kind="stable")]  # first those that few others could take
            waiting[groups] -= np.diff(np.minimum(waiting[groups].cumsum(), gains[best]), prepend=0)
            chosen.append(best)
            served.append(gains[best])
        return np.array(chosen, int), np.cumsum(served)

    def solve(self, uavs: int, time_limit_s: float) -> Choice:
        """The better of the greedy choice, and of what the solver finds in the time."""
        chosen, served = self.greedy(uavs)
        everyone = self.people.sum()
        if served[-1] == everyone:
            return Choice(chosen, everyone, everyone)
        tight = self.covers @ self.people > self.capacity
        entries = np.diff(self.covers.indptr) * np.where(tight, FLOW_ENTRY_COST, 1)
        every = int(entries.sum() // MAX_SOLVER_ENTRIES) + 1
        kept = np.union1d(chosen, np.arange(0, len(entries), every))
        result = self._solve_among(kept, tight[kept], uavs, time_limit_s)
        bound = min(everyone, uavs * self.capacity.max(), -(result.get("mip_dual_bound") or -np.inf))
        if result.x is None or -result.fun <= served[-1]:
            return Choice(chosen, served[-1], max(bound, served[-1]))
        return Choice(np.repeat(kept, np.rint(result.x[: len(kept)]).astype(int)), -result.fun, max(bound, -result.fun))

    def _solve_among(self, kept: IntArray, tight: FloatArray, uavs: int, time_limit_s: float) -> OptimizeResult:
        """Variables: UAVs at each candidate, people served in each group, and flows to candidates that may fill."""
        covers, groups = self.covers[kept], len(self.people)
        candidate, group = covers[tight].nonzero()
        flows = np.arange(len(group))
        into_groups = sparse.coo_array((np.ones(len(flows)), (group, flows)), (groups, len(flows)))
        into_candidates = sparse.coo_array((np.ones(len(flows)), (candidate, flows)), (tight.sum(), len(flows)))
        roomy = sparse.diags_array(self.people) @ covers.T @ sparse.diags_array(1.0 * ~tight)
        limits = sparse.diags_array(1.0 * self.capacity[kept], format="csr")[tight]
        matrix = sparse.block_array(
            [
                [-roomy, sparse.eye_array(groups), -into_groups],
                [-limits, None, into_candidates],
                [sparse.coo_array(np.ones((1, len(kept)))), None, None],
            ]
        )
        part = np.repeat([0, 1, 2], [len(kept), groups, len(flows)])
        return milp(
            -1.0 * (part == 1),
            constraints=LinearConstraint(matrix, ub=np.append(np.zeros(matrix.shape[0] - 1), uavs)),
            integrality=part == 0,
            bounds=Bounds(0, np.concatenate([np.where(tight, uavs, 1), self.people, self.people[group]])),
            options={"time_limit": time_limit_s, "mip_rel_gap": 1e-3},
        )
