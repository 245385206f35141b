"""What a fleet's schedule would earn: straight flights at top speed, the failsafe, and swaps, but no new failures.

Flights are worked out whole, and the network is then looked at in a few slots. Here the world is an array's last axis,
and before it comes the axis of the schedules that are compared.
"""

import math
from typing import NamedTuple

import numpy as np

from uav_marl.physics.arrays import TINY, BoolArray, FloatArray, ratio, total
from uav_marl.scenarios.relay.model import LANDING_M, RelayModel
from uav_marl.scenarios.relay.pilot import Sight
from uav_marl.scenarios.relay.stations import LINK_SLACK
from uav_marl.scenarios.relay.villages import Groups, share_in_reach

NEVER = 1e6  # slots
# These were chosen on episodes apart from those reported.
LOOKS = 20
HORIZON_CROSSINGS = 1.75  # of the area's diagonal
DISCOUNT_AT_HORIZON = 0.3
CHARGE_WORTH = 0.005  # of a full battery at the horizon, as a share of the users online until then


class Schedules(NamedTuple):
    """Each UAV flies to one place, and at some time to a second, perhaps by way of the base for a new battery."""

    place_m: FloatArray  # [first or second, x or y, uav, schedule, world]
    leave_slots: FloatArray  # [uav, schedule, world], from now. The failsafe may come sooner
    swaps: BoolArray


class _Course:
    """The UAVs' flights so far: where they are at ``slots`` ``[look]``, and how the last flight ends."""

    def __init__(self, model: RelayModel, sight: Sight, slots: FloatArray, parked_j: float) -> None:
        self._model, self._parked_j, self._slots = model, parked_j, slots[:, None, None]
        self._base_m = model.base_m.values[:, None, None, None]
        self._at_m = np.ascontiguousarray(sight.uav_m[..., :2].T[:, :, None])
        self._now = sight.swap_slots.T[:, None]
        self._battery_j = np.where(sight.swap_slots > 0, model.full_j, sight.battery_j * ~sight.returning).T[:, None]
        self.looks_m = self._at_m[:, :, None]  # [x or y, uav, look, schedule, world]
        self.airborne = (self._slots >= self._now[:, None]) & ~sight.failed.T[:, None, None]
        self.lasts_slots = self._now  # until the failsafe, of the last flight that begins by the horizon

    def _fly(self, move_m: FloatArray, slots: FloatArray) -> None:
        done = (self._slots - self._now[:, None]) * (1 / (slots + 1e-6))[:, None]
        self.looks_m = self.looks_m + move_m[:, :, None] * np.clip(done, 0, 1, out=done)
        self._at_m = self._at_m + move_m

    def _spare_j(self, at_m: FloatArray, battery_j: FloatArray) -> FloatArray:
        return battery_j - self._model.failsafe_j(_length(at_m - self._base_m))

    def visit(self, place_m: FloatArray, leave_slots: FloatArray | float) -> tuple[FloatArray, BoolArray]:
        """Flies as far towards a place as time and battery allow, and waits. When does it leave, and must it?"""
        model, way_m = self._model, _length(place_m - self._at_m)
        spare_j = self._spare_j(self._at_m, self._battery_j).clip(0)
        there_j = self._spare_j(place_m, self._battery_j - model.j_per_m * way_m)
        share = np.minimum(spare_j / (spare_j - there_j.clip(max=0) + TINY), 1)
        forced_slots = self._now + share * way_m / model.step_m + there_j.clip(0) / self._parked_j
        self.lasts_slots = np.where(self._now <= self._slots[-1], forced_slots, self.lasts_slots)
        until_slots = np.maximum(np.minimum(forced_slots, leave_slots), self._now)
        flown_slots = np.minimum(share * way_m / model.step_m, until_slots - self._now)
        self._fly((place_m - self._at_m) * ratio(flown_slots * model.step_m, way_m), flown_slots)
        parked_j = self._parked_j * (until_slots - self._now - flown_slots)
        self._battery_j = self._battery_j - (model.j_per_m * model.step_m) * flown_slots - parked_j
        self._now = until_slots
        return until_slots, forced_slots <= leave_slots

    def swap(self, who: BoolArray) -> None:
        model, move_m = self._model, (self._base_m - self._at_m) * who
        way_m = _length(move_m)
        self._fly(move_m, way_m / model.step_m)
        lands = np.ceil(self._now + (way_m - LANDING_M).clip(1) / model.step_m)
        self._now = np.where(who, lands + model.config.base.swap_slots, self._now)
        self.airborne = self.airborne & ((self._slots < lands[:, None]) | (self._slots >= self._now[:, None]))
        self._battery_j = np.where(who, model.full_j, self._battery_j)


def _length(move_m: FloatArray) -> FloatArray:
    return np.sqrt(move_m[0] * move_m[0] + move_m[1] * move_m[1])


class Forecast:
    """Of one slot's sight. A UAV that waits at a place is taken to spend ``parked_j`` in each slot."""

    def __init__(self, model: RelayModel, sight: Sight, villages: Groups, parked_j: float) -> None:
        self._model, self._sight, self._parked_j, config = model, sight, parked_j, model.config
        villages = Groups(*(part[:, : max(1, villages.share.any(0).sum())] for part in villages))
        self._left_slots = max(1, config.slots - sight.slot)
        horizon = horizon_slots(model)
        last = min(horizon, self._left_slots)
        self._slots = np.unique(np.square(np.linspace(1, last**0.5, LOOKS)).round()).astype(np.float32)
        self._gaps = np.diff(self._slots, prepend=np.float32(0))
        self._weights = self._gaps * DISCOUNT_AT_HORIZON ** (self._slots / horizon) / horizon
        self._centre_m = np.ascontiguousarray(villages.centre_m.T[:, :, None, None])  # [x or y, village, …]
        self._share, self._spread_m = (values.T[:, None, None].copy() for values in (villages.share, villages.spread_m))
        self._offline_s = ratio(total(villages.members * sight.offline_s[:, None]), total(villages.members)).T[:, None]

    def judge(self, schedules: Schedules) -> tuple[FloatArray, Schedules]:
        """Their scores ``[schedule, world]``, and the schedules with what the failsafe makes of them written in."""
        course, (first_m, second_m) = _Course(self._model, self._sight, self._slots, self._parked_j), schedules.place_m
        leave_slots, forced = course.visit(first_m, schedules.leave_slots)
        swaps = schedules.swaps | forced
        course.swap(swaps)
        course.swap(course.visit(second_m, NEVER)[1])
        course.visit(second_m, NEVER)
        beyond_slots = course.lasts_slots.clip(self._slots[-1], self._left_slots) - self._slots[-1]
        charge = (beyond_slots * ~self._sight.failed.T[:, None]).sum(0) * (self._parked_j / self._model.full_j)
        scores = (self._weights[:, None, None] * self._rewards(course)).sum(0) + CHARGE_WORTH * charge
        return scores, Schedules(schedules.place_m, np.where(forced, NEVER, leave_slots), swaps)

    def _rewards(self, course: _Course) -> FloatArray:
        """``[look, schedule, world]``."""
        model, config, (east_m, north_m) = self._model, self._model.config, course.looks_m
        east, north, airborne = (values.reshape(len(values), -1) for values in (east_m, north_m, course.airborne))
        connected = model.connected_by_uav(east, north, airborne, LINK_SLACK).reshape(east_m.shape)
        east_m = east_m + ~connected * np.float32(1e9)
        away_m2: FloatArray = np.float32(np.inf)  # type: ignore[assignment]
        for uav_east_m, uav_north_m in zip(east_m, north_m, strict=True):  # one by one, which stays in the cache
            own_m2 = np.square(uav_east_m - self._centre_m[0]) + np.square(uav_north_m - self._centre_m[1])
            away_m2 = np.minimum(own_m2, away_m2, out=own_m2)
        online = share_in_reach(away_m2, self._spread_m, model.best_reach_m)  # [village, look, schedule, world]
        if config.reward.waiting:
            offline_s = self._offline_s
            for look, gap_slots in enumerate(self._gaps):
                offline_s = (offline_s + gap_slots * config.slot_s) * (1 - online[:, look])
                online[:, look] -= config.reward.waiting / (config.slots * config.slot_s) * offline_s
        return (self._share * online).sum(0)


def horizon_slots(model: RelayModel) -> float:
    return max(HORIZON_CROSSINGS * math.hypot(*model.config.area_m) / model.step_m, 3 * model.config.base.swap_slots)
