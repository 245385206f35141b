"""What network planners assume of a handset and its links. Plans and the relay scenario share it."""

from uav_marl.physics.channel import thermal_noise_dbm

HANDSET_NOISE_FIGURE_DB = 7
UPLINK_BUDGET_DB = 23 - thermal_noise_dbm(360e3, noise_figure_db=5)  # a handset's 23 dBm, in two of LTE's blocks
LOWEST_RATE_SNR_DB = -5  # near LTE's
RELIABILITY, MARGIN_DEVIATIONS = 0.95, 1.645  # the share of the places at the rim that have a link, by default


def handset_noise_dbm(bandwidth_mhz: float) -> float:
    return round(thermal_noise_dbm(1e6 * bandwidth_mhz, HANDSET_NOISE_FIGURE_DB), 2)
