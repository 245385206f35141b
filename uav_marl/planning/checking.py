"""Flying a deployment in the simulator, with equal shares."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uav_marl.physics.arrays import FloatArray, IntArray
from uav_marl.planning.deployment import Deployment
from uav_marl.scenarios.coverage import CoverageSimulator
from uav_marl.world.sections import merged

LINK_SLOTS = 1e8  # bounds the time: a large site is simulated for fewer slots, of more people each
FEWEST_SLOTS, MOST_SLOTS = 100, 1000


@dataclass
class Check:
    service_ratio: float
    low_rate_kbps: FloatArray  # [row, uav]: the 5th percentile over its people's slots with demand, outages included
    median_rate_kbps: float  # of the people whom the plan takes
    slots: int


def scenario_settings(settings: dict[str, Any], deployment: Deployment) -> dict[str, Any]:
    return merged(settings, {"uavs": {"start_m": deployment.position_m.tolist()}})


def _uav_of_each_person(taken: IntArray, people: IntArray) -> IntArray:
    """In the order of the rows; the number of UAVs stands for none."""
    counts = np.column_stack([taken, people - taken.sum(1)])
    row, uav = counts.nonzero()
    return np.repeat(uav, counts[row, uav])


def simulate(settings: dict[str, Any], deployment: Deployment, people: IntArray) -> Check:
    taken, uavs = deployment.taken, len(deployment.position_m)
    slots = int(np.clip(LINK_SLOTS / (people.sum() * (uavs + 4)), FEWEST_SLOTS, MOST_SLOTS))
    simulator = CoverageSimulator(**{**scenario_settings(settings, deployment), "slots": slots})
    own = _uav_of_each_person(taken, people)
    hover = simulator.fleet.motion_for(np.zeros((1, 3), np.float32))
    association = np.where(own == np.arange(uavs)[:, None], 1, -1)
    actions = simulator.action_fields.join((1, uavs), {"motion": hover, "association": association, "bandwidth": 0})
    simulator.reset(0)
    rate_kbps = np.empty((len(own), slots), np.float32)
    for slot in range(slots):
        simulator.step(actions)
        seen = simulator.last_slot
        rate_kbps[:, slot] = np.where(seen["user_demand"], 1e3 * seen["user_rate_mbps"], np.nan)[0]

    low_rate_kbps = np.zeros(taken.shape)
    link = np.repeat(np.arange(len(people)), people) * (uavs + 1) + own
    links, starts = np.unique(link, return_index=True)
    for one, rates_kbps in zip(links, np.split(rate_kbps, starts[1:]), strict=True):
        row, uav = divmod(one, uavs + 1)
        if uav < uavs and len(demanded := np.sort(rates_kbps[~np.isnan(rates_kbps)])):
            low_rate_kbps[row, uav] = demanded[len(demanded) // 20]
    served = (rate_kbps > 0).sum() / max(1, (~np.isnan(rate_kbps)).sum())
    theirs_kbps = rate_kbps[own < uavs]
    theirs_kbps = theirs_kbps[~np.isnan(theirs_kbps)]
    return Check(float(served), low_rate_kbps, float(np.median(theirs_kbps)) if theirs_kbps.size else 0, slots)
