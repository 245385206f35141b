"""Links, service and reward in one slot, with no state. The simulator, the planners and the set network share it."""

import functools
import math
from typing import NamedTuple

import numpy as np

from uav_marl.physics.arrays import TINY, BoolArray, FloatArray, as_float, namespace, only_first, ratio, total
from uav_marl.physics.channel import of_other_uavs, sinr, spectral_efficiency
from uav_marl.physics.geometry import farthest_m
from uav_marl.physics.units import from_db, to_db, watts
from uav_marl.scenarios.coverage.settings import CoverageSettings


class Service(NamedTuple):
    """All on ``[..., uav, user]``."""

    snr: FloatArray
    serving: FloatArray  # 0 or 1
    rate_mbps: FloatArray


class CoverageModel:
    def __init__(self, config: CoverageSettings) -> None:
        self.config = config
        self.budget_db = to_db(config.radio.tx_power_w / watts(config.radio.noise_dbm)) - config.radio.extra_loss_db
        self.threshold = from_db(config.radio.snr_threshold_db)
        self.shares_a_band = config.radio.spectrum == "shared"
        self.diagonal_m = math.hypot(*config.area_m)
        self.lowest_m = float(np.float32(config.uavs.altitude_m[0]))
        self.best_snr_db = float(self.mean_snr_db(np.zeros(1, np.float32), np.full(1, self.lowest_m, np.float32))[0])
        self.best_rate_mbps = config.radio.bandwidth_mhz * math.log1p(from_db(self.best_snr_db)) / math.log(2)

    def mean_snr_db(self, horizontal_m: FloatArray, height_m: FloatArray) -> FloatArray:
        """With no shadowing or interference."""
        loss_db = self.config.channel.loss_db(horizontal_m, height_m)
        return namespace(loss_db).number(self.budget_db) - loss_db

    def reach_m(self, height_m: FloatArray, margin_db: float = 0) -> FloatArray:
        """How far along the ground the mean SNR stays ``margin_db`` above the threshold."""
        least_db = self.config.radio.snr_threshold_db + margin_db
        return farthest_m(lambda far_m: self.mean_snr_db(far_m, height_m) >= least_db, height_m.shape)

    @functools.cached_property
    def lowest_reach_m(self) -> float:
        """The reach from the lowest altitude. It serves as a scale, so it is kept between 1 m and the diagonal."""
        return float(self.reach_m(np.full(1, self.lowest_m, np.float32))[0].clip(1, self.diagonal_m))

    def snr(self, horizontal_m: FloatArray, height_m: FloatArray, shadowing_db: FloatArray | float) -> FloatArray:
        """As a power ratio on ``[..., uav, user]``, with the other UAVs' interference if they share a band."""
        snr = from_db(self.mean_snr_db(horizontal_m, height_m) - shadowing_db)
        return sinr(snr, of_other_uavs(snr)) if self.shares_a_band else snr

    @staticmethod
    def wins(snr: FloatArray, best_snr: FloatArray) -> BoolArray:
        """Whether a user takes this link, beside the best that it is offered."""
        return snr >= best_snr

    def serve(self, snr: FloatArray, demand: FloatArray, association: FloatArray, bandwidth: FloatArray) -> Service:
        """Each user with demand goes to the best UAV that reaches and accepts it."""
        xp = namespace(snr)
        serving = (snr >= xp.number(self.threshold)) & (association >= xp.number(0))
        if snr.shape[-2] > 1:
            serving = only_first(serving & self.wins(snr, xp.max(snr * serving, axis=-2, keepdims=True)))
        served = as_float(serving) * demand[..., None, :]
        return Service(snr, served, self.rates_mbps(snr, served, bandwidth))

    def rates_mbps(self, snr: FloatArray, served: FloatArray, bandwidth: FloatArray) -> FloatArray:
        """A reserved part of the band in equal shares, and the rest by a softmax of the ``bandwidth`` entries.

        ``served`` is 0 or 1, or a chance in a prediction.
        """
        xp, radio = namespace(snr), self.config.radio
        weights = xp.exp(xp.number(radio.sharpness) * bandwidth) * served
        reserved_mhz = radio.reserved_share * radio.bandwidth_mhz
        share_mhz = served * ratio(xp.number(reserved_mhz), total(served))[..., None]
        share_mhz += weights * ratio(xp.number(radio.bandwidth_mhz - reserved_mhz), total(weights))[..., None]
        return share_mhz * spectral_efficiency(snr)

    def rate(self, throughput_mbps: FloatArray) -> FloatArray:
        """Throughput as a share of what all UAVs would carry straight above a user each."""
        xp = namespace(throughput_mbps)
        best_mbps = xp.number(self.config.uavs.count * self.best_rate_mbps + TINY)
        return xp.minimum(throughput_mbps / best_mbps, xp.number(1))

    def weigh(self, rate: FloatArray | float, service_ratio: FloatArray, distance_m: FloatArray) -> FloatArray:
        """The reward's three terms."""
        number, weights = namespace(distance_m).number, self.config.reward
        nearness = number(weights.distance) - number(weights.distance / self.diagonal_m) * distance_m
        return number(weights.rate) * rate + number(weights.service) * service_ratio + nearness
