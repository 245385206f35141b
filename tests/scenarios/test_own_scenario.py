"""A user's scenario that is as unlike the built-in ones as can be: no flight, no users in sight, no picture."""

import gymnasium.utils.env_checker
import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test

import uav_marl
from uav_marl.envs.gymnasium_views import SingleView, VectorView
from uav_marl.envs.pettingzoo_views import AECView, ParallelView
from uav_marl.training import MADDPGConfig, MAPPOConfig
from uav_marl.world.fields import Field
from uav_marl.world.settings import WorldSettings
from uav_marl.world.simulator import Simulator


class TuningSettings(WorldSettings):
    defaults = {  # noqa: RUF012
        "area_m": (100, 100),
        "slots": 10,
        "users": {"count": 1, "layout": {"kind": "uniform"}, "mobility": {"kind": "static"}},
        "uavs": {"count": 2, "altitude_m": 30, "max_speed_mps": 0},
    }
    price: float = 1


class Tuning(Simulator):
    """Each UAV is to turn its dial to what it sees."""

    name, Settings, slot_s = "tuning_v0", TuningSettings, 1

    def observation_layout(self):
        return {"wanted": Field(1)}

    def action_layout(self):
        return {"dial": 1}

    def begin(self, random):
        self.state.random = random.child("wanted")
        self.advance()

    def advance(self):
        self.state.wanted = self.state.random.uniform(len(self.agents), 1)

    def observe(self):
        return {"wanted": self.state.wanted}

    def play(self, command):
        self.state.error = abs(command["dial"] - self.state.wanted).sum((1, 2))

    def measure(self):
        return {"error": self.state.error}

    def reward(self, metrics):
        return -self.config.price * metrics["error"]


@pytest.mark.filterwarnings("ignore")
def test_it_has_every_view():
    parallel_api_test(ParallelView(Tuning))
    api_test(AECView(Tuning))
    gymnasium.utils.env_checker.check_env(SingleView(Tuning))
    env = VectorView(Tuning, 3, price=2)
    assert env.step(env.reset(seed=0)[0] - 0.25)[1] == pytest.approx([-1] * 3)


def test_what_it_leaves_out_is_not_offered(local_ray):
    assert ParallelView(Tuning).metadata["render_modes"] == []
    with pytest.raises(ValueError, match="tuning_v0 has no picture"):
        ParallelView(Tuning, "rgb_array")
    with pytest.raises(ValueError, match=r"no policy of tuning_v0.*Allowed: random\."):
        uav_marl.evaluate(Tuning, "planner")
    with pytest.raises(ValueError, match="tuning_v0 has no set network"):
        MAPPOConfig().environment(Tuning).training(network="set").build_algo()


@pytest.mark.parametrize(
    ("config", "settings"), [(MAPPOConfig, {"lr": 3e-3}), (MADDPGConfig, {"training_intensity": 32, "gamma": 0.1})]
)
def test_it_is_learnt_saved_and_compared(local_ray, tmp_path, config, settings):
    settings = {"seed": 0, "env": Tuning, "model_config": {"fcnet_hiddens": [16]}, **settings}
    algorithm = config().update_from_dict(settings).build_algo()
    while algorithm.train()["num_env_steps_sampled_lifetime"] < 8000:
        pass
    folder = algorithm.save_to_path(tmp_path)
    algorithm.stop()
    errors = uav_marl.evaluate(Tuning, {"learnt": folder, "random": "random"}, 20).groupby("policy")["error"].mean()
    assert errors["learnt"] < 0.25 * errors["random"]
    users, uavs = uav_marl.record(Tuning, folder)
    assert (len(users), len(uavs)) == (10, 20) and np.ptp(uavs["h_m"]) == 0
