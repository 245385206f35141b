import numpy as np
import pytest
import torch

import uav_marl
from tests.helpers import batch, standing
from uav_marl.config.errors import InputError
from uav_marl.evaluation.episodes import play
from uav_marl.networks.distributions import InTurn, Noise
from uav_marl.scenarios.relay.places import Places
from uav_marl.scenarios.relay.villages import Groups

NAMES = ["random", "centroid", "greedy", "static", "planner", "mappo-set"]
STEADY = {"uavs": {"count": 2, "mean_life_s": None}, "energy": {"start_charge": [0.6, 0.61]}}


def test_looking_further_ahead_pays():
    rewards = uav_marl.evaluate("relay_v0", NAMES, 16, seed=5000).groupby("policy")["reward"].mean()
    assert rewards["random"] + 0.15 < rewards[["centroid", "greedy"]].min()
    assert rewards["centroid"] + 0.1 < rewards["static"] < rewards["planner"] - 0.15 and rewards["planner"] > 0.86
    assert rewards["mappo-set"] > rewards["planner"] - 0.03


def test_the_set_policy_flies_a_larger_fleet_than_it_was_trained_with():
    settings = {"uavs": {"count": 9}, "users": {"count": 95, "layout": {"kind": "villages", "count": 6}}}
    rewards = uav_marl.evaluate("relay_v0", ["greedy", "mappo-set"], 8, 5000, settings).groupby("policy")["reward"]
    assert rewards.mean()["mappo-set"] > max(0.85, rewards.mean()["greedy"] + 0.2)


def test_uavs_that_see_alike_choose_different_places():
    env = batch("relay_v0", 4, energy={"start_charge": 1})
    network = uav_marl.load_policy("mappo-set", env.config).network
    with torch.no_grad():
        places = network.best(torch.from_numpy(network.encode(env.reset(0)))).argmax(-1)
    assert all(len(set(world.tolist())) >= 3 for world in places)


def test_choices_made_in_turn_are_drawn_as_often_as_their_probability_says():
    """The second agent shuns the option that the first took."""
    first = torch.tensor([0.0, 1.0])
    turns = InTurn(lambda _, told: first - 3 * told[..., 0], torch.ones(20_000, 2, 2, 1))
    choice = turns.sample(Noise(torch.Generator().manual_seed(0)))
    pair, chance = choice.argmax(-1) @ torch.tensor([2, 1]), turns.log_prob(choice).sum((1, 2)).exp()
    by_hand = [0.2689 * 0.0180, 0.2689 * 0.9820, 0.7311 * 0.8808, 0.7311 * 0.1192]
    np.testing.assert_allclose([chance[pair == one][0] for one in range(4)], by_hand, atol=1e-4)
    np.testing.assert_allclose(pair.bincount() / len(pair), by_hand, atol=0.01)
    assert turns.mode()[0].argmax(-1).tolist() == [1, 0]


def test_every_station_links_to_its_parent_and_the_first_serve_most():
    env = batch("relay_v0", 64)
    env.reset(0)
    places = Places.of(env.model, env.state.users.position_m)
    parent_m = np.take_along_axis(places.position_m, places.parent[:, 1:, None].astype(int), 1)
    assert np.linalg.norm(places.position_m[:, 1:] - parent_m, axis=-1).max() <= 2000
    assert (places.parent < np.arange(7)).all() and places.gain[:, :5].sum(1).mean() > 0.95
    np.testing.assert_allclose((places.carried * (places.parent == 0)).sum(1), places.gain.sum(1), atol=1e-5)


def test_the_set_policy_is_refused_where_a_uav_could_not_know_what_it_reads():
    with pytest.raises(InputError, match="teammates"):
        uav_marl.load_policy("mappo-set", batch("relay_v0", interface={"teammates": False}).config)


def test_the_planner_sends_a_relief_ahead_of_time():
    """A village needs one of two UAVs, whose batteries would all run out at once."""
    settings = {**STEADY, "users": standing([3000, 3000])}
    offline = {
        name: (uav_marl.record("relay_v0", name, env_config=settings)[0].query("slot >= 7")["uav"] < 0).sum()
        for name in ("static", "planner")
    }
    assert offline["planner"] <= 2 and offline["static"] > 15


def test_the_planner_takes_turns_when_waiting_costs():
    settings = {"uavs": {"count": 1, "mean_life_s": None}, "users": standing(*[[200, 5000]] * 3, [200, 1000])}
    indifferent, fair = (
        uav_marl.evaluate("relay_v0", "planner", 1, 0, {**settings, "reward": {"waiting": weight}})
        for weight in (0, 30)
    )
    assert fair["mean_offline_s"].item() < 0.7 * indifferent["mean_offline_s"].item()


@pytest.mark.parametrize("name", ["static", "planner"])
def test_an_episode_depends_neither_on_its_batch_nor_on_the_one_before(name):
    together, alone = batch("relay_v0", 3, slots=15), batch("relay_v0", slots=15)
    policy = uav_marl.load_policy(name, alone.config)
    rewards = [step.rewards[2] for step in play(together, policy, [7, 8, 9])]
    list(play(alone, policy, [1]))
    assert [step.rewards[0] for step in play(alone, policy, [9])] == rewards


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings",
    [
        {"users": {"count": 1}, "uavs": {"count": 1}},
        {
            "uavs": {"altitude_m": [30, 150], "start_m": None},
            "interface": {"control": "heading_speed", "normalize": False},
        },
        {"users": {"layout": {"kind": "uniform"}}, "energy": {"flight": {"kind": "kinetic", "mass_kg": 0}}},
        {"backhaul": {"range_m": 0}, "radio": {"extra_loss_db": 100}},
    ],
)
def test_all_work_at_odd_settings(settings):
    rewards = uav_marl.evaluate("relay_v0", NAMES, 3, 0, {"slots": 20, **settings}).groupby("policy")["reward"].mean()
    assert rewards.notna().all() and rewards["planner"] >= rewards.max() - 0.03


def test_villages_are_found_from_the_users_alone():
    centres_m, sizes = np.array([[1000, 1000], [4000, 1500], [3000, 5000]]), [100, 300, 200]
    user_m = centres_m.repeat(sizes, 0) + np.random.default_rng(0).normal(0, 150, (600, 2))
    found = Groups.among(user_m[None].astype(np.float32), 915, 4)
    np.testing.assert_allclose(found.centre_m[0, :3], centres_m[[1, 2, 0]], atol=40)
    np.testing.assert_allclose(found.share[0], [1 / 2, 1 / 3, 1 / 6, 0], atol=0.01)
