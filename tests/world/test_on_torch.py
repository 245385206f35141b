import copy
import pickle

import numpy as np
import pytest
import torch

import uav_marl
from tests.helpers import batch, random_actions
from tests.scenarios.recordings import CASES
from uav_marl.envs.pettingzoo_views import ParallelView
from uav_marl.physics import flight
from uav_marl.physics.arrays import namespace
from uav_marl.scenarios.coverage import Channel, CoverageSimulator
from uav_marl.scenarios.offloading import Blockage, FlightEnergy
from uav_marl.scenarios.relay import model as relay_model
from uav_marl.world.fields import Field
from uav_marl.world.layouts import Layout
from uav_marl.world.mobility import Mobility
from uav_marl.world.state import mapped


class Road(Layout):
    def place(self, users, area_m, random):
        return np.full((random.worlds, users, 2), 50, np.float32)


class Eastwards(Mobility):
    def move(self, users, area_m, slot_s, random):
        return users.position_m + np.float32([1e-3, 0])


class PowerLaw(Channel):
    def loss_db(self, horizontal_m, height_m):
        return 40 + 25 * np.log10(np.hypot(horizontal_m, height_m))


class Tethered(FlightEnergy):
    def energy_j(self, speed_mps, fly_s, hover_s):
        return np.zeros_like(speed_mps)


class Forest(Blockage):
    def blocked(self, user_m, uniform):
        return user_m[..., 0] > 100


class BestRate(CoverageSimulator):
    def measure(self):
        return {**super().measure(), "best_rate_mbps": self.last_slot["user_rate_mbps"].max(1)}


class WithClock(CoverageSimulator):
    def observation_layout(self):
        return {**super().observation_layout(), "slots_left": Field(size=1, high=self.config.slots)}

    def observe(self):
        return {**super().observe(), "slots_left": self.config.slots - self.slot}


class Branching(CoverageSimulator):
    def reward(self, metrics):
        return metrics["rate"] if metrics["served"].sum() > 0 else metrics["served"]


class Broken(CoverageSimulator):
    def reward(self, metrics):
        return metrics["misspelt"]


@pytest.fixture
def graphs(monkeypatch):
    """The graphs that steps are traced into. They then run as they are, which spares the wait for a compiler."""
    found, compile_ = [], torch.compile

    def backend(graph, inputs):
        found.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", lambda step, options, **how: compile_(step, backend=backend, **how))
    return found


@pytest.mark.parametrize(
    ("scenario", "settings", "name"),
    [
        ("coverage_v0", {"users": {"layout": Road()}}, "Road"),
        ("coverage_v0", {"users": {"mobility": Eastwards()}}, "Eastwards"),
        ("coverage_v0", {"channel": PowerLaw()}, "PowerLaw"),
        ("offloading_v0", {"blockage": Forest(), "energy": {"flight": Tethered()}}, "Tethered"),
        (BestRate, {}, "BestRate"),
    ],
)
def test_what_is_written_in_numpy_runs_there_and_is_refused_on_torch(scenario, settings, name):
    assert np.isfinite(batch(scenario, 2, **settings).try_out().rewards).all()
    with pytest.raises(ValueError, match=rf"^device: \S*:{name} runs on NumPy, but not on torch"):
        batch(scenario, 2, device="cpu", **settings)


def test_a_fault_that_numpy_has_too_is_not_blamed_on_torch():
    with pytest.raises(KeyError, match="misspelt"):
        Broken(device="cpu")


def test_trying_a_plug_in_leaves_no_episode_behind():
    env = batch("offloading_v0", device="cpu", blockage=Forest())
    with pytest.raises(RuntimeError, match="no episode has begun"):
        env.step(torch.zeros(1, 3, 32))
    assert not env.reset().equal(batch("offloading_v0", device="cpu", blockage=Forest()).reset())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compile": True}, "compile: needs a device"),
        ({"device": "cpu", "compile": "yes"}, "compile: must be True or False"),
        ({"device": "gpu"}, "device: torch cannot use 'gpu'"),
        ({"device": "cuda:99"}, "device: torch cannot use 'cuda:99'"),
        ({"device": "cpu", "compile": True}, r"compile: needs a C\+\+ compiler, and no-such-compiler is not installed"),
    ],
)
def test_bad_options(monkeypatch, options, message):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(ValueError, match=message):
        batch("coverage_v0", **options)


def test_only_the_batch_takes_a_device():
    with pytest.raises(ValueError, match="device: is no setting of a scenario"):
        ParallelView("coverage_v0", device="cpu")


def test_actions_are_checked_and_left_alone():
    env, plain = batch("offloading_v0", 2, device="cpu"), batch("offloading_v0", 2)
    env.reset(torch.tensor([4, 5]))
    plain.reset([4, 5])
    actions = torch.full((2, 3, 32), 3e38, requires_grad=True)  # finite, though their sum is not
    broken = actions.detach().clone()
    broken[1, 2, 7] = torch.nan
    with pytest.raises(ValueError, match="uav_2 in world 1 has NaN or infinity at entry 7"):
        env.step(broken)
    with pytest.raises(ValueError, match=r"shape \(2, 3, 32\), not float32 of shape \(3, 32\)"):
        env.step(actions[0])
    for given in actions, torch.full((2, 3, 32), 2.0, dtype=torch.bfloat16), torch.ones(2, 3, 32, dtype=torch.int64):
        rewards = env.step(given).rewards
        np.testing.assert_allclose(rewards, plain.step(np.ones((2, 3, 32))).rewards, rtol=1e-5)
    assert (actions == 3e38).all() and not rewards.requires_grad


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        *(("coverage_v0", CASES["coverage_v0"][case]) for case in ("one-band", "tracks")),
        ("offloading_v0", CASES["offloading_v0"]["crowded"]),
        ("relay_v0", {"interface": {"actions": "discrete", "reward": "own", "sensing_m": 900}}),
    ],
)
def test_a_compiled_step_is_one_graph_that_stays_on_its_device(graphs, monkeypatch, scenario, settings):
    """The meta device has no values, so none can be read, and it stands for any device but the default one."""
    env = batch(scenario, 2, device="cpu", compile=True, **settings)
    env.reset(0)
    env.state, env._torch.device = mapped(env.state, lambda values: values.to("meta")), torch.device("meta")
    for stream in vars(env.state).values():
        if hasattr(stream, "drawn"):
            stream.drawn = stream.drawn.to("meta")
    spread = flight.spread  # outside a graph, its loop looks at values

    def once_unless_compiling(grow, *arrays, rare=True):
        return spread(grow, *arrays) if torch.compiler.is_compiling() else grow(*arrays)

    for module in flight, relay_model:
        monkeypatch.setattr(module, "spread", once_unless_compiling)
    actions = torch.from_numpy(random_actions(env, np.random.default_rng(0))).to("meta")
    try:
        env._torch._compiled_slot(env, actions)
    except ValueError as error:
        assert "meta tensors" in str(error)  # running the graph's own loop needs values too
    (graph,) = graphs
    nodes = [node for part in graph.modules() for node in part.graph.nodes]
    values = [node.meta["example_value"] for node in nodes if "example_value" in node.meta]
    assert len(values) > 100 and not any(isinstance(value, torch.SymInt | torch.SymFloat) for value in values)
    assert {value.device.type for value in values if isinstance(value, torch.Tensor)} == {"meta"}


def test_slots_episodes_and_copies_share_one_graph(graphs):
    env, plain, rng = WithClock(2, device="cpu", compile=True, slots=3), WithClock(2, slots=3), np.random.default_rng(0)
    for seed in 0, None:
        np.testing.assert_allclose(env.reset(seed), plain.reset(seed), atol=1e-6)
        for slot in range(3):
            env, actions = copy.deepcopy(env).branch([0, 1]), random_actions(env, rng)
            step = env.step(torch.from_numpy(actions))
            np.testing.assert_allclose(step.observations, plain.step(actions).observations, atol=1e-6)
            assert (env.slot, step.truncated) == (slot + 1, slot == 2)
    assert len(graphs) == 1
    twin = pickle.loads(pickle.dumps(env))
    assert twin.try_out().rewards.equal(env.try_out().rewards) and len(graphs) == 2


def test_a_step_that_cannot_be_compiled_says_so_and_is_not_played(graphs):
    env = Branching(device="cpu", compile=True)
    with pytest.raises(ValueError, match="compile: the step runs on torch, but cannot be compiled"):
        env.try_out()
    assert env.slot == 0


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ("coverage_v0", {}),
        ("coverage_v0", {"uavs": {"count": 3}, "users": {"count": 100}, "radio": {"spectrum": "shared"}}),
        ("offloading_v0", {}),
        ("offloading_v0", {"uavs": {"count": 1, "altitude_m": [20, 40]}}),
        ("relay_v0", {"uavs": {"count": 4, "start_m": None}}),
    ],
)
def test_set_networks_have_the_same_features_and_actions_on_torch(scenario, settings):
    env = batch(scenario, 4, device="cpu", **settings)
    policy, observations = uav_marl.load_policy("mappo-set", env.config), env.reset(0)
    inputs = policy.network.encode(observations)
    with torch.no_grad():
        actions = policy.network.decode(inputs, policy.network.best(inputs)).clip(-1, 1)
    assert isinstance(inputs, torch.Tensor) and isinstance(actions, torch.Tensor)
    np.testing.assert_allclose(inputs, policy.network.encode(observations.numpy()), rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(actions, policy.act(observations), atol=1e-3)


class WritesBeforeFlying(CoverageSimulator):
    def play(self, command):
        self.state.asked = command["motion"]
        super().play(command)


@pytest.mark.parametrize("scenario", [WritesBeforeFlying, "relay_v0"])
def test_a_compiled_step_keeps_what_is_written_on_both_sides_of_a_loop(graphs, scenario):
    compiled, plain = (
        batch(scenario, 3, uavs={"count": 3}, **more) for more in ({"device": "cpu", "compile": True}, {})
    )
    rng = np.random.default_rng(0)
    for env in compiled, plain:
        env.reset(0)
    for _ in range(12):
        actions = random_actions(plain, rng) + 0.7
        np.testing.assert_allclose(compiled.step(actions).observations, plain.step(actions).observations, atol=1e-5)


@pytest.mark.parametrize("axis", [1, -2])
def test_taking_along_an_axis_broadcasts_and_counts_from_the_end_as_in_numpy(axis):
    values, indices = torch.arange(6).reshape(1, 3, 2), torch.tensor([[[-1], [0]], [[1], [-3]]])
    taken = namespace(values).take_along_axis(values, indices, axis=axis)
    np.testing.assert_array_equal(taken, np.take_along_axis(values.numpy(), indices.numpy(), axis), strict=True)
