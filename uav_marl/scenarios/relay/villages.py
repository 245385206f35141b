"""Finding villages among the users, for NumPy and torch alike."""

import math
from typing import NamedTuple, Self

from uav_marl.physics.arrays import FloatArray, as_float, may_have_any, namespace, pick, ratio, total
from uav_marl.physics.geometry import squared_distance_m2

SEEDS = 64  # users who are tried as a village's centre
RADIUS_REACHES = 0.8
MOST_VILLAGES = 32


class Groups(NamedTuple):
    """Of users that one UAV can reach, the largest first. All on ``[world, village, …]``; some may be empty."""

    centre_m: FloatArray
    share: FloatArray  # of all users
    spread_m: FloatArray  # the standard deviation along each axis
    members: FloatArray  # 0 or 1 for each user

    @classmethod
    def among(cls, user_m: FloatArray, reach_m: float, count: int = MOST_VILLAGES) -> Self:
        xp, radius_m2, users = namespace(user_m), (RADIUS_REACHES * reach_m) ** 2, user_m.shape[1]
        seed_m = user_m[:, :: math.ceil(users / SEEDS)]
        near = as_float(squared_distance_m2(seed_m, user_m) <= radius_m2 / 2)
        left = xp.ones_like(user_m[..., 0])
        found: list[tuple[FloatArray, ...]] = []
        while len(found) < count and may_have_any(left > 0):
            centre_m = pick(seed_m, (near @ left[..., None])[..., 0])
            for _ in range(2):
                members = left * (squared_distance_m2(centre_m[:, None], user_m)[:, 0] <= radius_m2)
                offset_m = (members[:, None] @ (user_m - centre_m[:, None]))[:, 0]
                centre_m = centre_m + ratio(offset_m, total(members)[:, None])
            variance_m2 = ratio(
                total(members * squared_distance_m2(centre_m[:, None], user_m)[:, 0]), 2 * total(members)
            )
            found.append((centre_m, total(members) / users, xp.sqrt(variance_m2 + (reach_m / 15) ** 2 + 1), members))
            left = left - members
        found += [(centre_m, 0 * found[0][1], found[0][2], 0 * members)] * (count - len(found))
        return cls(*(xp.stack(part, axis=1) for part in zip(*found, strict=True)))


def share_in_reach(away_m2: FloatArray, spread_m: FloatArray, reach_m: float) -> FloatArray:
    """Roughly, of a Gaussian village whose centre is this far, squared, from a UAV."""
    xp = namespace(away_m2)
    return 0.5 + 0.5 * xp.tanh((reach_m - xp.sqrt(away_m2 + spread_m * spread_m)) * (0.85 / spread_m))
