"""The relay scenario's rules, on states built by hand and under any actions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from tests.helpers import batch, constant_actions, random_actions, standing
from uav_marl.config.errors import InputError
from uav_marl.config.sections import merged

BASE_M = [200, 3000]
HOVER_J, TOP_SPEED_J = 30 * 168.49, 30 * 138.548  # for a slot, by the rotary wing's formula
CHAIN = [[2100, 3000], [4000, 3000], [5900, 3000]]


def relay(starts_m, *users_m, worlds=1, **more):
    given = {"users": standing(*users_m), "uavs": {"start_m": starts_m, "mean_life_s": None}}
    env = batch("relay_v0", worlds, **merged({**given, "energy": {"start_charge": 1}}, more))
    env.reset(0)
    return env


def play(env, **fields):
    return {name: values.item() for name, values in env.step(constant_actions(env, **fields)).metrics.items()}


def test_the_reach_is_the_plans():
    assert play(relay([BASE_M], [1114, 3000], [1116, 3000]))["service_ratio"] == 0.5
    assert play(relay([BASE_M], [1008, 3000], [1010, 3000], uavs={"altitude_m": [100, 150]}))["service_ratio"] == 0.5


def test_a_chain_that_breaks_cuts_off_all_beyond():
    env = relay(CHAIN, [2100, 3000], [5900, 3000], reward={"waiting": 12})
    whole = play(env)
    assert (whole["service_ratio"], whole["connected"], whole["longest_offline_s"]) == (1, 3, 0)
    play(env, motion=np.array([[0, 0], [1, 0], [0, 0]]))
    step = env.step(constant_actions(env))
    figures = {name: values.item() for name, values in step.metrics.items()}
    assert [figures[name] for name in ("service_ratio", "reach_ratio", "connected", "in_the_air")] == [0.5, 1, 1, 3]
    assert (figures["mean_offline_s"], figures["longest_offline_s"]) == (30, 60)
    assert step.rewards.item() == pytest.approx(0.5 - 12 * 30 / 3600)
    seen = env.observation_fields.read(step.observations)
    assert seen["offline_s"][0, 0].tolist() == pytest.approx([0, 60]) and seen["status"][0, :, 4].tolist() == [1, 0, 0]
    assert seen["teammate_status"][0, 1, [4, 10]].tolist() == [1, 0]
    assert (seen["index"].ravel().tolist(), seen["clock"][0, 0, 0]) == ([0, 1, 2], pytest.approx(3))
    assert env.last_slot["user_uav"].tolist() == [[0, -1]]


def test_a_swap_takes_its_slots_and_one_more_before_the_uav_moves():
    env = relay([[240, 3000]], BASE_M, energy={"start_charge": 0.5})
    history = [play(env, land=1)] + [play(env, motion=[1, 0], land=1) for _ in range(4)]
    assert [slot["in_the_air"] for slot in history] == [slot["service_ratio"] for slot in history] == [0, 0, 0, 0, 1]
    assert [slot["energy_j"] for slot in history] == pytest.approx([HOVER_J, 0, 0, 0, 0])
    assert (env.state.uav_m[0, 0, 0], env.state.battery_j.item()) == (240, 300_000)
    assert play(env, motion=[1, 0], land=1)["energy_j"] == pytest.approx(TOP_SPEED_J, rel=1e-4)
    assert (env.state.uav_m[0, 0, 0], env.state.in_the_air.item()) == (690, True)


def test_nobody_lands_unasked_or_away_from_the_base():
    assert play(relay([BASE_M, [251, 3000]], BASE_M), land=np.array([[0], [1]]))["in_the_air"] == 2


def test_flight_is_paid_at_the_speed_that_was_made():
    assert play(relay([[0, 3000]], BASE_M), motion=[-1, 0])["energy_j"] == pytest.approx(HOVER_J)


@pytest.mark.parametrize("above_j", [-5, 5])
def test_the_failsafe_takes_over_at_its_threshold(above_j):
    env = relay([[1200, 3000]], BASE_M)
    env.state.battery_j = np.full((1, 1), 30_000 + TOP_SPEED_J * 1000 / 450 + 3 * HOVER_J + above_j)
    path_m = [play(env, motion=[1, 0], land=-1) and env.state.uav_m[0, 0, 0] for _ in range(3 + 2 * (above_j > 0))]
    assert path_m == pytest.approx([1650, 1200, 750, 300, 200][-len(path_m) :])
    assert env.state.swap_slots.item() == 4 and not env.state.returning.item()


def test_a_failed_uav_stays_an_agent_and_does_nothing():
    env = relay(CHAIN, [5900, 3000])
    env.state.life_s = np.array([[1e9, 45, 1e9]], np.float32)
    assert [play(env)["connected"] for _ in range(2)] == [3, 1]
    battery_j = env.state.battery_j[0, 1]
    after = play(env, motion=np.array([[0, 0], [-1, 0], [0, 0]]))
    assert (after["in_the_air"], after["service_ratio"], after["energy_j"]) == (2, 0, pytest.approx(2 * HOVER_J))
    assert (env.state.uav_m[0, 1, 0], env.state.battery_j[0, 1]) == (4000, battery_j)


def test_home_flies_to_the_base_and_lands():
    env = relay([[900, 3000]], BASE_M, interface={"actions": "discrete"})
    home = np.array([[env.action_choices.index("home")]])
    assert [env.step(home).metrics["in_the_air"].item() for _ in range(2)] == [1, 0]


def test_lives_charges_and_villages_have_their_distributions():
    env = batch("relay_v0", 2000, users={"count": 200, "layout": {"count": 2, "spread_m": 0}})
    env.reset(0)
    state, user_m = env.state, env.state.users.position_m
    assert (state.life_s < 3600).mean() == pytest.approx(1 - np.exp(-1 / 6), abs=0.01)
    assert np.quantile(state.battery_j, [0, 0.5, 1]) == pytest.approx([120e3, 210e3, 300e3], rel=0.02)
    assert [user_m.min(), user_m.max()] == pytest.approx([800, 5200], abs=10)
    westerly = (user_m[..., 0] == user_m[..., 0].min(1, keepdims=True)).mean(1)
    assert westerly.var() == pytest.approx(1 / 20 + 1 / 1000, rel=0.08)  # Beta(2, 2), and the drawing of 200 users


@settings(max_examples=25)
@given(
    seed=st.integers(0, 1000),
    uavs=st.fixed_dictionaries(
        {
            "count": st.integers(1, 7),
            "max_speed_mps": st.sampled_from([4, 15, 40]),
            "altitude_m": st.sampled_from([120, (60, 150)]),
            "mean_life_s": st.sampled_from([2000, None]),
        }
    ),
    energy=st.fixed_dictionaries(
        {"battery_kj": st.sampled_from([150, 300]), "flight": st.sampled_from([{}, {"kind": "kinetic", "mass_kg": 1}])}
    ),
    range_m=st.floats(0, 3000),
    control=st.sampled_from(["velocity", "heading_speed"]),
    held_slots=st.sampled_from([1, 7, 100]),
)
def test_reserves_are_kept_and_only_chains_bring_service(seed, uavs, energy, range_m, control, held_slots):
    more = {"slots": 70, "users": {"count": 12}, "backhaul": {"range_m": range_m}, "interface": {"control": control}}
    env, rng = batch("relay_v0", 4, uavs=uavs, energy=energy, **more), np.random.default_rng(seed)
    env.reset(seed)
    for slot in range(70):
        if slot % held_slots == 0:
            actions = random_actions(env, rng) * 2
        observations = env.step(actions).observations
        assert (observations >= 0).all() and (observations <= 1).all()
        assert (env.state.battery_j >= 100 * energy["battery_kj"]).all()
        arrays = {name: values[0] for name, values in env.last_slot.items()}
        node_m, up = np.vstack([BASE_M, arrays["uav_position_m"][:, :2]]), np.append(True, arrays["uav_in_the_air"])
        gaps_m = np.linalg.norm(node_m[:, None] - node_m, axis=-1)
        least, most = (
            connected_components((gaps_m <= range_m + slack) & up & up[:, None])[1] for slack in (-0.01, 0.01)
        )
        assert ((least[1:] == least[0]) <= arrays["uav_connected"]).all()
        assert (arrays["uav_connected"] <= (most[1:] == most[0])).all()
        online = arrays["user_offline_s"] == 0
        assert (online == (arrays["user_uav"] >= 0)).all() and arrays["uav_connected"][arrays["user_uav"][online]].all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"energy": {"start_charge": [0.1, 1]}}, "start_charge: a UAV may start with 30 kJ, but needs 35.5"),
        ({"uavs": {"start_m": None}, "energy": {"battery_kj": 150}}, "start_charge: a UAV may start with 60 kJ"),
        ({"uavs": {"min_separation_m": 5}}, "uavs.min_separation_m: must be 0"),
        ({"uavs": {"max_speed_mps": 0}}, "uavs.max_speed_mps"),
        ({"area_m": [2000, 2000]}, r"base.position_m: \[200, 3000\] is outside area_m"),
        ({"area_m": [1500, 6000]}, "users.layout.border_m: is 800"),
        ({"base": {"antenna_m": 30}}, "base.antenna_m: has no effect"),
        ({"radio": {"margin_db": 3}, "channel": {"shadowing_db": 2}}, "give one of the two"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        batch("relay_v0", **given)
