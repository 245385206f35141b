"""What a plan promises.

Each person's shadowing and demand are drawn. A UAV gives its people with demand the band that they need for the
minimum rate, best links first, until it is used up. A person's chance is that of then having the rate.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from uav_marl.deployment.budget import Budget
from uav_marl.deployment.fleet import Stations
from uav_marl.physics.arrays import FloatArray, IntArray
from uav_marl.physics.channel import practical_efficiency
from uav_marl.physics.units import from_db
from uav_marl.world.link_budget import RELIABILITY

DRAWN_LINKS = 100_000  # for each UAV, however many people it has
MOST_PEOPLE = 1000  # in a draw. Of more, each stands for several, which can only overstate the band's ups and downs
BIN_DB = 0.25


@dataclass
class Promise:
    """A line for each link between a row and a UAV."""

    row: IntArray
    uav: IntArray
    people: IntArray
    snr_db: FloatArray
    chance: FloatArray
    # If a UAV shares what is left of its band so that all whom it serves get one rate:
    low_rate_kbps: FloatArray  # what a person has at least, with the chance `RELIABILITY`
    median_rate_kbps: FloatArray

    @property
    def served(self) -> float:
        """How many people have the minimum rate, were all to have demand, on average."""
        return float(self.people @ self.chance)


def _draws(budget: Budget, snr_db: FloatArray, people: IntArray, seed: int) -> tuple[FloatArray, ...]:
    """The SNR of each drawn link that holds, whether the band ran out before it, and each draw's common rate."""
    random, count = np.random.default_rng(seed), min(int(people.sum()), MOST_PEOPLE)
    each, order = people.sum() / count, np.argsort(snr_db)
    mean_db = snr_db[order][people[order].cumsum().searchsorted((np.arange(count) + 0.5) * each)]
    drawn_db = mean_db + budget.shadowing_db * random.standard_normal((DRAWN_LINKS // max(count, 10), count))
    asking = (random.random(drawn_db.shape) < budget.demand_share) & (drawn_db >= budget.threshold_db)
    drawn_db = -np.sort(np.where(asking, -drawn_db, np.inf), 1)
    asking = np.isfinite(drawn_db)
    khz_per_kbps = asking * each / practical_efficiency(from_db(np.maximum(drawn_db, budget.threshold_db)))
    dropped = khz_per_kbps.cumsum(1) * budget.min_rate_kbps > budget.band_khz * (1 + 1e-9)
    used = np.vecdot(khz_per_kbps, ~dropped)
    return (
        drawn_db[asking],
        dropped[asking],
        np.repeat(budget.band_khz / np.maximum(used, 1e-12), (asking & ~dropped).sum(1)),
    )


def _of_one_uav(budget: Budget, snr_db: FloatArray, people: IntArray, seed: int) -> list[FloatArray]:
    """The chance of a link is known exactly. Only what the band's running out takes from it is drawn."""
    chance = budget.link_chance(snr_db)
    drawn_db, dropped, rates_kbps = _draws(budget, snr_db, people, seed)
    if dropped.any():
        bins = ((drawn_db - budget.threshold_db) / BIN_DB).astype(int)
        counts, last = np.bincount(bins), bins[dropped].max()
        seen = np.flatnonzero(counts)
        lost = np.interp(np.arange(last + 1), seen, np.bincount(bins, dropped)[seen] / counts[seen])
        edges_db = budget.threshold_db + BIN_DB * np.arange(last + 2)
        chance = chance - np.diff(ndtr((edges_db - snr_db[:, None]) / max(budget.shadowing_db, 1e-9))) @ lost
    if not len(rates_kbps):
        return [chance, 0 * chance, 0 * chance]
    share = 1 - RELIABILITY / np.maximum(chance, RELIABILITY)
    low_kbps = np.sort(rates_kbps)[(share * len(rates_kbps)).astype(int)] * (chance >= RELIABILITY)
    return [chance, low_kbps, np.full_like(chance, np.median(rates_kbps))]


def promise_of(fleet: Stations) -> Promise:
    budget, parts = fleet.ground.budget, []
    for uav, station in enumerate(fleet.stations):
        if len(station.points):
            snr_db = budget.snr_db(fleet.distance_m(uav))
            links = station.points, np.full(len(snr_db), uav), station.people, snr_db
            parts.append([*links, *_of_one_uav(budget, snr_db, station.people, uav)])
    return Promise(*map(np.concatenate, zip(*parts, strict=True)))
