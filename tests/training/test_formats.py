"""What an earlier release stored must open, whole, in every later one. Never make these files anew."""

import importlib
from pathlib import Path

import pytest
from ray.rllib.algorithms.algorithm import Algorithm

import uav_marl
from uav_marl.config.errors import InputError
from uav_marl.training import MADRLZX, SPOR

FORMATS = Path(__file__).with_name("formats")
SETTINGS = {"slots": 4, "users": {"count": 2}, "uavs": {"count": 2}}


@pytest.mark.parametrize(
    ("folder", "cls", "reward", "next_loss"),
    [("1/spor", SPOR, -6.41772, -0.0376453), ("1/madrl-zx", MADRLZX, -6.34977, 0.553504)],
)
def test_a_stored_checkpoint_acts_and_trains_on_as_it_did(local_ray, folder, cls, reward, next_loss):
    episodes = uav_marl.evaluate("offloading_v0", FORMATS / folder, 2, 0, SETTINGS)
    assert episodes["reward"].mean() == pytest.approx(reward, rel=1e-4)
    algorithm = cls.from_checkpoint(FORMATS / folder)
    result = algorithm.train()
    algorithm.stop()
    assert result["num_env_steps_sampled_lifetime"] == 16
    assert result["learners"]["default_policy"]["total_loss"] == pytest.approx(next_loss, rel=1e-3)


def test_a_stored_policy_brings_its_own_network_to_a_new_run(build):
    folder = FORMATS / "1/madrl-zx"
    started = build("MADRLZX", env_config=SETTINGS, initial_policy=str(folder), model_config={})
    episodes = uav_marl.evaluate("offloading_v0", started.get_module().network, 2, 0, SETTINGS)
    assert episodes["reward"].mean() == pytest.approx(-6.34977, rel=1e-4)


def test_weights_are_not_read_in_another_way_than_they_were_trained(build):
    folder, model = FORMATS / "1/madrl-zx", {"fcnet_hiddens": [4]}
    with pytest.raises(InputError, match=r'{"layer_norm": false, "position_gain": 1, "velocity_output": false, "m'):
        build("MADRLZX", env_config=SETTINGS, model_config=model).restore_from_path(folder)
    with pytest.raises(InputError, match=r'give model_config {"position_gain": 1}'):
        build("MADRLZX", env_config=SETTINGS, model_config={"position_gain": 5}, initial_policy=str(folder))


@pytest.mark.parametrize(("run", "name"), [("tiny-2", "SPOR"), ("zx", "MADRLZX"), ("rllibs-own", "PPO")])
def test_rllibs_generic_loader_opens_a_stored_checkpoint(local_ray, run, name):
    importlib.import_module("uav_marl.training.environments")
    (checkpoint,) = (FORMATS / "1/folders/stored" / run).glob("*/checkpoint_*")
    algorithm = Algorithm.from_checkpoint(str(checkpoint))
    algorithm.stop()
    assert (type(algorithm).__name__, algorithm.iteration) == (name, 1)
