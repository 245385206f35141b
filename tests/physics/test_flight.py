import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_marl.physics.flight import Pairs, commanded_velocity_mps, held_uavs, motion_for
from uav_marl.physics.geometry import reflect


def held(positions_m, moves_m):
    return held_uavs(np.float32([positions_m]), np.float32([moves_m]), Pairs(len(moves_m)), 5)[0].tolist()


def test_paths_that_cross_conflict_although_their_ends_are_apart():
    assert held([[0, 0, 9], [20, 0, 9], [90, 90, 9]], [[20, 0, 0], [-20, 0, 0], [1, 0, 0]]) == [True, True, False]


def test_exactly_the_separation_is_allowed():
    assert held([[0, 0, 9], [10, 0, 9]], [[5, 0, 0], [0, 0, 0]]) == [False, False]
    assert held([[0, 0, 9], [10, 0, 9]], [[5.01, 0, 0], [0, 0, 0]]) == [True, True]


def test_a_pair_that_is_too_close_may_part_or_fly_side_by_side():
    assert held([[0, 0, 9], [4.9, 0, 9]], [[-1, 0, 0], [0, 0, 0]]) == [False, False]
    assert held([[0, 0, 9], [4.9, 0, 9]], [[0, 7, 0], [0, 7, 0]]) == [False, False]


def test_reflection_from_any_distance():
    folded = reflect(np.float32([3, -3, 12, 27, -41, 10, 1000.5]), np.float32(10))
    assert folded.tolist() == [3, 3, 8, 7, 1, 10, 0.5]


@given(st.lists(st.floats(-8, 8), min_size=3, max_size=3), st.sampled_from(["velocity", "heading_speed"]))
def test_motion_for_inverts_either_control(velocity, control):
    motion = motion_for(np.float32([velocity]), control, 15, 3)
    assert commanded_velocity_mps(motion, control, 15)[0] == pytest.approx(velocity, abs=1e-4)
