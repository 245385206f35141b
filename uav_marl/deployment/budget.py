"""The link budget: how far a UAV reaches, and how much of its band a person takes."""

import functools
from typing import Any

import numpy as np
from scipy.special import ndtr

from uav_marl.config.errors import InputError
from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.channel import HANDSET_M, practical_efficiency
from uav_marl.physics.units import from_db
from uav_marl.scenarios.coverage.model import CoverageModel
from uav_marl.scenarios.coverage.settings import CoverageSettings
from uav_marl.world.link_budget import MARGIN_DEVIATIONS, UPLINK_BUDGET_DB

INDOOR_LOSS_DB = 12

SAMPLES_PER_CELL = 4  # of the terrain
STEPS = 2048  # of the tables over distance
_SHADOWS = np.linspace(-5, 5, 401)  # in standard deviations


def default_margin_db(config: CoverageSettings) -> float:
    return MARGIN_DEVIATIONS * config.channel.shadowing_db


class Budget:
    """SNRs are the downlink's. The uplink has the same loss, so where it is weaker it just raises the threshold."""

    def __init__(self, config: CoverageSettings, min_rate_kbps: float, margin_db: float) -> None:
        self.config, self.model = config, CoverageModel(config)
        self.min_rate_kbps, self.margin_db = min_rate_kbps, margin_db
        self.shadowing_db, self.band_khz = config.channel.shadowing_db, 1e3 * config.radio.bandwidth_mhz
        self.demand_share = 1 - float(config.demand.steady_state()[0])
        self.uplink_shortfall_db = max(0, self.model.budget_db + config.radio.extra_loss_db - UPLINK_BUDGET_DB)
        self.threshold_db = max(config.radio.snr_threshold_db + self.uplink_shortfall_db, self._snr_for_the_rate_db())

        heights_m = np.linspace(*config.uavs.altitude_m, num=51, dtype=np.float32)
        reaches_m = self.model.reach_m(heights_m, self.threshold_db + margin_db - config.radio.snr_threshold_db)
        self.height_m = float(np.clip(round(float(heights_m[reaches_m.argmax()]), 2), *config.uavs.altitude_m))
        self.reach_m = float(reaches_m.max())

    def _snr_for_the_rate_db(self) -> float:
        """Below it, the whole band cannot give one person the minimum rate."""
        if not self.min_rate_kbps:
            return -np.inf
        snr_db = np.arange(-60, 30, 0.01)
        if not (enough := self.need(snr_db) <= 1).any():
            band = f"{self.config.radio.bandwidth_mhz:g} MHz"
            raise InputError(f"a UAV's whole band of {band} cannot give one person --min-rate-kbps")
        return float(snr_db[enough.argmax()])

    def check_reach(self) -> None:
        if self.reach_m < 1:
            raise InputError(
                f"nobody is in reach: straight below a UAV the SNR is {self.model.best_snr_db:.1f} dB; the threshold "
                f"and the margin need {self.threshold_db + self.margin_db:.1f} dB"
            )

    def snr_db(self, horizontal_m: Any) -> FloatArray:
        """The mean, from the plan's height."""
        return self.model.mean_snr_db(np.array(horizontal_m, float, ndmin=1), np.array([self.height_m]))

    def need(self, snr_db: FloatArray) -> FloatArray:
        """The share of a UAV's band that gives one person the minimum rate."""
        return self.min_rate_kbps / (self.band_khz * practical_efficiency(from_db(snr_db)))

    def link_chance(self, mean_snr_db: FloatArray) -> FloatArray:
        """That the shadowing leaves a link above the threshold."""
        return ndtr((mean_snr_db - self.threshold_db) / max(self.shadowing_db, 1e-9))

    def load(self, mean_snr_db: FloatArray) -> FloatArray:
        """The share of a UAV's band to set aside for a person, whose demand and shadowing are not known.

        It is the mean need, with room for a UAV full of such people to need one standard deviation more.
        """
        snr_db = mean_snr_db[:, None] + self.shadowing_db * _SHADOWS
        weights = np.exp(-np.square(_SHADOWS) / 2)
        weights *= self.demand_share / weights.sum()
        need = np.where(snr_db >= self.threshold_db, self.need(np.maximum(snr_db, self.threshold_db)), 0)
        mean, mean_square = need @ weights, np.square(need) @ weights
        # Near the threshold few links hold, and those that fail take no band. That must not make the rim look cheap.
        return np.maximum.accumulate(mean + np.sqrt(np.maximum(mean_square - mean**2, 0) * mean)).clip(1e-12, 1)

    def hills_db(self, uav_m: FloatArray, point_m: FloatArray, rough: bool = False) -> FloatArray:
        """What the terrain adds to links between ``[..., 2]``. Unless ``rough``, no finer sampling would find more."""
        if not (terrain := self.config.ground):
            return np.zeros(np.broadcast_shapes(uav_m.shape, point_m.shape)[:-1])
        ends = terrain.ends(uav_m, self.height_m), terrain.ends(point_m, HANDSET_M)
        return terrain.loss_db(*ends, self.config.carrier_ghz, 1 if rough else SAMPLES_PER_CELL, cautious=not rough)

    @functools.cached_property
    def _by_distance(self) -> tuple[FloatArray, FloatArray]:
        distance_m = np.append(np.linspace(0, self.reach_m, STEPS), np.geomspace(1.01 * self.reach_m, 1e7, STEPS))
        return -self.snr_db(distance_m), distance_m

    def as_far_as_m(self, horizontal_m: FloatArray, hills_db: FloatArray) -> FloatArray:
        """How long a link over flat ground would be that had the same loss."""
        far_m = np.interp(hills_db - self.snr_db(horizontal_m), *self._by_distance)
        return np.where(hills_db > 0, np.maximum(far_m, horizontal_m), horizontal_m)
