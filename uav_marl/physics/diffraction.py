"""The loss that hills add to a link: Bullington's construction, as in Recommendation ITU-R P.1812."""

import numpy as np

from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.channel import LIGHT_MPS
from uav_marl.physics.units import GIGA

EFFECTIVE_EARTH_RADIUS_M = 8_495_000  # four thirds of the real one, as the air bends rays


def knife_edge_loss_db(nu: FloatArray) -> FloatArray:
    """``J(ν)``: 6 dB for an edge that the ray grazes (ν = 0), and none from ν = −0.78 down."""
    beyond = np.maximum(nu, -0.78) - 0.1
    return (6.9 + 20 * np.log10(np.sqrt(beyond * beyond + 1) + beyond)) * (nu > -0.78)


def bullington_loss_db(
    along: FloatArray,
    ground_m: FloatArray,
    length_m: FloatArray,
    first_m: FloatArray,
    last_m: FloatArray,
    carrier_ghz: float,
    earth_radius_m: float = EFFECTIVE_EARTH_RADIUS_M,
) -> FloatArray:
    """The loss of each path, were all its obstacles one knife edge. NaN where the ground is not known.

    ``ground_m`` is ``[point, path]``, at the shares ``along`` ``[point, 1]`` of the way, which leave out both ends.
    It and the two antennas ``[path]`` are above the sea. The Recommendation's term for a smooth Earth is left out: on a
    UAV's paths it is under 0.01 dB.
    """
    back = 1 - along
    above_m = (length_m * length_m / (2 * earth_radius_m)) * back  # the ground, over the ray
    above_m += first_m - last_m
    above_m *= along
    above_m -= first_m
    above_m += ground_m
    nearest_m = (above_m * (along * back) ** -0.5).max(0)
    # Where the ray is blocked, the edge stands where the two antennas' horizons cross.
    edge_m2 = (above_m * (1 / along)).max(0) * (above_m * (1 / back)).max(0)
    scale = np.sqrt(2 * carrier_ghz * GIGA / LIGHT_MPS / length_m)
    edge_db = knife_edge_loss_db(scale * np.where(nearest_m < 0, nearest_m, np.sqrt(np.abs(edge_m2))))
    return edge_db + (1 - np.exp(-edge_db / 6)) * (10 + 2e-5 * length_m)
