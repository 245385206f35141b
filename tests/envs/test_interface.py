"""`interface.actions`, `.reward` and `.sensing_m`, in every scenario."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete, MultiDiscrete
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as checks

import uav_marl
from tests.helpers import batch, constant_actions, random_actions, standing
from uav_marl.config.errors import InputError
from uav_marl.envs.gymnasium_views import SingleView, VectorView
from uav_marl.envs.pettingzoo_views import AECView, ParallelView
from uav_marl.scenarios.coverage import CoverageSimulator

SMALL = {"slots": 12, "users": {"count": 9}, "uavs": {"count": 3}}
SENSING_M = {"coverage_v0": 900, "offloading_v0": 90, "relay_v0": 2500}
RULES = {"coverage_v0": {"association": 1, "bandwidth": 0}, "offloading_v0": {"offload": 0.7}, "relay_v0": {"land": 1}}
SETTINGS = [{"actions": "motion"}, {"actions": "discrete"}, {"reward": "own"}, {"sensing_m": 100}]


def pair(scenario, worlds=4, **interface):
    batches = batch(scenario, worlds, **SMALL), batch(scenario, worlds, interface=interface, **SMALL)
    return *batches, *(one.reset(0) for one in batches)


@pytest.mark.parametrize("interface", SETTINGS, ids=str)
def test_the_libraries_checks_pass(scenario, interface):
    settings = {**SMALL, "interface": interface}
    checks.parallel_api_test(ParallelView(scenario, **settings), 15)
    checks.api_test(AECView(scenario, **settings), 15)
    checks.parallel_seed_test(lambda: ParallelView(scenario, **settings), 15)
    checks.state_test(AECView(scenario, **settings), ParallelView(scenario, **settings))
    name = f"uav_marl/{scenario.replace('_', '-').capitalize()}"
    if "reward" in interface:
        for make in gymnasium.make, gymnasium.make_vec:
            with pytest.raises(InputError, match="one controller with one reward"):
                make(name, **settings)
    else:
        check_env(gymnasium.make(name, **settings).unwrapped)
        vector = VectorView(scenario, 2, **settings)
        vector.reset(seed=0)
        assert vector.step(vector.action_space.sample())[0] in vector.observation_space


def test_torch_plays_the_same_under_all_three(scenario):
    settings = {**SMALL, "interface": {"actions": "discrete", "reward": "own", "sensing_m": SENSING_M[scenario]}}
    plain, on_torch = batch(scenario, 3, **settings), batch(scenario, 3, device="cpu", **settings)
    np.testing.assert_allclose(on_torch.reset(1), plain.reset(1), atol=1e-5)
    rng = np.random.default_rng(0)
    for _ in range(12):
        actions = random_actions(plain, rng)
        for own, theirs in zip(on_torch.step(torch.from_numpy(actions))[:2], plain.step(actions), strict=False):
            np.testing.assert_allclose(own, theirs, atol=1e-4, rtol=1e-4)
    on_torch.reset(0)
    with pytest.raises(InputError, match="uav_0 in world 0 must be from 0 to"):
        on_torch.step(torch.full((3, 3), 99))


def test_motion_alone_is_completed_by_the_stated_rule(scenario):
    full, moving, *_ = pair(scenario, actions="motion")
    rng = np.random.default_rng(0)
    for _ in range(12):
        motion = random_actions(moving, rng)
        expected = full.step(constant_actions(full, motion=motion, **RULES[scenario]))
        np.testing.assert_array_equal(moving.step(motion).observations, expected.observations)


def test_discrete_moves_are_at_top_speed_in_the_named_direction(scenario):
    area_m, root = batch(scenario).config.area_m, 0.5**0.5
    uavs = {"start_m": [[area_m[0] / 2, area_m[1] / 2, 500]], "altitude_m": [20, 1000]}
    env = batch(scenario, 11, uavs=uavs, interface={"actions": "discrete"})
    assert env.action_choices[:4] + env.action_choices[9:11] == ("stay", "east", "north-east", "north", "up", "down")
    env.reset(0)
    from_m = env.state.uav_m
    env.step(np.arange(11)[:, None])
    moves = (env.state.uav_m - from_m)[:, 0] / (env.config.uavs.max_speed_mps * env.flight_s)
    expected = [[0, 0, 0], [1, 0, 0], [root, root, 0], [0, 1, 0], [-root, -root, 0], [0, 0, 1], [0, 0, -1]]
    np.testing.assert_allclose(moves[[0, 1, 2, 3, 6, 9, 10]], expected, atol=1e-5)


def test_discrete_spaces():
    interface = {"actions": "discrete"}
    assert SingleView("coverage_v0", interface=interface).action_space == Discrete(11)
    assert SingleView("offloading_v0", interface=interface).action_space == MultiDiscrete([9] * 3)
    assert ParallelView("relay_v0", interface=interface).action_space("uav_5") == Discrete(10)


@pytest.mark.parametrize(("action", "message"), [(-1, "from 0 to"), (11, "not 11"), (0.5, "integers"), ([1], "shape")])
def test_a_bad_discrete_action_names_its_agent_and_changes_nothing(scenario, action, message):
    env = ParallelView(scenario, interface={"actions": "discrete"}, **SMALL)
    env.reset(seed=0)
    with pytest.raises(InputError, match=f"of uav_1 must be .*{message}"):
        env.step({"uav_0": 0, "uav_1": action, "uav_2": 0})
    assert env.simulator.slot == 0


def test_a_control_beside_discrete_actions_is_refused():
    with pytest.raises(InputError, match=r"interface\.control: has no effect"):
        batch("coverage_v0", interface={"actions": "discrete", "control": "heading_speed"})


def test_own_rewards_differ_and_add_up_to_the_teams(scenario):
    team, own, *_ = pair(scenario, 16, reward="own")
    rng, spread = np.random.default_rng(0), 0
    for _ in range(12):
        actions = random_actions(team, rng)
        rewards = own.step(actions).rewards
        np.testing.assert_allclose(rewards.sum(1), team.step(actions).rewards, rtol=1e-5, atol=1e-5)
        spread += rewards.std(1).mean()
    assert rewards.shape == (16, 3) and spread > 0.01
    scores = (uav_marl.evaluate(scenario, "planner", 2, 0, one.config.given())["reward"] for one in (team, own))
    np.testing.assert_allclose(*scores, rtol=1e-5)


@pytest.mark.parametrize(
    ("scenario", "far_m", "idle"), [("coverage_v0", 2000, 0), ("offloading_v0", 200, 5), ("relay_v0", 6000, 0)]
)
def test_a_uav_far_from_all_users_gets_only_its_share_of_what_is_common(scenario, far_m, idle):
    """In offloading that is half of a fairness of 0.5, times 20."""
    near = [200, 3000] if scenario == "relay_v0" else [10, 10]
    uavs = {"start_m": [near, [far_m, far_m]]}
    env = batch(scenario, users=standing(*[near] * 8), uavs=uavs, interface={"reward": "own", "control": "velocity"})
    env.reset(0)
    rewards = env.step(constant_actions(env)).rewards[0]
    assert rewards[1] == pytest.approx(idle, abs=1e-4) and abs(rewards[0] - idle) > 0.5


class Doubled(CoverageSimulator):
    def reward(self, metrics):
        return 2 * super().reward(metrics)


class ByHeight(CoverageSimulator):
    def reward(self, metrics):
        return self.state.uav_m[..., 2]


def test_a_variants_reward_is_split_equally_unless_it_gives_each_uavs():
    def first(variant, kind):
        return variant(uavs={"start_m": [[9, 9, 60], [900, 900, 70]]}, interface={"reward": kind}).try_out().rewards[0]

    np.testing.assert_allclose(first(Doubled, "own"), [first(CoverageSimulator, "team")] * 2, rtol=1e-6)
    assert (first(ByHeight, "own").tolist(), first(ByHeight, "team")) == ([60, 70], 130)


def test_a_sensing_range_hides_all_about_those_beyond_it_and_nothing_else(scenario):
    full, limited, *_ = pair(scenario, 8, sensing_m=SENSING_M[scenario])
    rng = np.random.default_rng(0)
    for _ in range(8):
        actions = random_actions(full, rng)
        whole, step = full.step(actions), limited.step(actions)
    np.testing.assert_array_equal(step.rewards, whole.rewards)
    np.testing.assert_array_equal(limited.full_state(), whole.observations.reshape(8, -1))
    uav_m = full.state.uav_m[..., :2]
    near = {
        "user": np.linalg.norm(uav_m[:, :, None] - full.state.users.position_m[:, None], axis=-1)
        <= SENSING_M[scenario],
        "teammate": np.linalg.norm(uav_m[:, :, None] - uav_m[:, full.fleet.others], axis=-1) <= SENSING_M[scenario],
    }
    seen = limited.observation_fields.split(step.observations)
    assert 0 < near["user"].mean() < 1 and near["teammate"].any()
    for who, mask in near.items():
        np.testing.assert_array_equal(seen[f"{who}_seen"], mask)
    own = {"uav", "battery", "load", "status", "base", "index", "clock"}
    for name, values in full.observation_fields.split(whole.observations).items():
        mask = True if name in own else near["teammate" if name.startswith("teammate") else "user"]
        shown = mask if name in own else mask.repeat(values.shape[-1] // mask.shape[-1], -1)
        np.testing.assert_array_equal(seen[name], values * shown, name)


def test_state_is_unlimited_and_the_controllers_observation_is_not(scenario):
    limit = {"interface": {"sensing_m": 10}, **SMALL}
    plain, limited, single = (
        ParallelView(scenario, **SMALL),
        ParallelView(scenario, **limit),
        SingleView(scenario, **limit),
    )
    plain.reset(seed=0)
    seen = limited.reset(seed=0)[0]
    np.testing.assert_array_equal(limited.state(), plain.state())
    np.testing.assert_array_equal(single.reset(seed=0)[0], np.concatenate(list(seen.values())))


@pytest.mark.parametrize(
    ("scenario", "name"),
    [("coverage_v0", name) for name in ("planner", "spor", "spor-set")]
    + [("offloading_v0", "hotspots"), ("offloading_v0", "madrl-zx"), ("relay_v0", "planner")],
)
def test_a_policy_that_needs_to_see_everything_says_so(scenario, name):
    with pytest.raises(InputError, match=r"needs to see every user and teammate, so interface\.sensing_m must be null"):
        uav_marl.load_policy(name, batch(scenario, interface={"sensing_m": 100}).config)


@pytest.mark.parametrize("actions", ["motion", "discrete"])
@pytest.mark.parametrize(
    ("scenario", "name"), [("coverage_v0", "spor-set"), ("offloading_v0", "planner"), ("relay_v0", "planner")]
)
def test_built_in_policies_act_in_the_form_of_their_settings(scenario, name, actions):
    episodes = uav_marl.evaluate(scenario, [name, "random"], 3, 0, {"slots": 30, "interface": {"actions": actions}})
    rewards = episodes.groupby("policy")["reward"].mean()
    assert rewards[name] > rewards["random"] + 0.1 * abs(rewards["random"])
