"""The set network for offloading: a velocity pooled from the users' pulls, and a fraction for each user."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from uav_marl.networks.distributions import Distribution, Gaussian, Parts
from uav_marl.networks.sets import SetNetwork, SetSettings, feature_array
from uav_marl.physics.arrays import FloatArray, ratio, total
from uav_marl.physics.geometry import squared_distance_m2
from uav_marl.scenarios.offloading import forecast
from uav_marl.world.task import Task

EAST, NORTH, LEAST, EVEN, NEAR, SHARE = range(6)  # the features that are read back
PULLS = slice(6, 12)  # three vectors: to the UAV's share of the users, to those of them out of range, and to a deadline
FEATURES = 28
BALANCING_ROUNDS = 12


def balanced_shares(cost: FloatArray) -> FloatArray:
    """Shares ``[..., uav, user]`` that favour low costs and give every UAV about as many users (Sinkhorn's method)."""
    shares = np.exp(np.maximum(np.minimum.reduce(cost, -2, keepdims=True) - cost, -30))
    for _ in range(BALANCING_ROUNDS):
        shares /= np.einsum("...n->...", shares)[..., None]
        shares /= np.einsum("...mn->...n", shares)[..., None, :]
    return shares


def _load_features(offer: forecast.Offer, gigacycles: FloatArray, attached: FloatArray) -> list[FloatArray]:
    """How this UAV's load would compare with the fleet's mean, were each to take what gains without regard to fairness."""
    least, extra = offer.least * gigacycles, (offer.even - offer.least) * gigacycles
    base, usual, most = (np.vecdot(attached, load[:, :, None]) for load in (least, least + extra * (offer.even_gain > 0), least + extra))
    order = np.argsort(-offer.even_gain, -1)
    ranked = np.take_along_axis(extra * attached[:, :, 0], order, -1)
    with_better = np.empty_like(ranked)  # its load if it took this task's cycles, and those of all that gain more
    np.put_along_axis(with_better, order, base[..., :1] + ranked.cumsum(-1) - ranked / 2, -1)
    mean = usual.mean(-1, keepdims=True)
    loads = [usual[..., :1], with_better, most.min(-1, keepdims=True), base.max(-1, keepdims=True)]
    return [3 * (ratio(load, mean) - 1).clip(-1, 1) for load in loads]


class OffloadingSetNetwork(SetNetwork):
    """A choice is a velocity as a share of the top speed, then an entry for each user.

    That entry runs from −1, the least that meets the deadline, to 1, where both parts of the task finish together.
    """

    immediate = (False, True)

    def __init__(self, task: Task, settings: SetSettings) -> None:
        super().__init__(task, settings, FEATURES, per_user=2, per_uav=4)
        self.motion_log_std = nn.Parameter(torch.full((3,), math.log(0.08)))
        self.offload_log_std = nn.Parameter(torch.full((1,), math.log(0.6)))

    def encode(self, observations: FloatArray) -> FloatArray:
        model, seen = self.simulator.model, self.simulator.observation_fields.read(observations)
        config, agents, uav_m = model.config, observations.shape[:2], seen["uav"]
        range_m = min(max(config.radio.range_m, 1), math.hypot(*config.area_m))
        user_m = seen["user_xy"].reshape(*agents, -1, 2)
        fleet_m = np.concatenate([uav_m, seen["teammates"]], -1).reshape(*agents, -1, 3)  # itself first
        ranges2 = squared_distance_m2(fleet_m, user_m) / range_m**2
        own, theirs = np.sqrt(ranges2[:, :, 0]), np.sqrt(ranges2[:, :, 1:].min(2, initial=16))
        tasks = forecast.observed_tasks(model, seen)
        offer = forecast.offers(model, tasks, np.minimum(own, 1) ** 2 * range_m**2 + uav_m[..., 2:] ** 2)

        attached = (ranges2 <= np.minimum(np.minimum.reduce(ranges2, 2, keepdims=True), 1)).astype(np.float32)
        stranded = (np.minimum(own, theirs) > 1) & (offer.least > 0)
        east, north = ((user_m[..., axis] - uav_m[..., axis, None]) / range_m for axis in range(2))
        share = balanced_shares(3 * ranges2)[:, :, 0]
        pull = [ratio(np.vecdot(share, offset), total(share))[..., None] for offset in (east, north)]
        unreached = ratio(np.vecdot(share, np.tanh(np.square(np.maximum(2 * own - 1.5, 0)))), total(share))[..., None]
        haste = ratio(2 * np.sqrt(unreached), np.hypot(*pull) + 0.3)
        gap = np.minimum(np.where(stranded, own - 1, 1).min(-1, keepdims=True), 1)
        rescue = (stranded & (own - 1 <= gap)) * ((gap + 0.01) * np.exp(-np.square(5 * gap)) * 10 / np.maximum(own, 1))
        flight_cost = model.cost(model.flight_j(np.float32([0, config.uavs.max_speed_mps / 3])), 0, 0)
        return feature_array(
            [
                east,
                north,
                offer.least,
                offer.even,
                own < np.minimum(theirs, 1) + 0.5,
                share,
                *pull,
                *(haste * offset for offset in pull),
                *(np.vecdot(rescue, offset)[..., None] for offset in (east, north)),
                np.exp(-8 * gap),
                stranded,
                np.minimum(np.hypot(*pull), 3),
                np.minimum(own, 4),
                np.exp(-8 * np.square(own - 1)),
                np.minimum(theirs, 2),
                attached[:, :, 0],
                offer.least > 0,
                (5 * offer.even_gain).clip(-3, 3),
                tasks.gigacycles / config.tasks.gigacycles[1],
                *_load_features(offer, tasks.gigacycles, attached),
                uav_m[..., 2:] / config.uavs.altitude_m[0] - 1,
                np.tanh(ratio(total(offer.least_gain * share)[..., None], 2 * np.abs(np.diff(flight_cost)) + 1e-6)),
            ]
        )

    def forward(self, inputs: Tensor) -> tuple[Distribution, Tensor]:
        per_user, per_uav, value = self.run(inputs)
        offsets = inputs[..., EAST : NORTH + 1]
        directions = offsets * (offsets.square().sum(-1, keepdim=True) + 0.25).rsqrt()
        tug = (per_user[:, :, :1] @ directions).squeeze(2) * (3 / inputs.shape[2])
        pulls = inputs[:, :, 0, PULLS].clamp(-3, 3).unflatten(-1, (3, 2))
        level = tug + 0.5 * (per_uav[..., :3, None] * pulls).sum(-2)
        motion = Gaussian(torch.cat([level, 0.2 * per_uav[..., 3:]], -1), self.motion_log_std)
        return Parts(motion, Gaussian(3 * per_user[:, :, 1], self.offload_log_std, inputs[..., NEAR])), value

    def decode(self, inputs: FloatArray, choice: FloatArray) -> FloatArray:
        least, even = inputs[..., LEAST], inputs[..., EVEN]
        offloaded = least + (even - least) * (0.5 + 0.5 * choice[..., 3:].clip(-1, 1))
        velocity_mps = choice[..., :3] * self.simulator.config.uavs.max_speed_mps
        parts = {"offload": 2 * offloaded - 1, "motion": self.simulator.fleet.motion_for(velocity_mps)}
        return self.simulator.action_fields.join(choice.shape[:2], parts)
