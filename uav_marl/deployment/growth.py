"""Plans for one UAV, two and so on, each grown from the one before.

So a number of UAVs always gets the same plan, and the first plan to reach a share has the fewest that any run finds.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from uav_marl.deployment.candidates import Candidates
from uav_marl.deployment.fleet import Station, Stations, fewest_bands, overlap_m
from uav_marl.deployment.ground import SLACK_M, Ground
from uav_marl.deployment.sharing import best_places_m, share_out
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.settings import MAX_UAVS

NEIGHBOURS = 7  # of a new UAV, itself included, that make room for it
ROUNDS, MOVES = 3, 3
TRIES = 30  # of the best places for a new UAV, where the others may be in its way
PACKED_GAIN, PACKED_TRIES = 0.75, 400  # the least share of the best gain, at a place that leaves more room for others
WORTHWHILE = 1e-4  # in people: a smaller gain ends a search


def _spiral(radii: FloatArray) -> FloatArray:
    """Offsets that turn by the golden angle, and so spread evenly."""
    angle_rad = 2.399963 * np.arange(len(radii))
    return radii[:, None] * np.stack([np.cos(angle_rad), np.sin(angle_rad)], -1)


_STEPS = _spiral(np.append(0, np.geomspace(0.001, 0.5, 47)))  # in reaches
_ASIDE = _spiral(0.5 * np.sqrt(np.arange(8 * MAX_UAVS)))  # in separations


def place(fleet: Stations, uav: int, place_m: FloatArray) -> bool:
    """At a place, or as near to it as the others allow."""
    gap_m = fleet.ground.budget.config.uavs.min_separation_m + SLACK_M
    option_m = fleet.ground.snapped_m(place_m + gap_m * _ASIDE[: 8 * len(fleet.stations)])
    return fleet.move(uav, option_m[fleet.free_band(uav, option_m)[0]][:1])


def flaws(fleet: Stations) -> FloatArray:
    """For each point, how much worth its people lose to weak links and full UAVs."""
    lost = np.zeros(len(fleet.ground.people))
    for index, station in enumerate(fleet.stations):
        lost[station.points] += station.people * (1 - station.worth / max(1, station.people.sum()))
        lost[station.points] += station.people * (1 - fleet.ground.links(fleet.distance_m(index))[1])
    return lost


def _add(fleet: Stations, candidates: Candidates) -> bool:
    """One more UAV, where it takes most of those who wait; or if it can take none, above those with the worst links."""
    ground, uav = fleet.ground, len(fleet.stations)
    gains = candidates.gains(fleet.waiting)
    place_m = candidates.place_m[(order := np.argsort(-gains, kind="stable"))[gains[order] > 0]]
    if fleet.stations and not len(place_m):
        place_m = ground.point_m[np.argsort(-flaws(fleet), kind="stable")]
    fleet.stations.append(Station(np.zeros(2)))
    open_m = place_m[fleet.free_band(uav, place_m)[0]] if fleet.bands else place_m[:0]
    if any(place(fleet, uav, one_m) for one_m in [*place_m[: 1 if fleet.bands else TRIES], *open_m[:1]]):
        return True
    fleet.stations.pop()
    return False


def _slide(fleet: Stations, uav: int) -> None:
    """Moves a UAV freely, in long and short steps, for as long as that pays."""
    for turn in range(MOVES):
        before = fleet.stations[uav]
        fleet.move(uav, before.position_m + (-1) ** turn * fleet.ground.reach_m * _STEPS)
        if fleet.stations[uav].worth < before.worth + WORTHWHILE:
            return


def settled(fleet: Stations, uavs: list[int]) -> Stations:
    """Shares people out among these UAVs, and moves each to suit its share, in turns. It is never the worse for it."""
    for _ in range(ROUNDS):
        share_out(trial := fleet.copy(), uavs)
        for uav in uavs:
            _slide(trial, uav)
        if trial.worth < fleet.worth + WORTHWHILE:
            return max(fleet, trial, key=lambda one: one.worth)
        fleet = trial
    return fleet


def _rearranged(fleet: Stations, candidates: Candidates) -> Stations:
    """Places the newest UAV and as many of its neighbours as the solver can take afresh: on a small site, all."""
    newest, count = len(fleet.stations) - 1, len(fleet.stations)
    for most in sorted({count, *(some for some in (5, 3, 2) if some < count)}, reverse=True):
        if (place_m := best_places_m(fleet, uavs := fleet.nearest(newest, most), candidates)) is not None:
            trial = fleet.copy()
            for uav in uavs:
                trial.release(uav)
            trial.stations = [station for uav, station in enumerate(trial.stations) if uav not in uavs]
            first = len(trial.stations)
            for one_m in place_m:
                trial.stations.append(Station(one_m))
                if not place(trial, len(trial.stations) - 1, one_m):
                    return fleet
            if len(trial.stations) < count and not all(
                _add(trial, candidates) for _ in range(count - len(trial.stations))
            ):
                return fleet
            return max(fleet, settled(trial, list(range(first, count))), key=lambda one: one.worth)
    return fleet


def _grown(fleet: Stations, candidates: Candidates) -> Stations | None:
    if not _add(fleet := fleet.copy(), candidates):
        return None
    fleet = settled(fleet, fleet.nearest(len(fleet.stations) - 1, NEIGHBOURS))
    return _rearranged(fleet, candidates) if fleet.waiting.any() else fleet


def _packed(fleet: Stations, candidates: Candidates) -> Stations | None:
    """One more UAV, at the good place whose cell is least in the way of later ones. That pays where bands are few."""
    fleet, uav, gains = fleet.copy(), len(fleet.stations), candidates.gains(fleet.waiting)
    fleet.stations.append(Station(np.zeros(2)))
    order = np.argsort(-gains, kind="stable")[: min(np.count_nonzero(gains), 20 * PACKED_TRIES)]
    if not len(order := order[fleet.free_band(uav, candidates.place_m[order])[0]]):
        return None
    good = order[gains[order] >= PACKED_GAIN * gains[order[0]]][:PACKED_TRIES]
    blocked = (cdist(candidates.place_m[good], candidates.place_m[order]) < overlap_m(fleet.ground)) @ gains[order]
    fleet.move(uav, candidates.place_m[good[[blocked.argmin()]]])
    return fleet


def _within(fleet: Stations, bands: int) -> Stations | None:
    """The same plan on so many bands, if that is possible."""
    if max(chosen := fewest_bands(fleet)) >= bands:
        return None
    stations = [station._replace(band=band) for station, band in zip(fleet.stations, chosen, strict=True)]
    return Stations(fleet.ground, bands, stations, fleet.waiting)


def fleets(ground: Ground, bands: int | None) -> Iterator[Stations]:
    """Up to the limit of UAVs, or until there is no place for another."""
    candidates = Candidates(ground)
    fleet, misses = Stations.empty(ground, bands), 0
    # With a limit on bands, two more plans grow alongside: one that ignores it, and one that packs its cells.
    unlimited, packed = (Stations.empty(ground, None), fleet) if bands else (None, None)
    for _ in range(MAX_UAVS):
        options = [_grown(fleet, candidates)]
        if bands and unlimited and misses < 3 and (unlimited := _grown(unlimited, candidates)):
            options.insert(0, _within(unlimited, bands))
            misses = 0 if options[0] else misses + 1
        if packed and (packed := _packed(packed, candidates)):
            options.append(settled(packed, packed.nearest(len(packed.stations) - 1, NEIGHBOURS)))
        if (best := max(filter(None, options), key=lambda one: one.worth, default=None)) is None:
            return
        yield (fleet := best)
