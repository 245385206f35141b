"""Attachment, delay, energy and cost in one slot, with no state. The simulator and the policies share it."""

import math
from typing import NamedTuple

from uav_marl.physics.arrays import (
    BoolArray,
    FloatArray,
    as_float,
    may_have_any,
    namespace,
    only_least,
    over_uavs,
    ratio,
    total,
)
from uav_marl.physics.channel import spectral_efficiency
from uav_marl.physics.computing import finish_times_s, joules_per_gigacycle
from uav_marl.physics.fairness import jain_index
from uav_marl.physics.geometry import squared_distance_m2
from uav_marl.physics.units import from_db, watts
from uav_marl.scenarios.offloading.settings import OffloadingSettings

DEADLINE_SLACK = 1 + 1e-5  # so that rounding does not fail a task that just fits


class Jobs(NamedTuple):
    """What the users have to run in a slot, and with what. All on ``[..., user]``."""

    megabits: FloatArray
    gigacycles: FloatArray
    cpu_ghz: FloatArray
    tx_power_w: FloatArray | float
    blocked: FloatArray  # 0 or 1


class Outcome(NamedTuple):
    offloaded: FloatArray  # p, on [..., user] like the next two
    delay_s: FloatArray
    user_energy_j: FloatArray
    load_gigacycles: FloatArray  # [..., uav]


class Score(NamedTuple):
    """Of the whole slot."""

    cost: FloatArray  # without the penalty for cancelled moves
    fairness: FloatArray
    energy_j: FloatArray
    delay_s: FloatArray
    missed: FloatArray
    load_gigacycles: FloatArray


class OffloadingModel:
    def __init__(self, config: OffloadingSettings) -> None:
        self.config = config
        radio = config.radio
        self._snr_1m_per_w = from_db(radio.gain_1m_db) / watts(radio.noise_dbm)
        self._blocked_noise = watts(radio.nlos_dbm) / watts(radio.noise_dbm)
        self._server_j_per_gigacycle = float(joules_per_gigacycle(config.compute.cpu_ghz, config.compute.capacitance))

    def attached(self, horizontal_m2: FloatArray, airborne: BoolArray | None = None) -> FloatArray:
        """A 0 or 1 mask of each user's nearest UAV in range, from squared distances ``[..., uav, user]``."""
        xp = namespace(horizontal_m2)
        if airborne is not None:
            horizontal_m2 = xp.where(airborne[..., None], horizontal_m2, math.inf)
        return as_float(only_least(horizontal_m2, horizontal_m2 <= xp.number(self.config.radio.range_m**2)))

    def attach(
        self, uav_m: FloatArray, user_m: FloatArray, airborne: BoolArray | None
    ) -> tuple[FloatArray, FloatArray]:
        """The mask of `attached`, and each user's squared 3-D distance to its UAV.

        A user with no UAV gets the distance of one straight below the lowest UAV, to keep its unused rate finite.
        """
        horizontal_m2 = squared_distance_m2(uav_m, user_m)
        attached = self.attached(horizontal_m2, airborne)
        xp, height_m = namespace(uav_m), uav_m[..., 2:]
        distance_m2 = over_uavs(horizontal_m2 + height_m * height_m, attached)
        return attached, xp.maximum(distance_m2, xp.number(self.config.uavs.altitude_m[0] ** 2))

    def send_s(self, jobs: Jobs, distance_m2: FloatArray) -> FloatArray:
        """How long each whole task would take to upload."""
        number = namespace(distance_m2).number
        noise = number(1) + number(self._blocked_noise) * jobs.blocked
        snr = (number(self._snr_1m_per_w) * jobs.tx_power_w) / (distance_m2 * noise)
        return ratio(jobs.megabits, number(self.config.radio.bandwidth_mhz) * spectral_efficiency(snr))

    def turn_s(self, jobs: Jobs, send_s: FloatArray) -> FloatArray:
        """How long each whole task would occupy a UAV."""
        return send_s + jobs.gigacycles / namespace(send_s).number(self.config.compute.cpu_ghz)

    def run(self, jobs: Jobs, attached: FloatArray, send_s: FloatArray, wanted: FloatArray) -> Outcome:
        """Offloads the ``wanted`` fractions ``[..., uav, user]``, scaled down where a UAV's turns overrun the hover."""
        xp = namespace(attached)
        hover_s = xp.number(self.config.hover_s)
        turn_s = self.turn_s(jobs, send_s)
        taken = attached * wanted
        needed_s = xp.vecdot(taken, turn_s[..., None, :])
        if may_have_any(needed_s > hover_s):
            taken *= (hover_s / xp.maximum(needed_s, hover_s))[..., None]
        offloaded = over_uavs(taken)
        if self.config.compute.queueing:
            remote_s = over_uavs(finish_times_s(taken * turn_s[..., None, :]), attached)
        else:
            remote_s = offloaded * turn_s
        delay_s, energy_j = self.delay_and_energy(jobs, send_s, offloaded, remote_s)
        return Outcome(offloaded, delay_s, energy_j, xp.vecdot(taken, jobs.gigacycles[..., None, :]))

    def delay_and_energy(
        self, jobs: Jobs, send_s: FloatArray, offloaded: FloatArray, remote_s: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Of each user, whose offloaded part is back after ``remote_s`` while it runs the rest itself."""
        xp = namespace(offloaded)
        kept_gigacycles = (xp.number(1) - offloaded) * jobs.gigacycles
        computing_j = joules_per_gigacycle(jobs.cpu_ghz, self.config.compute.capacitance) * kept_gigacycles
        delay_s = xp.maximum(remote_s, kept_gigacycles / jobs.cpu_ghz)
        return delay_s, computing_j + jobs.tx_power_w * offloaded * send_s

    def missed(self, delay_s: FloatArray) -> BoolArray:
        return delay_s > namespace(delay_s).number(self.config.tasks.deadline_s * DEADLINE_SLACK)

    def server_j(self, gigacycles: FloatArray) -> FloatArray:
        return namespace(gigacycles).number(self._server_j_per_gigacycle) * gigacycles

    def flight_j(self, speed_mps: FloatArray) -> FloatArray:
        return self.config.energy.flight.energy_j(speed_mps, self.config.fly_s, self.config.hover_s)

    def cost(self, energy_j: FloatArray, delay_s: FloatArray | float, missed: FloatArray | float) -> FloatArray:
        """The cost without the penalty for cancelled moves. It is linear, so it also prices one task or flight."""
        number, weights = namespace(energy_j).number, self.config.reward
        energy = number(weights.energy_weight / weights.energy_unit_j) * energy_j
        return energy + number(1 - weights.energy_weight) * delay_s + number(weights.missed_deadline) * missed

    def score(self, outcome: Outcome, uav_energy_j: FloatArray) -> Score:
        energy_j, delay_s = total(outcome.user_energy_j) + total(uav_energy_j), total(outcome.delay_s)
        missed = total(self.missed(outcome.delay_s))
        load_gigacycles = total(outcome.load_gigacycles)
        fairness = jain_index(
            outcome.load_gigacycles, namespace(missed).number(self.config.uavs.count), load_gigacycles
        )
        return Score(self.cost(energy_j, delay_s, missed), fairness, energy_j, delay_s, missed, load_gigacycles)

    def reward(self, fairness: FloatArray, cost: FloatArray) -> FloatArray:
        return namespace(cost).number(self.config.reward.fairness) * fairness - cost
