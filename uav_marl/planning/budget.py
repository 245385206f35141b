"""How far a UAV reaches, and how many people it can take."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from uav_marl.errors import InputError
from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.channel import spectral_efficiency
from uav_marl.physics.units import from_db
from uav_marl.scenarios.coverage.model import CoverageModel
from uav_marl.world.layouts import MAX_USERS

NOISE_FIGURE_DB = 7
RELIABILITY = 0.95  # the share of slots in which a link at the edge holds, by default
# A bad slot for a person has deep shadow or a crowd. Allowing for the 99th percentile of both leaves the 95th safe.
_RARE = float(ndtri(0.99))


def thermal_noise_dbm(bandwidth_mhz: float) -> float:
    """At 290 K, with a handset's noise figure."""
    return -174 + 10 * math.log10(bandwidth_mhz * 1e6) + NOISE_FIGURE_DB


@dataclass
class Budget:
    model: CoverageModel
    min_rate_kbps: float
    margin_db: float

    def __post_init__(self) -> None:
        config = self.model.config
        self.heights_m = np.linspace(config.uavs.altitude_m[0], config.uavs.altitude_m[1], 51, dtype=np.float32)
        reaches_m = self.model.reach_m(self.heights_m, self.margin_db)
        self.height_m, self.reach_m = float(self.heights_m[reaches_m.argmax()]), float(reaches_m.max())
        self.demand_share = 1 - float(config.demand.steady_state()[0])
        if self.reach_m < 1:
            needed = f"the threshold and the margin need {config.radio.snr_threshold_db + self.margin_db:.1f} dB"
            raise InputError(
                f"nobody is in reach: straight below a UAV the SNR is {self.model.best_snr_db:.1f} dB; {needed}"
            )
        if not self.capacity(self.reach_m / 8):
            raise InputError(
                f"a UAV's whole band of {config.radio.bandwidth_mhz:g} MHz cannot give one person --min-rate-kbps"
            )

    @staticmethod
    def default_margin_db(model: CoverageModel) -> float:
        return float(ndtri(RELIABILITY)) * model.config.channel.shadowing_db

    def snr_db(self, horizontal_m: FloatArray | float, height_m: FloatArray | float) -> FloatArray:
        return self.model.mean_snr_db(
            np.array(horizontal_m, np.float32, ndmin=1), np.array(height_m, np.float32, ndmin=1)
        )

    def capacity(self, radius_m: float) -> int:
        """How many people within ``radius_m`` can each have the minimum rate from equal shares of one band."""
        config = self.model.config
        if not self.min_rate_kbps:
            return MAX_USERS
        faded_db = self.snr_db(radius_m, self.height_m) - _RARE * config.channel.shadowing_db
        efficiency = spectral_efficiency(from_db(np.maximum(faded_db, config.radio.snr_threshold_db)))[0]
        at_once = 1e3 * config.radio.bandwidth_mhz * efficiency / self.min_rate_kbps
        people, share = np.arange(1, MAX_USERS + 1), self.demand_share
        busy = np.minimum(people, 1 + people * share + _RARE * np.sqrt(people * share * (1 - share)))
        return int((busy <= at_once).sum())
