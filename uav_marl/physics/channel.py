"""Radio propagation and capacity."""

import math

import numpy as np

from uav_marl.physics.arrays import FloatArray

LIGHT_MPS = 299_792_458


def elevation_deg(horizontal_m: FloatArray, height_m: FloatArray) -> FloatArray:
    """The angle above the horizon at which a user sees a UAV."""
    return np.arctan2(height_m, horizontal_m) * (180 / math.pi)


def los_probability(elevation_deg: FloatArray, a: float, b: float) -> FloatArray:
    """Chance of a line of sight at elevation φ, ``1 / (1 + a·exp(−b·(φ − a)))``.

    It is a fit to a kind of city, so it cannot tell which building is in the way.
    """
    return 1 / (1 + np.exp((a * b + math.log(a)) - b * elevation_deg))


def mean_path_loss_db(
    distance_m: FloatArray, los: FloatArray, alpha_db: tuple[float, float], beta_db: tuple[float, float]
) -> FloatArray:
    """``α + β·log10 d`` for a clear and a blocked path (the pairs' order), weighed by the chance ``los``."""
    decades = np.log10(distance_m)
    blocked_db = alpha_db[1] + beta_db[1] * decades
    steeper_db = beta_db[0] - beta_db[1]
    return blocked_db + los * (alpha_db[0] - alpha_db[1] + (steeper_db * decades if steeper_db else 0))


def free_space_loss_1m_db(carrier_hz: float) -> float:
    """``20·log10(4π·f/c)``."""
    return 20 * math.log10(4 * math.pi * carrier_hz / LIGHT_MPS)


def with_interference(snr: FloatArray) -> FloatArray:
    """Signal to interference and noise in ``[..., uav, user]``, when all UAVs send on one band."""
    # In float32, taking a strong signal off the total would wipe out the weak ones that remain.
    others = snr.sum(-2, np.float64, keepdims=True) - snr
    return snr / (1 + others.astype(np.float32))


def spectral_efficiency(snr: FloatArray) -> FloatArray:
    """Shannon's ``log2(1 + snr)``, in bit/s/Hz."""
    return np.log1p(snr) * (1 / math.log(2))
