"""What an earlier release stored must open, whole, in every later one. Never make these files anew."""

from pathlib import Path

import pytest

import uav_marl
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
