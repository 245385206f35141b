"""The set network for offloading: a velocity, how far to stray from it to save a deadline, and each user's fraction."""

import math

import torch
from torch import Tensor, nn

from uav_marl.networks.distributions import Distribution, Gaussian, Parts
from uav_marl.networks.sets import SetNetwork, SetSettings, feature_array
from uav_marl.physics.arrays import Constant, FloatArray, as_float, namespace, only_least, ratio, total, unsorted
from uav_marl.physics.geometry import length, squared_distance_m2
from uav_marl.scenarios.offloading import forecast
from uav_marl.scenarios.offloading.model import OffloadingModel
from uav_marl.world.clusters import cluster_centres_m
from uav_marl.world.task import Task

EAST, NORTH, LEAST, EVEN, NEAR, UNAIDED = range(6)  # the features that are read back
PULLS = slice(6, 10)  # two vectors towards the UAV's cluster: by its distance, and by how much of it is out of range
FEATURES = 24
DETOUR_RANGES = 0.2  # what a detour of 1 means

# Not learnt: noise costs flight energy, so PPO would shrink it until it showed nothing above the luck of a slot.
MOTION_STD = (0.05, 0.05, 0.05, 0.3)


def _load_features(offer: forecast.Offer, gigacycles: FloatArray, attached: FloatArray) -> list[FloatArray]:
    """Loads against the fleet's mean, were each UAV to take what gains with no regard to fairness."""
    xp = namespace(gigacycles)
    least, extra = offer.least * gigacycles, (offer.even - offer.least) * gigacycles
    amounts = least, least + extra * (offer.even_gain > 0), least + extra
    base, usual, most = (xp.vecdot(attached, amount[:, :, None]) for amount in amounts)
    order = xp.argsort(-offer.even_gain, axis=-1)
    ranked = xp.take_along_axis(extra * attached[:, :, 0], order, axis=-1)
    # Its load if it took this task's cycles, and those of all that gain more.
    with_better = unsorted(base[..., :1] + ranked.cumsum(-1) - ranked / 2, order)
    mean = xp.mean(usual, axis=-1, keepdims=True)
    loads = [usual[..., :1], with_better, xp.min(most, axis=-1, keepdims=True), xp.max(base, axis=-1, keepdims=True)]
    return [3 * (ratio(load, mean) - 1).clip(-1, 1) for load in loads]


def _cluster(fleet_m: FloatArray, user_m: FloatArray) -> FloatArray:
    """Which users fall to the first UAV of each ``fleet_m``."""
    centre_m = cluster_centres_m(fleet_m.reshape(-1, *fleet_m.shape[2:]), user_m.reshape(-1, *user_m.shape[2:]))
    return as_float(only_least(squared_distance_m2(centre_m.reshape(*fleet_m.shape[:3], 2), user_m))[:, :, 0])


class OffloadingSetNetwork(SetNetwork):
    """A choice is a velocity as a share of the top speed, a detour, and then an entry for each user.

    The detour is how much further the UAV will fly to reach one more user who would miss a deadline. A user's entry
    runs from −1, the least that meets the deadline, to 1, where both parts of the task finish together.
    """

    link_bytes = (250, 17)
    immediate = (False, True)
    loops_over_uavs = True

    def __init__(self, task: Task, settings: SetSettings) -> None:
        super().__init__(task, settings, FEATURES, per_user=2, per_uav=4)
        self.motion_log_std = nn.Buffer(torch.tensor(MOTION_STD).log())
        self.offload_log_std = nn.Parameter(torch.full((1,), math.log(0.6)))
        config = self.rules.config
        self.model = OffloadingModel(config)
        self._speeds_mps = Constant([0, config.uavs.max_speed_mps / 3])  # of hovering and cruising
        self._range_m = min(max(config.radio.range_m, 1), math.hypot(*config.area_m))

    def encode(self, observations: FloatArray) -> FloatArray:
        """Distances are in radio ranges."""
        xp, model, seen = namespace(observations), self.model, self.read(observations)
        config, agents, uav_m, range_m = model.config, observations.shape[:2], seen["uav"], self._range_m
        user_m = seen["user_xy"].reshape(*agents, -1, 2)
        fleet_m = xp.concat([uav_m, seen["teammates"]], axis=-1).reshape(*agents, -1, 3)  # itself first
        horizontal_m2 = squared_distance_m2(fleet_m, user_m)
        ranges2, attached = horizontal_m2 / range_m**2, model.attached(horizontal_m2)
        own = xp.sqrt(ranges2[:, :, 0])
        nearest2 = xp.min(ranges2[:, :, 1:], axis=2) if self.rules.fleet.teammates else own + math.inf
        theirs = xp.sqrt(xp.minimum(nearest2, 16))
        jobs = forecast.observed_jobs(model, seen)
        offer = forecast.offers(model, jobs, xp.minimum(own, 1) ** 2 * range_m**2 + uav_m[..., 2:] ** 2)

        cluster = _cluster(fleet_m, user_m)
        east, north = ((user_m[..., axis] - uav_m[..., axis, None]) / range_m for axis in range(2))
        beyond = xp.tanh(xp.square(xp.maximum(2 * own - 1.5, 0)))
        *pull, unreached = (ratio(xp.vecdot(cluster, one), total(cluster))[..., None] for one in (east, north, beyond))
        haste = 2 * xp.sqrt(unreached) / (xp.hypot(*pull) + 0.3)
        hover_j, cruise_j = model.flight_j(self._speeds_mps.like(uav_m))
        at_stake = ratio(total(offer.least_gain * cluster)[..., None], abs(model.cost(cruise_j - hover_j, 0, 0)) + 1e-6)
        return feature_array(
            [
                east,
                north,
                offer.least,
                offer.even,
                own < xp.minimum(theirs, 1) + 0.5,
                (theirs > 1) & (offer.least > 0),
                *pull,
                *(haste * offset for offset in pull),
                cluster,
                xp.minimum(xp.hypot(*pull), 3),
                xp.minimum(own, 4),
                xp.exp(-8 * xp.square(own - 1)),
                xp.minimum(theirs, 2),
                attached[:, :, 0],
                (5 * offer.even_gain).clip(-3, 3),
                jobs.gigacycles / config.tasks.gigacycles[1],
                *_load_features(offer, jobs.gigacycles, attached),
                uav_m[..., 2:] / config.uavs.altitude_m[0] - 1,
                xp.tanh(at_stake / 2),
            ]
        )

    def forward(self, inputs: Tensor) -> tuple[Distribution, Tensor]:
        per_user, per_uav, value = self.run(inputs)
        offsets = inputs[..., EAST : NORTH + 1]
        directions = offsets * (offsets.square().sum(-1, keepdim=True) + 0.25).rsqrt()
        tug = (per_user[:, :, :1] @ directions).squeeze(2) / inputs.shape[2]
        pulls = inputs[:, :, 0, PULLS].clamp(-3, 3).unflatten(-1, (2, 2))
        level = tug + 0.25 * (per_uav[..., :2, None] * pulls).sum(-2)
        motion = Gaussian(torch.cat([level, 0.1 * per_uav[..., 2:3], per_uav[..., 3:]], -1), self.motion_log_std)
        return Parts(motion, Gaussian(3 * per_user[:, :, 1], self.offload_log_std, inputs[..., NEAR])), value

    def decode(self, inputs: FloatArray, choice: FloatArray) -> FloatArray:
        xp = namespace(inputs)
        config, least, even = self.rules.config, inputs[..., LEAST], inputs[..., EVEN]
        velocity_mps = choice[..., :3] * config.uavs.max_speed_mps
        ranges_per_mps = config.fly_s / self._range_m
        after = inputs[..., EAST : NORTH + 1] - velocity_mps[..., None, :2] * ranges_per_mps
        gap = length(after) - 0.999
        gap = xp.where((gap > 0) & (inputs[..., UNAIDED] > 0), gap, math.inf)
        saved = (gap == xp.min(gap, axis=-1, keepdims=True)) & (gap < DETOUR_RANGES * choice[..., 3:4])
        stretch = xp.where(saved, 1 - 0.999 / (gap + 0.999), 0) / xp.maximum(total(saved), 1)[..., None]
        velocity_mps[..., :2] += (stretch[..., None, :] @ after)[..., 0, :] / ranges_per_mps
        offloaded = least + (even - least) * (0.5 + 0.5 * choice[..., 4:].clip(-1, 1))
        parts = {"offload": 2 * offloaded - 1, "motion": self.rules.fleet.motion_for(velocity_mps)}
        return self.rules.action_form.nearest(choice.shape[:2], parts, choice)
