"""The planner's choice of fractions, once it is settled who is attached to whom."""

import numpy as np

from uav_marl.physics.arrays import FloatArray, pick, ratio, total, unsorted
from uav_marl.physics.fairness import jain_index
from uav_marl.scenarios.offloading.forecast import Offer, offers
from uav_marl.scenarios.offloading.model import Jobs, OffloadingModel

LEVELS = np.linspace(0, 1, 7, dtype=np.float32)
ZOOMS = 3
QUEUE_SHARES = np.linspace(0, 1, 5, dtype=np.float32)
TOKEN_GIGACYCLES = 1e-3  # where offloading only costs, even this much earns the whole fairness bonus


def _in_order(order: FloatArray, *arrays: FloatArray) -> list[FloatArray]:
    return [np.take_along_axis(values, order, -1) for values in arrays]


def deadline_fractions(offer: Offer, attached: FloatArray, budget_s: float) -> FloatArray:
    """The least fractions ``[world, uav, user]`` that meet deadlines: the best for their time, while it lasts."""
    needed_s = attached * offer.least * offer.turn_s
    order = np.argsort(ratio(needed_s, offer.least_gain), -1)
    fits = np.take_along_axis(needed_s, order, -1).cumsum(-1) <= budget_s
    return attached * offer.least * unsorted(fits, order)


def fractions(model: OffloadingModel, jobs: Jobs, attached: FloatArray, distance_m2: FloatArray) -> FloatArray:
    """``[world, uav, user]``, for ``jobs`` on ``[world, 1, user]``."""
    config, offer = model.config, offers(model, jobs, distance_m2[:, None])
    # In a queue the last turn ends when all have been taken, so together they must fit into the deadline.
    budget_s = min(config.hover_s, config.tasks.deadline_s if config.compute.queueing else np.inf)
    first = deadline_fractions(offer, attached, budget_s)
    more = _further_fractions(model, offer, jobs.gigacycles, attached, first, budget_s)
    if not config.compute.queueing:
        return first + more
    # The gains that chose these leave out the wait that each turn adds for others, so less may be better.
    options = first[:, None] + QUEUE_SHARES[:, None, None] * more[:, None]
    outcome = model.run(jobs, attached[:, None], model.send_s(jobs, distance_m2[:, None]), options)
    score = model.score(outcome, model.server_j(outcome.load_gigacycles))
    return options[np.arange(len(options)), model.reward(score.fairness, score.cost).argmax(1)]


def _further_fractions(
    model: OffloadingModel,
    offer: Offer,
    gigacycles: FloatArray,
    attached: FloatArray,
    first: FloatArray,
    budget_s: float,
) -> FloatArray:
    """Adds to ``first`` the cycles that gain most, for as long as the reward rises.

    At the best loads, a UAV's last cycle gains just what it costs in fairness, and that follows from one number for
    the whole fleet, the level ``Σload² / Σload``. So the search is for that level alone.
    """
    uavs, weight = attached.shape[1], model.config.reward.fairness
    base = total(first * gigacycles)[..., None]
    left_s = budget_s - total(first * offer.turn_s)[..., None]

    # Each task has two more pieces: up to where its parts finish together, and the rest.
    size = np.concatenate([attached * (offer.even - first), attached * (1 - offer.even)], -1) * np.tile(gigacycles, 2)
    gain = np.concatenate([offer.even_gain, offer.beyond_gain], -1)
    order = np.argsort(np.where(size > 0, -gain, np.inf), -1)
    size, gain, pace_s = _in_order(order, size, gain, np.tile(offer.turn_s / gigacycles, 2))
    size = np.minimum(size, np.maximum(left_s - (size * pace_s).cumsum(-1) + size * pace_s, 0) / pace_s)
    used = max(1, int((size > 0).any((0, 1)).nonzero()[0].max(initial=0)) + 1)  # the pieces after these are all empty
    size, gain = size[..., :used], gain[..., :used]
    start = base + size.cumsum(-1) - size

    def taken(level: FloatArray) -> FloatArray:
        """``[world, level, uav, piece]``."""
        level = level[..., None, None]
        worthwhile_load = level * (1 + gain[:, None] * level * (uavs / (2 * weight + 1e-6)))
        return np.minimum(np.maximum(worthwhile_load - start[:, None], 0), size[:, None])

    low, high = np.float32(TOKEN_GIGACYCLES), 2 * (base[..., 0] + total(size)).max(1, keepdims=True) + 1
    for _ in range(ZOOMS):
        levels = low + (high - low) * LEVELS
        added = taken(levels)
        fairness = jain_index(base[:, None, :, 0] + total(added), uavs)
        reward = model.reward(fairness, -total(np.vecdot(added, gain[:, None])))
        best, step = pick(levels[..., None], reward), (high - low) * LEVELS[1]
        low, high = np.maximum(best - step, TOKEN_GIGACYCLES), best + step
    added = np.zeros(order.shape, np.float32)
    added[..., :used] = taken(best)[:, 0]
    return np.add(*np.split(unsorted(added, order), 2, -1)) / gigacycles
