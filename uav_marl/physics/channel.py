"""Radio propagation and capacity."""

import math

from uav_marl.physics.arrays import FloatArray, as_float, namespace

LIGHT_MPS = 299_792_458
HANDSET_M = 1.5


def elevation_deg(horizontal_m: FloatArray, height_m: FloatArray) -> FloatArray:
    """The angle above the horizon at which a user sees a UAV."""
    xp = namespace(height_m)
    return xp.atan2(height_m, horizontal_m) * xp.number(180 / math.pi)


def los_probability(elevation_deg: FloatArray, a: float, b: float) -> FloatArray:
    """Chance of a line of sight at elevation φ, ``1 / (1 + a·exp(−b·(φ − a)))``.

    It is a fit to a kind of city, so it cannot tell which building is in the way.
    """
    xp = namespace(elevation_deg)
    return xp.reciprocal(xp.number(1) + xp.exp(xp.number(a * b + math.log(a)) - xp.number(b) * elevation_deg))


def mean_path_loss_db(
    distance_m: FloatArray, los: FloatArray, alpha_db: tuple[float, float], beta_db: tuple[float, float]
) -> FloatArray:
    """``α + β·log10 d`` for a clear and a blocked path (the pairs' order), weighed by the chance ``los``."""
    xp = namespace(distance_m)
    decades = xp.log10(distance_m)
    blocked_db = xp.number(alpha_db[1]) + xp.number(beta_db[1]) * decades
    clearer_db = xp.number(alpha_db[0] - alpha_db[1])
    if steeper_db := beta_db[0] - beta_db[1]:
        clearer_db = clearer_db + steeper_db * decades
    return blocked_db + los * clearer_db


def free_space_loss_1m_db(carrier_hz: float) -> float:
    """``20·log10(4π·f/c)``."""
    return 20 * math.log10(4 * math.pi * carrier_hz / LIGHT_MPS)


def sinr(snr: FloatArray, interference: FloatArray) -> FloatArray:
    """Signal to interference and noise, from the signal and the interference, each as a ratio to the noise."""
    return snr / (1 + interference)


def of_other_uavs(snr: FloatArray) -> FloatArray:
    """For each entry of ``[..., uav, user]``, the sum of what the other UAVs' signals bring to that user."""
    xp = namespace(snr)
    # In float32, taking a strong signal off the total would wipe out the weak ones that remain.
    return as_float(xp.sum(snr, axis=-2, dtype=xp.float64, keepdims=True) - snr)


def spectral_efficiency(snr: FloatArray) -> FloatArray:
    """Shannon's ``log2(1 + snr)``, in bit/s/Hz."""
    xp = namespace(snr)
    return xp.log1p(snr) * xp.number(1 / math.log(2))


def rural_macro_loss_db(
    horizontal_m: FloatArray, height_m: FloatArray, buildings_m: float, carrier_ghz: float
) -> FloatArray:
    """The loss of a blocked path in 3GPP TR 38.901's rural macro cell, and never less than a clear path's.

    It is a fit for base stations 10 to 150 m up, streets 20 m wide and a handset at 1.5 m. It knows no terrain.
    """
    xp, h, rise_m = namespace(height_m), buildings_m, height_m - HANDSET_M
    distance_m, lg_height = xp.sqrt(xp.maximum(horizontal_m**2 + rise_m**2, 1)), xp.log10(height_m)
    fixed_db = 161.04 - 7.1 * math.log10(20) + 7.5 * math.log10(h) + 20 * math.log10(carrier_ghz)
    fixed_db -= 3.2 * math.log10(11.75 * HANDSET_M) ** 2 - 4.97
    blocked_db = fixed_db - (24.37 - 3.7 * (h / height_m) ** 2) * lg_height
    blocked_db = blocked_db + (43.42 - 3.1 * lg_height) * (xp.log10(distance_m) - 3)

    break_m = (2 * math.pi * HANDSET_M * carrier_ghz * 1e9 / LIGHT_MPS) * height_m
    near_m = xp.where(horizontal_m < break_m, distance_m, break_m)
    at_1m_db = 20 * math.log10(40 * math.pi * carrier_ghz / 3) - min(0.044 * h**1.72, 14.77)
    clear_db = at_1m_db + (20 + min(0.03 * h**1.72, 10)) * xp.log10(near_m) + 0.002 * math.log10(h) * near_m
    return xp.maximum(blocked_db, clear_db + 40 * xp.log10(distance_m / near_m))


def practical_efficiency(snr: FloatArray) -> FloatArray:
    """What a real downlink carries, ``min(0.6·log2(1 + snr), 4.4)`` bit/s/Hz, after 3GPP TR 36.942."""
    return namespace(snr).minimum(0.6 * spectral_efficiency(snr), 4.4)


def thermal_noise_dbm(bandwidth_hz: float, noise_figure_db: float) -> float:
    """At 290 K."""
    return -174 + 10 * math.log10(bandwidth_hz) + noise_figure_db
