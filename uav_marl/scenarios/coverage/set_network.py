"""The set network for coverage: which user to fly to, an offset from it, and each user's entries."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from uav_marl.networks.distributions import Distribution, Gaussian, OneOf, Parts
from uav_marl.networks.sets import SetNetwork, SetSettings, feature_array
from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.geometry import shorten, squared_distance_m2
from uav_marl.scenarios.coverage import forecast
from uav_marl.world.planning_aids import pick
from uav_marl.world.task import Task

EAST, NORTH, HEIGHT, DEMAND, REGRET = range(5)  # the features that are read back
SLOPES = slice(5, 8)
FEATURES = 16
OFFSET_M = 20  # what an offset of 1 means
PROBES_M = OFFSET_M * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 2], [0, 0, 0]], np.float32)


class CoverageSetNetwork(SetNetwork):
    """A choice is a one-hot user, an offset (east, north, up), and then the band.

    The band is a ``focus``, which favours the user who is nearest after the flight, and two entries for each user.
    """

    link_bytes = (3500, 20)
    immediate = (False, True, True)

    def __init__(self, task: Task, settings: SetSettings) -> None:
        super().__init__(task, settings, FEATURES, per_user=3, per_uav=6)
        self.offset_log_std = nn.Parameter(torch.full((3,), math.log(0.4)))
        self.band_log_std = nn.Parameter(torch.full((3,), math.log(0.2)))

    def encode(self, observations: FloatArray) -> FloatArray:
        model, seen = self.simulator.model, self.read(observations)
        agents, reach_m = observations.shape[:2], model.lowest_reach_m
        uav_m, demand = seen["uav"], seen["demand"]
        user_m, mate_m = seen["user_xy"].reshape(*agents, -1, 2), seen["teammates"].reshape(*agents, -1, 3)
        distance_m = np.sqrt(squared_distance_m2(uav_m[..., None, :], user_m))[..., 0, :]
        value = forecast.hover_values(model, user_m, user_m, demand, mate_m)
        regret = value - value.max(-1, keepdims=True)
        fleet_size = 1 + mate_m.shape[2]
        step_m = max(model.config.uavs.max_speed_mps * model.config.slot_s, 1)
        # A user who lies on the way to a good place is a stepping stone.
        good_m = pick(user_m, fleet_size * regret - 0.04 * distance_m / reach_m)[..., None, :]
        from_good_m = np.sqrt(squared_distance_m2(good_m, user_m))[..., 0, :]
        progress = (np.sqrt(squared_distance_m2(good_m, uav_m[..., None, :]))[..., 0] - from_good_m) / step_m
        mates_m = np.sqrt(squared_distance_m2(mate_m, user_m).min(-2, initial=np.inf))
        return feature_array(
            [
                (user_m[..., 0] - uav_m[..., 0:1]) / reach_m,
                (user_m[..., 1] - uav_m[..., 1:2]) / reach_m,
                uav_m[..., 2:] / model.lowest_m - 1,
                demand,
                10 * fleet_size * regret,
                *self._slopes(uav_m, user_m, demand, mate_m),
                np.minimum(distance_m / reach_m, 5),
                np.exp(distance_m * (-10 / reach_m)),
                np.exp(distance_m * (-2 / reach_m)),
                np.exp(50 * fleet_size * regret),
                np.exp(mates_m * (-2 / reach_m)),
                distance_m > mates_m,
                progress.clip(-2, 2),
                demand * np.exp(np.minimum(1 - distance_m / step_m, 0)),
            ]
        )

    def _slopes(
        self, uav_m: FloatArray, user_m: FloatArray, demand: FloatArray, mate_m: FloatArray
    ) -> list[FloatArray]:
        """How service and distance change east and north of the UAV, and whether height pays for its rate."""
        model = self.simulator.model
        probe_m = self.simulator.fleet.inside(forecast.at_lowest(model, uav_m[..., :2])[..., None, :] + PROBES_M)
        view = forecast.outlook(model, probe_m, user_m, forecast.teammates(model, mate_m, user_m))
        rate = forecast.expected_rate(model, view, demand) * (np.arange(len(PROBES_M)) >= 4)
        east, west, north, south, high, low = np.split(
            50 * (1 + mate_m.shape[2]) * forecast.expected_reward(model, view, demand, rate.astype(np.float32)), 6, -1
        )
        return [east - west, north - south, 2 * np.tanh(4 * np.maximum(high - low, 0))]

    def forward(self, inputs: Tensor) -> tuple[Distribution, Tensor]:
        per_user, per_uav, value = self.run(inputs)
        users = inputs.shape[2]
        band = torch.cat([4 * per_uav[..., 5:], per_user[:, :, 1] + 1, per_user[:, :, 2]], -1)
        band_log_std = torch.cat([self.band_log_std[:1], self.band_log_std[1:].repeat_interleave(users)])
        # It starts out leaning to the best places: noise, drawn afresh in each slot, would never make a long trip.
        target = OneOf(10 * per_user[:, :, 0] + 20 * inputs[..., REGRET])
        offset = per_uav[..., :3] + per_uav[..., [3, 3, 4]] * inputs[:, :, 0, SLOPES]
        return Parts(target, Gaussian(offset, self.offset_log_std), Gaussian(band, band_log_std)), value

    def decode(self, inputs: FloatArray, choice: FloatArray) -> FloatArray:
        model, config, users = self.simulator.model, self.simulator.config, inputs.shape[2]
        target, offset, focus, association, bandwidth = np.split(choice, np.cumsum([users, 3, 1, users]), -1)
        user_m = inputs[..., EAST : NORTH + 1] * model.lowest_reach_m
        to_lowest_m = -inputs[..., :1, HEIGHT] * model.lowest_m
        move_m = np.concatenate([(target[..., None, :] @ user_m)[..., 0, :], to_lowest_m], -1) + OFFSET_M * offset
        move_m[..., 2] = np.maximum(move_m[..., 2], to_lowest_m[..., 0])  # a dive into the floor would waste speed
        move_m = shorten(move_m, max(config.uavs.max_speed_mps * config.slot_s, 1e-6))
        after_m2 = np.where(
            inputs[..., DEMAND] > 0, squared_distance_m2(move_m[..., None, :], user_m)[..., 0, :], np.inf
        )
        nearest = after_m2 == after_m2.min(-1, keepdims=True)
        parts = {
            "motion": self.simulator.fleet.motion_for(move_m / config.slot_s),
            "association": association,
            "bandwidth": bandwidth + np.where(nearest, focus, -focus),
        }
        return self.simulator.action_fields.join(choice.shape[:2], parts)
