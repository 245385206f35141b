"""What the papers leave open, and the flat networks add: gains on named fields, and velocities."""

import numpy as np
import pytest
import torch

import uav_marl
from tests.helpers import batch
from tests.training.toys import Echo
from uav_marl.config.errors import InputError
from uav_marl.networks.deterministic import Actors, ActorSettings, Critics
from uav_marl.physics.flight import commanded_velocity_mps
from uav_marl.policies.trained import save_policy
from uav_marl.training.rules.settings import MADRLZXSettings
from uav_marl.world.task import Task


def default_actors(simulator):
    task = Task.of(simulator)
    return Actors(task, ActorSettings.parse(MADRLZXSettings.parse({}).default_model_config(task)))


@pytest.mark.parametrize("name", ["SPOR", "MADRLZX"])
def test_only_the_uavs_positions_are_scaled_after_centring(build, name):
    algorithm = build(name)
    inputs = algorithm.get_module().network.encode(np.full(algorithm.task.observation_size, 0.75, np.float32))
    parts = {field: set(values) for field, values in algorithm.task.observation_fields.split(inputs).items()}
    assert parts == dict.fromkeys(parts, frozenset([0.5])) | {"uav": {5}, "teammates": {5}}


def test_nozx_gets_its_inputs_raw_and_the_rest_of_the_recipe():
    simulator = batch("offloading_v0", interface={"normalize": False})
    nozx, zx, observations = default_actors(simulator), default_actors(batch("offloading_v0")), simulator.reset(0)
    np.testing.assert_array_equal(nozx.encode(observations), observations)
    assert {key for key, value in nozx.settings if value != getattr(zx.settings, key)} == {
        "centre_inputs",
        "position_gain",
    }


@pytest.mark.parametrize("control", ["heading_speed", "velocity"])
@pytest.mark.parametrize("wanted", [[-0.3, 0.4], [0.2, -0.1, 0.5]])
def test_an_actors_motion_is_a_velocity_under_either_control(control, wanted):
    simulator = batch("offloading_v0", interface={"control": control}, uavs={"altitude_m": [20, 20 * len(wanted) - 20]})
    choice = simulator.action_fields.join((1, 3), {"offload": 0.25, "motion": np.float32(wanted)})
    actions = simulator.action_fields.split(default_actors(simulator).decode(None, choice))
    assert commanded_velocity_mps(actions["motion"], control, 1)[0, 0, : len(wanted)] == pytest.approx(wanted, abs=1e-6)
    assert (actions["offload"] == 0.25).all()
    assert simulator.action_fields.split(choice)["motion"][0, 0] == pytest.approx(wanted)  # the replay keeps this


def test_a_saved_actor_keeps_its_fields_where_the_scenario_shows_more(tmp_path):
    blind, seeing = (batch("offloading_v0", interface={"teammates": shown}) for shown in (False, True))
    save_policy(actors := default_actors(blind), tmp_path, {})
    played = uav_marl.load_policy(tmp_path, seeing.config).act(seeing.reset(0))
    np.testing.assert_allclose(played, actors.act(blind.reset(0)), atol=1e-6)


def test_with_its_gains_a_critic_still_judges_an_actor_on_the_action_swapped_in():
    actors = default_actors(batch("offloading_v0", users={"count": 2}))
    critics, inputs = Critics(actors, 1), torch.randn(4, 3, actors.task.observation_size)
    played, own = torch.randn(4, 3, 4), torch.randn(3, 4, 4)
    assert critics.action_gains.tolist() == [1, 1, 10, 10] * 3
    swapped = played.clone()
    swapped[:, 1] = own[1]
    values = critics.with_own_actions(critics.first_layer(inputs, played), played, own)
    torch.testing.assert_close(values[:, 1], critics(inputs, swapped)[:, 1])


def test_normalized_layers_do_not_care_for_the_size_of_their_input():
    layers = default_actors(batch("offloading_v0")).layers
    values = torch.randn(3, 5, 64)
    torch.testing.assert_close(layers.activated(50 * values + 7), layers.activated(values), atol=1e-3, rtol=0)


def test_motion_gets_its_share_of_the_noise(build):
    module = build("MADRLZX", exploration_std=0.2).get_module()
    inputs = torch.zeros(4000, 2, module.network.task.observation_size)
    noise = module.explore({"inputs": inputs}, torch.Generator().manual_seed(0))["choice"].std(0)[0]
    assert noise.tolist() == pytest.approx([0.2] * 4 + [0.1] * 2, rel=0.05)


@pytest.mark.parametrize(
    ("name", "model"),
    [("MAPPO", {"position_gain": 10}), ("MADDPG", {"velocity_output": True}), ("DDPG", {"motion_gain": 2})],
)
def test_another_environment_has_no_fields_to_weigh(build, name, model):
    with pytest.raises(InputError, match=f"{next(iter(model))}: has no effect"):
        build(name, Echo, model_config=model)
