"""Attachment, delay, energy and cost in one slot, with no state. The simulator and the policies share it."""

from typing import NamedTuple

import numpy as np

from uav_marl.physics.arrays import BoolArray, FloatArray, only_least, ratio, total
from uav_marl.physics.channel import spectral_efficiency
from uav_marl.physics.computing import finish_times_s, joules_per_gigacycle
from uav_marl.physics.geometry import squared_distance_m2
from uav_marl.physics.units import from_db, watts
from uav_marl.scenarios.offloading.settings import OffloadingSettings

DEADLINE_SLACK = 1 + 1e-5  # so that rounding does not fail a task that just fits


class Tasks(NamedTuple):
    """What the users have to run in a slot, and with what. All on ``[..., user]``."""

    megabits: FloatArray
    gigacycles: FloatArray
    cpu_ghz: FloatArray
    tx_power_w: FloatArray
    blocked: BoolArray


class Outcome(NamedTuple):
    offloaded: FloatArray  # p, on [..., user] like the next two
    delay_s: FloatArray
    user_energy_j: FloatArray
    load_gigacycles: FloatArray  # [..., uav]


def of_own_uav(attached: FloatArray, values: FloatArray) -> FloatArray:
    """Each user's entry ``[..., user]`` in its own UAV's row of ``[..., uav, user]``; 0 if it has no UAV."""
    return np.einsum("...mn,...mn->...n", attached, values)


class OffloadingModel:
    def __init__(self, config: OffloadingSettings) -> None:
        self.config = config
        radio = config.radio
        self._snr_1m_per_w = from_db(radio.gain_1m_db) / watts(radio.noise_dbm)
        self._blocked_noise = np.float32(watts(radio.nlos_dbm) / watts(radio.noise_dbm))
        self.server_j_per_gigacycle = joules_per_gigacycle(config.compute.cpu_ghz, config.compute.capacitance)

    def attach(
        self, uav_m: FloatArray, user_m: FloatArray, airborne: BoolArray | None
    ) -> tuple[FloatArray, FloatArray]:
        """A 0 or 1 mask ``[..., uav, user]`` of each user's nearest UAV in range, and its squared 3-D distance.

        A user with no UAV gets a distance of 1 m, to keep its unused rate finite.
        """
        horizontal_m2 = squared_distance_m2(uav_m, user_m)
        candidate_m2 = horizontal_m2 if airborne is None else np.where(airborne[..., None], horizontal_m2, np.inf)
        attached = only_least(candidate_m2, candidate_m2 <= self.config.radio.range_m**2).astype(np.float32)
        height_m = uav_m[..., 2:]
        distance_m2 = of_own_uav(attached, horizontal_m2 + height_m * height_m)
        return attached, distance_m2 + (distance_m2 == 0)

    def send_s(self, tasks: Tasks, distance_m2: FloatArray) -> FloatArray:
        """How long each whole task would take to upload."""
        snr = (self._snr_1m_per_w * tasks.tx_power_w) / (distance_m2 * (1 + self._blocked_noise * tasks.blocked))
        return ratio(tasks.megabits, self.config.radio.bandwidth_mhz * spectral_efficiency(snr))

    def turn_s(self, tasks: Tasks, send_s: FloatArray) -> FloatArray:
        """How long each whole task would occupy a UAV."""
        return send_s + tasks.gigacycles / self.config.compute.cpu_ghz

    def run(self, tasks: Tasks, attached: FloatArray, send_s: FloatArray, wanted: FloatArray) -> Outcome:
        """Offloads the ``wanted`` fractions ``[..., uav, user]``, scaled down where a UAV's turns overrun the hover."""
        hover_s = self.config.hover_s
        turn_s = self.turn_s(tasks, send_s)
        taken = attached * wanted
        fits = hover_s / np.maximum(total(taken * turn_s[..., None, :]), hover_s)
        taken *= fits[..., None]
        offloaded = np.einsum("...mn->...n", taken)
        if self.config.compute.queueing:
            remote_s = of_own_uav(attached, finish_times_s(taken * turn_s[..., None, :]))
        else:
            remote_s = offloaded * turn_s
        delay_s, energy_j = self.delay_and_energy(tasks, send_s, offloaded, remote_s)
        return Outcome(offloaded, delay_s, energy_j, total(taken * tasks.gigacycles[..., None, :]))

    def delay_and_energy(
        self, tasks: Tasks, send_s: FloatArray, offloaded: FloatArray, remote_s: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Of each user, whose offloaded part is back after ``remote_s`` while it runs the rest itself."""
        kept_gigacycles = (1 - offloaded) * tasks.gigacycles
        computing_j = joules_per_gigacycle(tasks.cpu_ghz, self.config.compute.capacitance) * kept_gigacycles
        delay_s = np.maximum(remote_s, kept_gigacycles / tasks.cpu_ghz)
        return delay_s, computing_j + tasks.tx_power_w * offloaded * send_s

    def missed(self, delay_s: FloatArray) -> BoolArray:
        return delay_s > self.config.tasks.deadline_s * DEADLINE_SLACK

    def flight_j(self, speed_mps: FloatArray) -> FloatArray:
        return self.config.energy.flight.energy_j(speed_mps, self.config.fly_s, self.config.hover_s)

    def cost(self, energy_j: FloatArray, delay_s: FloatArray | float, missed: FloatArray | float) -> FloatArray:
        """The cost without the penalty for cancelled moves. It is linear, so it also prices one task or flight."""
        weights = self.config.reward
        energy = (weights.energy_weight / weights.energy_unit_j) * energy_j
        return energy + (1 - weights.energy_weight) * delay_s + weights.missed_deadline * missed
