"""The places that the set network chooses among, and what it is told of each. For NumPy and torch alike.

The places are the base, and then the stations of a tree. Features broadcast to ``[world, uav, place]``, and times
are in slots.
"""

from typing import NamedTuple, Self

import numpy as np

from uav_marl.physics.arrays import FloatArray, as_float, namespace, ratio, total
from uav_marl.physics.geometry import distance_m, length, squared_distance_m2
from uav_marl.scenarios.relay.model import RelayModel
from uav_marl.scenarios.relay.pilot import Pilot, Sight
from uav_marl.scenarios.relay.stations import ranked_tree, served_in_turn
from uav_marl.scenarios.relay.villages import MOST_VILLAGES, Groups

FEWEST_STATIONS = 6  # so that a small fleet has a choice
FEATURES = 39
NEVER_SLOTS = 99


def station_count(model: RelayModel) -> int:
    return max(FEWEST_STATIONS, model.config.uavs.count)


class Places(NamedTuple):
    """On ``[world, place]``."""

    position_m: FloatArray
    parent: FloatArray  # the place that it links to; −1 for the base
    gain: FloatArray  # the share of the users that it adds to the earlier places'
    carried: FloatArray  # its gain, and that of all that link through it

    @classmethod
    def of(cls, model: RelayModel, user_m: FloatArray) -> Self:
        if not isinstance(user_m, np.ndarray):
            return cls._of_each(model, user_m)
        # Training plays each episode in several worlds in a row, which then have the same users.
        differs = np.append(True, (user_m[1:] != user_m[:-1]).any((1, 2)))
        return cls(*(part[differs.cumsum() - 1] for part in cls._of_each(model, user_m[differs])))

    @classmethod
    def _of_each(cls, model: RelayModel, user_m: FloatArray) -> Self:
        xp, count = namespace(user_m), station_count(model)
        villages = Groups.among(user_m, model.best_reach_m, min(count, MOST_VILLAGES))
        station_m, parent = ranked_tree(model, villages, count)
        none = 0 * parent[:, :1]
        served = xp.concat([none, none, served_in_turn(model, villages, station_m)], axis=1)
        parent, gain = xp.concat([none - 1, parent + 1], axis=1), served[:, 1:] - served[:, :-1]
        carried, index = gain, xp.arange(1 + count, device=user_m.device)
        for place in range(count, 1, -1):
            carried = carried + carried[:, place, None] * ((parent[:, place, None] == index) & (index > 0))
        return cls(xp.concat([none[..., None] + model.base_m.like(none), station_m], axis=1), parent, gain, carried)


class Outlook:
    """When each UAV could be at each place, and for how long."""

    def __init__(self, pilot: Pilot, sight: Sight, places: Places) -> None:
        xp, model = namespace(sight.uav_m), pilot.model
        self._model, self._sight, self._places = model, sight, places
        self._others = 1 - xp.eye(sight.uav_m.shape[1], dtype=xp.float32, device=sight.uav_m.device)
        self._is_base = as_float(places.parent[:, None] < 0)
        self._left = model.config.slots - sight.clock[:, None, None]
        self.alive, self.free = (
            as_float(mask[..., None]) for mask in (~sight.failed, sight.in_the_air & ~sight.returning)
        )

        returning, swap_slots = sight.returning[..., None], sight.swap_slots[..., None]
        way_m = distance_m(sight.uav_m, places.position_m)
        out_m, home_m = length(model.to_base_m(places.position_m))[:, None], way_m[..., :1]
        battery_j = xp.where(swap_slots > 0, model.full_j, sight.battery_j[..., None])
        there_j = xp.where(returning, model.full_j - model.j_per_m * out_m, battery_j - model.j_per_m * way_m)
        self._way, self._out = way_m / model.step_m, out_m / model.step_m
        self._after_swap = (home_m + out_m) / model.step_m + model.config.base.swap_slots
        self._arrives = xp.where(returning, self._after_swap, self._way + swap_slots) + NEVER_SLOTS * (1 - self.alive)
        self._stays = (there_j - model.failsafe_j(out_m)) / pilot.parked_j
        self._spare = ((battery_j - model.failsafe_j(home_m)) / pilot.parked_j * ~returning).clip(-5, NEVER_SLOTS)

    def prior(self) -> FloatArray:
        """Scores to start from: noise, drawn afresh in each slot, would never make a long trip."""
        xp, carried = namespace(self._way), self._places.carried[:, None]
        worth = 3 * xp.tanh(10 * carried) + 2 * carried + 2 * xp.tanh(self._stays / 4)
        return worth - 0.3 * self._arrives.clip(0, 30) + 2 * self._is_base * (1 - self._spare / 30)

    def features(self) -> list[FloatArray]:
        return [*self._of_places(), *self._of_flights(), *self._of_uavs(), *self._of_the_fleet()]

    def _of_places(self) -> list[FloatArray]:
        xp, model, sight, places = namespace(self._way), self._model, self._sight, self._places
        in_reach = squared_distance_m2(places.position_m, sight.user_m) < model.best_reach_m**2
        waiting = (as_float(in_reach) @ sight.offline_s[..., None]).mT / (model.config.slot_s * in_reach.shape[-1])
        carried = places.carried[:, None]
        worth = 3 * places.gain[:, None], 2 * carried, xp.tanh(10 * carried), xp.tanh(40 * carried)
        return [self._is_base, self._out / 7, *worth, xp.tanh(waiting / 3)]

    def _of_flights(self) -> list[FloatArray]:
        """A UAV's flight to a place, against that of its rival: the other UAV that would be there soonest."""
        xp, arrives, after_swap, left = namespace(self._way), self._arrives, self._after_swap, self._left
        leaves, soon = (arrives + self._stays).clip(0, NEVER_SLOTS), xp.exp(-2 * arrives.clip(0, 20))
        rivals = self._others @ soon
        rival_arrives, rival_leaves = -xp.log(rivals + 1e-20) / 2, ratio(self._others @ (soon * leaves), rivals)
        there = xp.exp(-(self._way.clip(0, 5) ** 2)) * self._sight.in_the_air[..., None]
        times = [
            self._stays / 20,
            self._stays / 4,
            (leaves - left) / 8,
            (left - after_swap) / 15,
            (arrives - rival_arrives) / 3,
            rival_arrives / 5,
            rival_leaves / 15,
            (rival_leaves - arrives) / 6,
            (rival_leaves - after_swap) / 8,
            (rival_leaves - left) / 8,
        ]
        return [
            *map(xp.tanh, times),
            arrives.clip(0, 30) / 10,
            xp.exp(-arrives / 3),
            (after_swap - arrives).clip(-10, 30) / 10,
            there,
            (self._others @ there).clip(0, 2),
        ]

    def _of_uavs(self) -> list[FloatArray]:
        xp, sight, spare, relied_on = namespace(self._way), self._sight, self._spare, self._relied_on()
        return [
            self.free,
            sight.returning[..., None],
            sight.connected[..., None],
            sight.swap_slots[..., None] / self._model.config.base.swap_slots,
            self._way[..., :1] / 7,
            spare / 30,
            xp.tanh(spare / 6),
            ratio(as_float(spare.mT > spare) @ self.alive, self.alive.sum(1)[:, None]),
            3 * relied_on,
            xp.tanh(20 * relied_on),
        ]

    def _relied_on(self) -> FloatArray:
        """The share of the users who would be cut off if a UAV vanished, ``[world, uav, 1]``."""
        xp, sight, (worlds, uavs) = namespace(self._way), self._sight, self._sight.failed.shape
        rest = (sight.in_the_air[:, None] & (self._others > 0)).reshape(-1, uavs)
        uav_m = xp.broadcast_to(sight.uav_m[:, None], (worlds, uavs, uavs, 3)).reshape(-1, uavs, 3)
        connected = self._model.connected(uav_m, rest).reshape(worlds, uavs, uavs)
        connected = as_float(xp.concat([sight.connected[:, None], connected], axis=1))
        reaches = as_float(squared_distance_m2(sight.uav_m, sight.user_m) < self._model.best_reach_m**2)
        online = total(connected @ reaches > 0)[..., None] / reaches.shape[-1]
        return online[:, :1] - online[:, 1:]

    def _of_the_fleet(self) -> list[FloatArray]:
        xp, alive, spare, uavs = namespace(self._way), self.alive, self._spare, len(self._others)
        needed = total(xp.tanh(20 * self._places.carried))[:, None]
        sight, count = self._sight, alive.sum(1)
        figures = [
            2 * total(sight.offline_s == 0)[:, None] / sight.user_m.shape[1] - 1,
            xp.tanh(self._left[:, 0] / 30),
            3 * (count - needed) / uavs,
            3 * (self.free.sum(1) - needed) / uavs,
            3 * count / uavs - 2,
            ratio((alive * spare).sum(1), 30 * count),
            3 * (alive * xp.exp(-spare / 15)).sum(1) / uavs,
        ]
        return [figure[..., None] for figure in figures]
