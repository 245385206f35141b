"""The assignment problem, for many worlds at once."""

import math
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from uav_marl.physics.arrays import Constant, FloatArray, IntArray, is_exporting, namespace, to_numpy


def assigned(costs: FloatArray) -> IntArray:
    """For square ``[world, row, column]``, each row's own column ``[world, row]``, so that the costs' sum is least."""
    if is_exporting(costs) or str(costs.device) != "cpu":
        return on_tensors(costs)
    return Constant([linear_sum_assignment(one)[1] for one in to_numpy(costs)], np.int64).like(costs)


def on_tensors(costs: Any) -> IntArray:
    """The same in a fixed series of tensor operations, for a GPU or a graph, where SciPy cannot go.

    Rows come in one by one. A newcomer takes a column, whose holder takes another, and so on to a free one. The
    cheapest such chain is found as in Bellman and Ford's shortest paths, with the holders that each would leave.
    """
    xp, count, costs = namespace(costs), costs.shape[1], costs.double()
    same = xp.eye(count, dtype=xp.int64, device=costs.device) > 0
    holder = xp.full_like(costs[:, 0], -1, dtype=xp.int64)  # of each column
    for row in range(count):
        held = costs.gather(1, holder.clamp(min=0)[..., None].expand_as(costs))
        moving = xp.where(holder[..., None] >= 0, held - (held * same).sum(2, keepdim=True), math.inf)
        chain, after = costs[:, row], xp.where(same, row, holder[:, None])  # by the column where the chain ends
        for _ in range(row):
            longer, via = (chain[..., None] + moving).min(1)
            pays = longer < chain - 1e-9 * chain.abs()  # or rounding could send a chain round in a circle
            moved = xp.where(same, holder.gather(1, via)[..., None], after.gather(1, via[..., None].expand_as(after)))
            chain, after = xp.where(pays, longer, chain), xp.where(pays[..., None], moved, after)
        end = xp.where(holder >= 0, math.inf, chain).argmin(1)
        holder = after.gather(1, end[:, None, None].expand(-1, 1, count))[:, 0]
    return holder.argsort(1)
