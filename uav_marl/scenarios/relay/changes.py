"""Random changes to a fleet's schedule, for the planner to try."""

import numpy as np

from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.geometry import shorten
from uav_marl.scenarios.relay.forecast import NEVER, Schedules, horizon_slots
from uav_marl.scenarios.relay.model import RelayModel
from uav_marl.scenarios.relay.stations import longest_hop_m
from uav_marl.scenarios.relay.villages import Groups

FIRST, SECOND = 0, 1


class Changes:
    """``count`` changes, of which the first changes nothing. All worlds get the same, so none depends on its batch.

    A change takes its places from a pool: the UAVs' first places, their second ones, the stations, and some outposts.
    An outpost is as near to a village as a link from another place of the pool allows.
    """

    def __init__(self, model: RelayModel, count: int, seed: int) -> None:
        self._model, self._uavs, self._random = model, model.config.uavs.count, np.random.default_rng(seed)
        uavs = self._uavs
        self._outpost_from = self._random.integers(2 * uavs, size=2 * uavs)
        self._outpost_to = self._random.random((2 * uavs, 1))  # the village of a user drawn at random
        self._source = np.arange(2 * uavs).reshape(2, uavs, 1).repeat(count, -1)
        self._nudge_m = np.zeros((2, 2, uavs, count), np.float32)
        self._leave_slots, self._swaps = np.full((2, uavs, count), np.nan, np.float32)  # NaN keeps what is planned
        self._delay_slots = np.zeros((uavs, count), np.float32)
        kinds = [self._nudge] * 3 + [self._go_elsewhere] * 2 + [self._swap] * 2
        kinds += [self._then_elsewhere, self._exchange, self._take_over, self._call_in, self._delay]
        for index in range(1, count):
            for _ in range(1 + (self._random.random() < 0.4)):
                kinds[self._random.integers(len(kinds))](index, *self._random.permutation(uavs)[[0, -1]])

    def _any_place(self) -> int:
        return int(self._random.integers(5 * self._uavs))

    def _any_time_slots(self) -> float:
        return int(horizon_slots(self._model) * max(0, self._random.uniform(-0.4, 1)) ** 2)

    def _nudge(self, index: int, uav: int, other: int) -> None:
        size_m = self._model.best_reach_m * 0.7 * 0.1 ** self._random.random()
        who = [uav, other] if self._random.random() < 0.3 else [uav]
        self._nudge_m[int(self._random.random() < 0.3), :, who, index] = size_m * self._random.normal(size=2)

    def _go_elsewhere(self, index: int, uav: int, other: int) -> None:
        self._source[FIRST, uav, index], self._leave_slots[uav, index] = self._any_place(), NEVER

    def _then_elsewhere(self, index: int, uav: int, other: int) -> None:
        self._source[SECOND, uav, index] = self._any_place()

    def _swap(self, index: int, uav: int, other: int) -> None:
        """Gets a new battery before it must, and relieves another, or goes anywhere."""
        self._source[SECOND, uav, index] = other if self._random.random() < 0.6 else self._any_place()
        self._leave_slots[uav, index], self._swaps[uav, index] = self._any_time_slots(), 1

    def _exchange(self, index: int, uav: int, other: int) -> None:
        which = self._source[self._random.integers(2), :, index]
        which[[uav, other]] = which[[other, uav]]

    def _take_over(self, index: int, uav: int, other: int) -> None:
        """Moves on to another's place, and leaves its own to that one."""
        self._source[SECOND, [uav, other], index] = other, uav
        self._leave_slots[uav, index], self._swaps[uav, index] = self._any_time_slots(), 0

    def _call_in(self, index: int, uav: int, other: int) -> None:
        """Visits another place, and comes back."""
        self._source[:, uav, index] = self._any_place(), uav
        self._leave_slots[uav, index], self._swaps[uav, index] = 2 + self._any_time_slots(), 0

    def _delay(self, index: int, uav: int, other: int) -> None:
        self._delay_slots[uav, index] = self._random.choice([-2, -1, 1, 2, NEVER])

    def applied(self, planned: Schedules, station_m: FloatArray, villages: Groups) -> Schedules:
        """To a single schedule for each world. Stations are ``[world, uav, 2]``."""
        own_m = planned.place_m[:, :, :, 0].transpose(3, 0, 2, 1).reshape(len(station_m), -1, 2)
        from_m = own_m[:, self._outpost_from]
        ends = villages.share.cumsum(1)[:, None]
        village_m = np.take_along_axis(
            villages.centre_m, (ends < self._outpost_to * ends[..., -1:]).sum(-1)[..., None], 1
        )
        outpost_m = from_m + shorten(village_m - from_m, longest_hop_m(self._model))
        pool_m = np.concatenate([own_m, station_m, outpost_m], 1).T.copy()
        place_m = pool_m[:, self._source].swapaxes(0, 1) + self._nudge_m[..., None]
        leave_slots, swaps = self._leave_slots[..., None], self._swaps[..., None]
        return Schedules(
            place_m.clip(0, np.array(self._model.config.area_m, np.float32)[:, None, None, None]),
            np.where(np.isnan(leave_slots), planned.leave_slots, leave_slots) + self._delay_slots[..., None],
            np.where(np.isnan(swaps), planned.swaps, swaps > 0),
        )
