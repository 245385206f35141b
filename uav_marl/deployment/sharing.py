"""Programs that SciPy solves for a few neighbouring UAVs: who takes whom, and where they had best be."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from uav_marl.deployment.candidates import Candidates
from uav_marl.deployment.fleet import Stations
from uav_marl.deployment.ground import FLAW_WEIGHT, ROOMY_LOAD
from uav_marl.physics.arrays import FloatArray, IntArray

CHOICES = 3  # a point's people may go to this many of the nearest UAVs
MOST_ENTRIES = 1200  # of a placement's program, which keeps it to a fraction of a second
FLOW_ENTRIES = 6  # what a link to a place that may fill counts for, as it is a variable
MOST_NODES = 20  # not a time limit, so that one site always gives one plan


def _entries(values: FloatArray | float, rows: IntArray, count: int) -> sparse.coo_array:
    """A column for each of ``rows``, with its value in that row."""
    columns = np.arange(len(rows))
    return sparse.coo_array((np.broadcast_to(values, columns.shape), (rows, columns)), (count, len(rows)))


def _backhaul_limits(fleet: Stations, uavs: list[int]) -> tuple[FloatArray, FloatArray]:
    """The links ``[link, uav]`` that these UAVs use, and how many more people each can carry."""
    if not fleet.mesh:
        return np.zeros((0, len(uavs))), np.zeros(0)
    used = (routes := fleet.routes()[:, uavs]).any(1)
    return routes[used].astype(float), (fleet.mesh.most_people - fleet.carried())[used]


def share_out(fleet: Stations, uavs: list[int]) -> None:
    """Gives these UAVs as many of their own and the waiting people as fit, each on as good a link as may be."""
    ground = fleet.ground
    for uav in uavs:
        fleet.release(uav)
    points = ground.near(position_m := fleet.position_m[uavs])
    points = points[fleet.waiting[points] > 0]
    distance_m, free = ground.distance_m(position_m, points), fleet.waiting[points]
    rank = distance_m.argsort(0, kind="stable").argsort(0)
    people = free * ((rank == 0) & np.isfinite(distance_m))
    routes, rooms = _backhaul_limits(fleet, uavs)
    if (np.vecdot(people, ground.links(distance_m)[0]) > ROOMY_LOAD).any() or (routes @ people.sum(1) > rooms).any():
        # Many UAVs over one crowd are all as near, and all needed.
        choices = CHOICES + np.ceil(free * ground.links(distance_m.min(0))[0]) - 1
        uav, point = ((rank < np.maximum(choices, CHOICES * 100 / len(points))) & np.isfinite(distance_m)).nonzero()
        load, worth = ground.links(distance_m[uav, point])
        # In people, and the band in people straight below: shares of it would be near the solver's tolerances.
        scale, tight = ground.capacity, sparse.eye_array(len(uavs))
        matrix = sparse.block_array(
            [
                [_entries(1.0, point, len(points)), None],
                [_entries(scale * load, uav, len(uavs)), -tight],
                [sparse.coo_array(routes[:, uav]), None],
            ]
        )
        flows = milp(
            np.append(-worth, np.full(len(uavs), ground.full_cost / scale)) / FLAW_WEIGHT,
            constraints=LinearConstraint(
                matrix, ub=np.concatenate([free, np.full(len(uavs), scale * ROOMY_LOAD), rooms])
            ),
            bounds=Bounds(0, np.append(free[point], np.full(len(uavs), scale * (1 - ROOMY_LOAD)))),
            options={"presolve": False},
        ).x
        people[:] = 0
        if flows is not None:  # the solver gives up now and then, and each UAV then takes its nearest as it moves
            people[uav, point] = np.floor(flows[: len(uav)] + 1e-6)
    for index, uav in enumerate(uavs):
        fleet.take(uav, points, people[index])


def best_places_m(fleet: Stations, uavs: list[int], candidates: Candidates) -> FloatArray | None:
    """For these UAVs, among the candidates that reach their people. None if there are too many ways to try.

    Its variables are the UAVs at each place, the people served at each point, and the flows to places that may fill.
    """
    ground, free = fleet.ground, fleet.waiting.copy()
    for uav in uavs:
        free[fleet.stations[uav].points] += fleet.stations[uav].people
    points = np.arange(len(free))
    if len(uavs) < len(fleet.stations):
        points = ground.near(fleet.position_m[uavs], ground.reach_m)
    if len(points := points[free[points] > 0]) > MOST_ENTRIES / 10:
        return None
    places, free = candidates.reaching(points), free[points]
    place_m = np.concatenate([fleet.position_m[uavs], candidates.place_m[places]])
    known_m = candidates.distance_m[places][:, points].toarray()
    distance_m = np.concatenate([ground.distance_m(place_m[: len(uavs)], points), np.where(known_m, known_m, np.inf)])
    covers, load = np.isfinite(distance_m), ground.links(distance_m)[0]
    used = np.vecdot(covers * free, load)
    kept = _undominated(covers, used)
    place_m, covers, load, tight = place_m[kept], covers[kept], load[kept], used[kept] > 1
    if covers.sum(1) @ np.where(tight, FLOW_ENTRIES, 1) > MOST_ENTRIES:
        return None

    place, point = (covers & tight[:, None]).nonzero()
    flows, most = sparse.eye_array(len(place)), np.minimum(free[point], np.floor(1 / load[place, point]))
    matrix = sparse.block_array(
        [
            [
                sparse.coo_array(-1.0 * (covers & ~tight[:, None]).T * free[:, None]),
                sparse.eye_array(len(points)),
                -_entries(1.0, point, len(points)),
            ],
            [
                -ground.capacity * sparse.eye_array(len(kept)),
                None,
                _entries(ground.capacity * load[place, point], place, len(kept)),
            ],
            [-_entries(most, place, len(kept)).T, None, flows],
            [sparse.coo_array(np.ones((1, len(kept)))), None, None],
        ]
    )
    part = np.repeat([0, 1, 2], [len(kept), len(points), len(place)])
    counts = milp(
        -1.0 * (part == 1),
        constraints=LinearConstraint(matrix, ub=np.append(np.zeros(matrix.shape[0] - 1), len(uavs))),
        integrality=part == 0,
        bounds=Bounds(0, np.concatenate([np.where(tight, len(uavs), 1), free, free[point]])),
        options={"node_limit": MOST_NODES, "mip_rel_gap": 2e-3 if tight.any() else 0},
    ).x
    return None if counts is None else np.repeat(place_m, np.rint(counts[: len(kept)]).astype(int), 0)


def _undominated(covers: FloatArray, used: FloatArray) -> IntArray:
    """Of places that reach the same points, the one that takes least band; and none that a roomy one outdoes."""
    by_use = np.argsort(used, kind="stable")
    kept = by_use[np.unique(np.packbits(covers[by_use], 1), axis=0, return_index=True)[1]]
    reached = covers[kept].astype(np.float32)
    within = reached @ reached[used[kept] <= 1].T == reached.sum(1, keepdims=True)
    return np.sort(kept[within.sum(1) <= (used[kept] <= 1)])
