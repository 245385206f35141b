"""Generalized advantage estimation."""

from uav_marl.physics.arrays import BoolArray, FloatArray, as_float


def gae(
    rewards: FloatArray,
    values: FloatArray,
    live: BoolArray,
    terminated: BoolArray,
    gamma: FloatArray | float,
    lambda_: float,
) -> FloatArray:
    """``A_t = δ_t + γλ·A_{t+1}`` with ``δ_t = r_t + γ·V_{t+1} − V_t``, along the first axis.

    ``values`` has one more slot than the rest. It stands in for the future where an episode is cut short, but not
    where it is ``terminated``. Steps that are not ``live`` come after an episode's end, and count for nothing.
    """
    advantages = as_float((rewards + gamma * values[1:] * ~terminated - values[:-1]) * live)
    carried = gamma * lambda_ * (live & ~terminated)  # an agent may leave, and come back
    for slot in range(len(advantages) - 2, -1, -1):
        advantages[slot] += carried[slot] * advantages[slot + 1]
    return advantages


def against_siblings(advantages: FloatArray, live: BoolArray, worlds_per_seed: int) -> FloatArray:
    """Takes from ``[slot, world, …]`` the mean over the worlds that share a seed, and so their common luck."""
    grouped = advantages.reshape(len(advantages), -1, worlds_per_seed, *advantages.shape[2:])
    siblings = as_float(live.reshape(*grouped.shape[:-1], 1)).sum(2, keepdims=True)
    return (grouped - grouped.sum(2, keepdims=True) / siblings.clip(1)).reshape(advantages.shape)
