"""What offloading each task would be worth, by the simulator's own model."""

from collections.abc import Mapping
from typing import NamedTuple

from uav_marl.physics.arrays import FloatArray, namespace, ratio
from uav_marl.scenarios.offloading.model import Jobs, OffloadingModel


class Offer(NamedTuple):
    """For each user, if it is attached. Fractions are of its task, and gains are falls in the cost."""

    least: FloatArray  # the fraction that just meets the deadline, if that is possible and pays; else 0
    even: FloatArray  # the fraction, no less than `least`, at which both parts finish together
    least_gain: FloatArray  # of going from 0 to `least`
    even_gain: FloatArray  # of going on to `even`, for each gigacycle
    beyond_gain: FloatArray  # of going further still, for each gigacycle
    turn_s: FloatArray  # for the whole task


def observed_jobs(model: OffloadingModel, seen: Mapping[str, FloatArray]) -> Jobs:
    """Transmit powers are not observed, so the middle of their range stands in."""
    tx_power_w = sum(model.config.devices.tx_power_w) / 2
    return Jobs(seen["task_bits"], seen["task_cycles"], seen["user_cpu"], tx_power_w, seen["blocked"])


def offers(model: OffloadingModel, jobs: Jobs, distance_m2: FloatArray) -> Offer:
    xp, config = namespace(jobs.gigacycles), model.config
    send_s = model.send_s(jobs, distance_m2)
    turn_s, local_s = model.turn_s(jobs, send_s), jobs.gigacycles / jobs.cpu_ghz

    def cost(offloaded: FloatArray) -> FloatArray:
        delay_s, energy_j = model.delay_and_energy(jobs, send_s, offloaded, offloaded * turn_s)
        return model.cost(energy_j + model.server_j(offloaded) * jobs.gigacycles, delay_s, 0)

    even = local_s / (local_s + turn_s)
    none_cost, even_cost, all_cost = cost(xp.zeros_like(even)), cost(even), cost(xp.ones_like(even))
    even_gain = ratio(none_cost - even_cost, even * jobs.gigacycles)
    beyond_gain = (even_cost - all_cost) / xp.maximum((1 - even) * jobs.gigacycles, 1e-6)
    least = xp.maximum(1 - config.tasks.deadline_s / local_s, 0)
    least_gain = config.reward.missed_deadline + even_gain * least * jobs.gigacycles
    pays = (least > 0) & (least <= even) & (least_gain > 0)
    return Offer(least * pays, even, least_gain * pays, even_gain, beyond_gain, turn_s)
