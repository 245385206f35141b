"""Steering, keeping apart, and the energy of flight."""

import functools
import math
from typing import Literal

import numpy as np

from uav_marl.physics.arrays import BoolArray, FloatArray, IntArray, ratio
from uav_marl.physics.geometry import length, shorten

Control = Literal["velocity", "heading_speed"]


def commanded_velocity_mps(motion: FloatArray, control: Control, max_speed_mps: float) -> FloatArray:
    """The velocity ``[..., 3]`` that an action's two or three ``motion`` entries ask for."""
    velocity_mps = np.zeros((*motion.shape[:-1], 3), np.float32)
    if control == "velocity":
        velocity_mps[..., : motion.shape[-1]] = shorten(motion, 1) * max_speed_mps
        return velocity_mps
    heading_rad = math.pi * motion[..., 0]
    level_mps = (motion[..., 1] + 1) * (max_speed_mps / 2)
    if motion.shape[-1] == 3:
        climb_rad = (math.pi / 2) * motion[..., 2]
        velocity_mps[..., 2] = level_mps * np.sin(climb_rad)
        level_mps = level_mps * np.cos(climb_rad)
    velocity_mps[..., 0] = level_mps * np.cos(heading_rad)
    velocity_mps[..., 1] = level_mps * np.sin(heading_rad)
    return velocity_mps


def motion_for(velocity_mps: FloatArray, control: Control, max_speed_mps: float, entries: int) -> FloatArray:
    """The inverse of `commanded_velocity_mps`, within the speed limit. With two ``entries``, climbing is dropped."""
    share = shorten(ratio(velocity_mps[..., :entries], np.asarray(max_speed_mps, np.float32)).clip(-1e6, 1e6), 1)
    if control == "velocity":
        return share.clip(-1, 1)
    motion = [np.arctan2(share[..., 1], share[..., 0]) / math.pi, 2 * length(share) - 1]
    if entries == 3:
        motion.append(np.arctan2(share[..., 2], length(share[..., :2])) / (math.pi / 2))
    return np.stack(motion, -1).clip(-1, 1)


@functools.cache
def _pairs(uavs: int) -> tuple[IntArray, ...]:
    return np.triu_indices(uavs, 1)


def _too_close(gap_m: FloatArray, approach_m: FloatArray, separation_m: float) -> BoolArray:
    """Pairs that are closing, and would pass within the separation. One that is not closing is always free to go."""
    closing_m2 = np.vecdot(gap_m, approach_m)
    nearest_at = np.minimum(ratio(closing_m2, np.vecdot(approach_m, approach_m)), 1)
    nearest_m = gap_m - nearest_at[..., None] * approach_m
    return (np.vecdot(nearest_m, nearest_m) < separation_m**2) & (closing_m2 > 0)


def held_uavs(
    position_m: FloatArray, move_m: FloatArray, separation_m: float, airborne: BoolArray | None = None
) -> BoolArray:
    """Which UAVs ``[world, uav]`` must stay put so that straight, simultaneous moves keep all pairs apart.

    Both of a conflicting pair are held. That can put them in the way of others, so it repeats until no pair conflicts.
    """
    held = np.zeros(position_m.shape[:2], bool)
    first, second = _pairs(position_m.shape[1])
    if not len(first):
        return held
    gap_m = position_m.take(first, 1) - position_m.take(second, 1)
    approach_m = move_m.take(second, 1) - move_m.take(first, 1)
    conflict = _too_close(gap_m, approach_m, separation_m)
    if airborne is not None:
        conflict &= airborne.take(first, 1) & airborne.take(second, 1)
    world, pair = conflict.nonzero()
    if len(world):
        held[world, first[pair]] = held[world, second[pair]] = True
        again = np.unique(world)  # the other worlds are settled
        rest_m = move_m[again] * ~held[again, :, None]
        held[again] |= held_uavs(position_m[again], rest_m, separation_m, None if airborne is None else airborne[again])
    return held


def kinetic_energy_j(speed_mps: FloatArray, mass_kg: float, fly_s: float) -> FloatArray:
    """``0.5·mass·fly_s·speed²``, the MADRL-ZX paper's model. Hovering is free in it."""
    return (0.5 * mass_kg * fly_s) * speed_mps * speed_mps


def rotary_wing_power_w(
    speed_mps: FloatArray, blade_w: float, induced_w: float, tip_mps: float, induced_mps: float, drag_kg_per_m: float
) -> FloatArray:
    """``P₀(1 + 3V²/U²) + Pᵢ·√(√(1 + V⁴/4v₀⁴) − V²/2v₀²) + ½·d₀ρsA·V³`` (Zeng, Xu and Zhang, 2019), in level flight."""
    lift = np.square(speed_mps / induced_mps) / 2
    induced = 1 / np.sqrt(np.hypot(1, lift) + lift)  # the same root, without a difference of near-equal numbers
    return blade_w * (1 + 3 * np.square(speed_mps / tip_mps)) + induced_w * induced + drag_kg_per_m / 2 * speed_mps**3
