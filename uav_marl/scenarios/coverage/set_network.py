"""The set network for coverage: which user to fly to, an offset from it, and each user's entries."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from uav_marl.networks.distributions import Distribution, Gaussian, OneOf, Parts
from uav_marl.networks.sets import SetNetwork, SetSettings, feature_array
from uav_marl.physics.arrays import Constant, FloatArray, namespace, pick
from uav_marl.physics.geometry import distance_m, shorten, squared_distance_m2
from uav_marl.scenarios.coverage import forecast
from uav_marl.scenarios.coverage.model import CoverageModel
from uav_marl.world.fields import Slices
from uav_marl.world.task import Task

EAST, NORTH, HEIGHT, DEMAND, REGRET = range(5)  # the features that are read back
SLOPES = slice(5, 8)
FEATURES = 16
OFFSET_M = 20  # what an offset of 1 means
PROBES_M = Constant(OFFSET_M * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 2], [0, 0, 0]]))


class CoverageSetNetwork(SetNetwork):
    """A choice is a one-hot user, an offset (east, north, up), and then the band.

    The band is a ``focus``, which favours the user who is nearest after the flight, and two entries for each user.
    """

    link_bytes = (3500, 20)
    immediate = (False, True, True)

    def __init__(self, task: Task, settings: SetSettings) -> None:
        super().__init__(task, settings, FEATURES, per_user=3, per_uav=6)
        self.model = CoverageModel(self.rules.config)
        self.offset_log_std = nn.Parameter(torch.full((3,), math.log(0.4)))
        self.band_log_std = nn.Parameter(torch.full((3,), math.log(0.2)))

    def encode(self, observations: FloatArray) -> FloatArray:
        xp, model, seen = namespace(observations), self.model, self.read(observations)
        agents, reach_m = observations.shape[:2], model.lowest_reach_m
        uav_m, demand = seen["uav"], seen["demand"]
        user_m, mate_m = (
            seen["user_xy"].reshape(*agents, -1, 2),
            seen["teammates"].reshape(*agents, self.rules.fleet.teammates, 3),
        )
        own_m = distance_m(uav_m[..., None, :], user_m)[..., 0, :]
        value = forecast.hover_values(model, user_m, user_m, demand, mate_m)
        regret = value - xp.max(value, axis=-1, keepdims=True)
        fleet_size = 1 + mate_m.shape[2]
        step_m = max(model.config.uavs.max_speed_mps * model.config.slot_s, 1)
        # A user who lies on the way to a good place is a stepping stone.
        good_m = pick(user_m, fleet_size * regret - 0.04 * own_m / reach_m)[..., None, :]
        from_good_m = distance_m(good_m, user_m)[..., 0, :]
        progress = (distance_m(good_m, uav_m[..., None, :])[..., 0] - from_good_m) / step_m
        mates_m = xp.min(distance_m(mate_m, user_m), axis=-2) if fleet_size > 1 else own_m + math.inf
        return feature_array(
            [
                (user_m[..., 0] - uav_m[..., 0:1]) / reach_m,
                (user_m[..., 1] - uav_m[..., 1:2]) / reach_m,
                uav_m[..., 2:] / model.lowest_m - 1,
                demand,
                10 * fleet_size * regret,
                *self._slopes(uav_m, user_m, demand, mate_m),
                xp.minimum(own_m / reach_m, 5),
                xp.exp(own_m * (-10 / reach_m)),
                xp.exp(own_m * (-2 / reach_m)),
                xp.exp(50 * fleet_size * regret),
                xp.exp(mates_m * (-2 / reach_m)),
                own_m > mates_m,
                progress.clip(-2, 2),
                demand * xp.exp(xp.minimum(1 - own_m / step_m, 0)),
            ]
        )

    def _slopes(
        self, uav_m: FloatArray, user_m: FloatArray, demand: FloatArray, mate_m: FloatArray
    ) -> list[FloatArray]:
        """How service and distance change east and north of the UAV, and whether height pays for its rate."""
        xp, model = namespace(uav_m), self.model
        probe_m = self.rules.fleet.inside(
            forecast.at_lowest(model, uav_m[..., :2])[..., None, :] + PROBES_M.like(uav_m)
        )
        view = forecast.outlook(model, probe_m, user_m, forecast.teammates(model, mate_m, user_m))
        rate = forecast.expected_rate(model, view, demand) * (xp.arange(6, device=uav_m.device) >= 4)
        rewards = 50 * (1 + mate_m.shape[2]) * forecast.expected_reward(model, view, demand, rate)
        east, west, north, south, high, low = (rewards[..., probe, None] for probe in range(6))
        return [east - west, north - south, 2 * xp.tanh(4 * xp.maximum(high - low, 0))]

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
        xp, model, config, users = namespace(inputs), self.model, self.rules.config, inputs.shape[2]
        sizes = {"target": users, "offset": 3, "focus": 1, "association": users, "bandwidth": users}
        target, offset, focus, association, bandwidth = Slices(sizes).split(choice).values()
        user_m = inputs[..., EAST : NORTH + 1] * model.lowest_reach_m
        to_lowest_m = -inputs[..., :1, HEIGHT] * model.lowest_m
        move_m = xp.concat([(target[..., None, :] @ user_m)[..., 0, :], to_lowest_m], axis=-1) + OFFSET_M * offset
        move_m[..., 2] = xp.maximum(move_m[..., 2], to_lowest_m[..., 0])  # a dive into the floor would waste speed
        move_m = shorten(move_m, max(config.uavs.max_speed_mps * config.slot_s, 1e-6))
        after_m2 = xp.where(
            inputs[..., DEMAND] > 0, squared_distance_m2(move_m[..., None, :], user_m)[..., 0, :], math.inf
        )
        nearest = after_m2 == xp.min(after_m2, axis=-1, keepdims=True)
        parts = {
            "motion": self.rules.fleet.motion_for(move_m / config.slot_s),
            "association": association,
            "bandwidth": bandwidth + xp.where(nearest, focus, -focus),
        }
        return self.rules.action_form.nearest(choice.shape[:2], parts, choice)
