"""Steering, keeping apart, and the energy of flight."""

import math
import operator
from typing import Literal

import numpy as np

from uav_marl.physics.arrays import (
    BoolArray,
    Constant,
    FloatArray,
    may_have_any,
    namespace,
    ratio,
    spread,
    stacked,
    transposed,
)
from uav_marl.physics.geometry import length, shorten

Control = Literal["velocity", "heading_speed"]


def commanded_velocity_mps(motion: FloatArray, control: Control, max_speed_mps: float) -> FloatArray:
    """The velocity ``[..., 3]`` that an action's two or three ``motion`` entries ask for."""
    xp, entries = namespace(motion), motion.shape[-1]
    if control == "velocity" and entries == 3:
        return shorten(motion, 1) * xp.number(max_speed_mps)
    velocity_mps = xp.zeros((*motion.shape[:-1], 3), dtype=xp.float32, device=motion.device)
    if control == "velocity":
        velocity_mps[..., :2] = shorten(motion, 1) * max_speed_mps
        return velocity_mps
    heading_rad = xp.number(math.pi) * motion[..., 0]
    level_mps = (motion[..., 1] + xp.number(1)) * xp.number(max_speed_mps / 2)
    if entries == 3:
        climb_rad = (math.pi / 2) * motion[..., 2]
        velocity_mps[..., 2] = level_mps * xp.sin(climb_rad)
        level_mps = level_mps * xp.cos(climb_rad)
    velocity_mps[..., 0] = level_mps * xp.cos(heading_rad)
    velocity_mps[..., 1] = level_mps * xp.sin(heading_rad)
    return velocity_mps


def motion_for(velocity_mps: FloatArray, control: Control, max_speed_mps: float, entries: int) -> FloatArray:
    """The inverse of `commanded_velocity_mps`, within the speed limit. With two ``entries``, climbing is dropped."""
    xp = namespace(velocity_mps)
    share = shorten(ratio(velocity_mps[..., :entries], max_speed_mps).clip(-1e6, 1e6), 1)
    if control == "velocity":
        return share.clip(-1, 1)
    motion = [xp.atan2(share[..., 1], share[..., 0]) / math.pi, 2 * length(share) - 1]
    if entries == 3:
        motion.append(xp.atan2(share[..., 2], length(share[..., :2])) / (math.pi / 2))
    return stacked(motion).clip(-1, 1)


class Pairs:
    """Every two UAVs of a fleet. Here the world is an array's last axis."""

    def __init__(self, uavs: int) -> None:
        self.uavs, both = uavs, np.array(np.triu_indices(uavs, 1))
        self._both = Constant(both.ravel(), np.int64)
        self._of_each_uav = Constant(np.argsort(both.ravel()) % max(1, both.shape[1]), np.int64)

    def of(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """From ``[..., uav, world]``, the first UAV's and the second's, each ``[..., pair, world]``."""
        both = namespace(values).take(values, self._both.like(values), axis=-2)
        pairs = both.shape[-2] // 2
        return both[..., :pairs, :], both[..., pairs:, :]

    def members(self, marked: BoolArray) -> BoolArray:
        """The UAVs ``[uav, world]`` that are in a pair that ``[pair, world]`` marks."""
        xp = namespace(marked)
        of_each_uav = xp.take(marked, self._of_each_uav.like(marked), axis=0)
        return xp.any(of_each_uav.reshape(self.uavs, self.uavs - 1, -1), axis=1)


def _conflicts(
    pairs: Pairs, separation_m: float, move_m: FloatArray, gap_m: FloatArray, both_up: BoolArray | None = None
) -> BoolArray:
    """Pairs that are closing, and would pass within the separation. One that is not closing is always free to go."""
    xp, (first_m, second_m) = namespace(gap_m), pairs.of(move_m)
    approach_m = second_m - first_m
    closing_m2 = xp.vecdot(gap_m, approach_m, axis=0)
    nearest_at = xp.minimum(ratio(closing_m2, xp.vecdot(approach_m, approach_m, axis=0)), xp.number(1))
    nearest_m = gap_m - nearest_at * approach_m
    close = xp.vecdot(nearest_m, nearest_m, axis=0) < xp.number(separation_m**2)
    if may_have_any(close):
        close = close & (closing_m2 > 0)
    return close if both_up is None else close & both_up


def held_uavs(
    position_m: FloatArray, move_m: FloatArray, pairs: Pairs, separation_m: float, airborne: BoolArray | None = None
) -> BoolArray:
    """Which UAVs ``[world, uav]`` must stay put so that straight, simultaneous moves keep all pairs apart.

    Both of a conflicting pair are held. That can put them in the way of others, so it repeats until no pair conflicts.
    """
    if pairs.uavs > 1 and separation_m:
        moves_m, of_pairs = transposed(move_m), [operator.sub(*pairs.of(transposed(position_m)))]
        if airborne is not None:
            of_pairs.append(operator.and_(*pairs.of(airborne.T)))
        if may_have_any(conflict := _conflicts(pairs, separation_m, moves_m, *of_pairs)):

            def with_those_in_the_way(held: BoolArray, move_m: FloatArray, *of_pairs: FloatArray) -> BoolArray:
                return held | pairs.members(_conflicts(pairs, separation_m, move_m * ~held, *of_pairs))

            held = spread(with_those_in_the_way, pairs.members(conflict), moves_m, *of_pairs)
            return held.T.flatten().reshape(move_m.shape[:2])  # laid out by world again, like all that follows
    xp = namespace(move_m)
    return xp.zeros(move_m.shape[:2], dtype=xp.bool, device=move_m.device)


def kinetic_energy_j(speed_mps: FloatArray, mass_kg: float, fly_s: float) -> FloatArray:
    """``0.5·mass·fly_s·speed²``, the MADRL-ZX paper's model. Hovering is free in it."""
    return namespace(speed_mps).number(0.5 * mass_kg * fly_s) * speed_mps * speed_mps


def rotary_wing_power_w(
    speed_mps: FloatArray, blade_w: float, induced_w: float, tip_mps: float, induced_mps: float, drag_kg_per_m: float
) -> FloatArray:
    """``P₀(1 + 3V²/U²) + Pᵢ·√(√(1 + V⁴/4v₀⁴) − V²/2v₀²) + ½·d₀ρsA·V³`` (Zeng, Xu and Zhang, 2019), in level flight."""
    xp, lift = namespace(speed_mps), (speed_mps / induced_mps) ** 2 / 2
    induced = 1 / xp.sqrt(
        xp.hypot(xp.ones_like(lift), lift) + lift
    )  # the same root, without a difference of near-equal numbers
    return blade_w * (1 + 3 * (speed_mps / tip_mps) ** 2) + induced_w * induced + drag_kg_per_m / 2 * speed_mps**3
