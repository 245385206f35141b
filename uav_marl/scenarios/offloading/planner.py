"""The offloading planner: each UAV heads for a cluster of users, and takes the cycles that pay best."""

import numpy as np

from uav_marl.physics.arrays import FloatArray, only_least, pick, ratio, total
from uav_marl.physics.geometry import length, shorten, squared_distance_m2
from uav_marl.scenarios.offloading import allocation, forecast
from uav_marl.scenarios.offloading.model import OffloadingModel
from uav_marl.world.clusters import cluster_centres_m
from uav_marl.world.planning_aids import Baseline, best_of_others, least_indices
from uav_marl.world.settings import WorldSettings

RIM_SOFTNESS = 0.1  # of the range: users drift, so in the long run its edge is blurred
DETOURS = 3  # users just out of range that each UAV considers flying towards
COMPASS = np.exp(np.arange(8) * 0.25j * np.pi).astype(np.complex64).view(np.float32).reshape(8, 2)


class Planner(Baseline):
    def __init__(self, config: WorldSettings) -> None:
        super().__init__(config)
        self.model = OffloadingModel(self.config)
        self.range_m = max(self.config.radio.range_m, 1e-3)
        self.step_m = max(self.config.uavs.max_speed_mps * self.config.fly_s, 1e-6)
        steps_m = np.linspace(0, self.step_m, 31, dtype=np.float32)
        costs = self._flight_cost(steps_m)
        self._price_per_m2 = max((costs[-1] - costs[0]) / self.step_m**2, 1e-6)
        # A rotary wing spends least in slow flight, so it does better to fly to and fro than to hover.
        self._cruises_m = steps_m[costs.argmin()] * COMPASS[: 8 if costs.argmin() else 0]

    def link_bytes(self) -> float:
        return 300

    def act(self, observations: FloatArray) -> FloatArray:
        seen, uav_m, user_m = self.look(observations)
        airborne = seen["battery"][..., 0] > 0
        jobs = forecast.observed_jobs(self.model, {name: values[:, :1] for name, values in seen.items()})
        typical_m2 = np.array(self.range_m**2 / 2 + self.config.uavs.altitude_m[0] ** 2, np.float32)
        offer = forecast.offers(self.model, jobs, typical_m2)
        worth = offer.least_gain + np.maximum(offer.even_gain, 0) * (offer.even - offer.least) * jobs.gigacycles
        move_m = self.kept_apart(uav_m, self._moves_m(uav_m, user_m, worth, airborne) * airborne[..., None], airborne)
        attached, distance_m2 = self.model.attach(uav_m + move_m, user_m, airborne)
        offloaded = allocation.fractions(self.model, jobs, attached, distance_m2)
        # Every UAV gives each user's fraction, in case rounding attaches it to another than foreseen.
        return self.actions(move_m, self.config.fly_s, offload=np.minimum(2 * offloaded.sum(1, keepdims=True) - 1, 1))

    def _flight_cost(self, distance_m: FloatArray) -> FloatArray:
        return self.model.cost(self.model.flight_j(distance_m / self.config.fly_s), 0, 0)

    def _moves_m(self, uav_m: FloatArray, user_m: FloatArray, worth: FloatArray, airborne: FloatArray) -> FloatArray:
        """Level moves: steadily towards the cluster, with a detour where this slot's tasks pay for it."""
        here_m = uav_m[..., :2]
        centre_m = cluster_centres_m(uav_m, user_m)
        way_m = centre_m - here_m
        far_m = length(way_m)
        # Losing L in each slot until it arrives, and paying c·step² for each flight, the best step is √(L/c).
        step_m = np.sqrt(self._loss(here_m, centre_m, user_m, worth) / self._price_per_m2)
        step_m *= step_m * self.config.slots > 2 * far_m  # a trip that takes half of an episode does not pay
        urgency = ratio(self._price_per_m2 * step_m, far_m)
        steady_m = shorten(way_m * ratio(step_m, far_m + step_m / 2).clip(0, 1)[..., None], self.step_m)

        distance_m = np.sqrt(squared_distance_m2(here_m + steady_m, user_m))
        in_range = (distance_m <= self.range_m) & airborne[..., None]
        alone = worth * ~best_of_others(in_range) if uav_m.shape[1] > 1 else worth
        gap_m = distance_m - 0.999 * self.range_m
        nearest = least_indices(np.where((gap_m > 0) & (alone > 0), ratio(gap_m**2, alone + 1e-6), np.inf), DETOURS)
        towards_m = user_m[np.arange(len(user_m))[:, None, None], nearest] - (here_m + steady_m)[:, :, None]
        detour_m = towards_m * np.take_along_axis(ratio(np.maximum(gap_m, 0), distance_m), nearest, -1)[..., None]
        option_m = shorten(steady_m[:, :, None] + np.concatenate([0 * detour_m[:, :, :1], detour_m], 2), self.step_m)
        cruises_m = np.broadcast_to(self._cruises_m, (*here_m.shape[:2], *self._cruises_m.shape))
        option_m = np.concatenate([option_m, cruises_m], 2)

        reached = squared_distance_m2(here_m[:, :, None] + option_m, user_m[:, None]) <= self.range_m**2
        to_go = urgency[..., None] * length(way_m[:, :, None] - option_m) ** 2
        move_m = pick(option_m, total(reached * alone[:, :, None]) - self._flight_cost(length(option_m)) - to_go)
        return np.concatenate([move_m, np.zeros_like(move_m[..., :1])], -1)

    def _loss(self, here_m: FloatArray, centre_m: FloatArray, user_m: FloatArray, worth: FloatArray) -> FloatArray:
        """What each UAV loses in a usual slot by being here, and not at its cluster's centre."""
        members = only_least(squared_distance_m2(centre_m, user_m))
        fair_share = self.config.reward.fairness / here_m.shape[1]

        def value(place_m: FloatArray) -> FloatArray:
            beyond = np.sqrt(squared_distance_m2(place_m, user_m)) / self.range_m - 1
            reached = total(members * (0.5 - 0.5 * np.tanh(beyond / (2 * RIM_SOFTNESS))))
            return reached * worth.mean(-1) + fair_share * np.tanh(reached / 3)

        return np.maximum(value(centre_m) - value(here_m), 0)
