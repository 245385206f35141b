import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from scipy.optimize import linear_sum_assignment

import uav_marl
from tests.helpers import batch
from tests.policies.test_trained import NAMES
from uav_marl.config.errors import InputError
from uav_marl.evaluation.export import export_policy
from uav_marl.networks.flat import FlatNetwork
from uav_marl.networks.plain import PlainActor
from uav_marl.physics.assignment import on_tensors
from uav_marl.policies.trained import save_policy
from uav_marl.world.task import Task

SMALL = {"slots": 12, "users": {"count": 5}, "uavs": {"count": 2}}


def session_of(policy, config, folder):
    export_policy(policy, config, folder / "policy.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(folder / "policy.onnx", options)


def untrained(folder, cls, env, config, **settings):
    torch.manual_seed(0)
    network = cls(Task.of(env), cls.Settings(**settings))
    with torch.no_grad():
        for weight in network.parameters():
            weight.add_(0.1 * torch.randn_like(weight))
    save_policy(network, folder, {})
    return uav_marl.load_policy(folder, config, cls)


@pytest.mark.parametrize(("scenario", "name"), NAMES)
def test_a_shipped_policy_acts_alike_over_whole_episodes(scenario, name, tmp_path):
    settings = {"uavs": {"count": 3}} if (scenario, name) == ("coverage_v0", "mappo-set") else {}
    config = batch(scenario, **settings).config
    session = session_of(policy := uav_marl.load_policy(name, config), config, tmp_path)
    differences = []
    for worlds in 1, 4:
        env = batch(scenario, worlds, **settings)
        observations = env.reset(100)
        for _ in range(config.slots):
            (actions,) = session.run(["actions"], {"observations": observations})
            differences += list(np.abs(actions - policy.act(observations)).max((1, 2)))
            observations = env.step(actions).observations
    # A set network compares distances, and rounding may tip one that is next to a tie.
    assert np.quantile(differences, 0.995 if "set" in name else 1) < 1e-3


@pytest.mark.parametrize("actions", ["all", "discrete"])
def test_a_memory_goes_in_and_comes_out(actions, tmp_path):
    env = batch("relay_v0", 3, **SMALL, interface={"actions": actions, "sensing_m": 900})
    policy = untrained(tmp_path, FlatNetwork, env, env.config, fcnet_hiddens=[16], memory="gru", memory_size=8)
    session = session_of(policy, env.config, tmp_path)
    assert [one.shape for one in session.get_inputs()] == [["world", 2, env.observation_fields.size], ["world", 2, 8]]
    observations, memory = env.reset(5), np.zeros((3, 2, 8), np.float32)
    for _ in range(env.config.slots):
        exported, memory = session.run(["actions", "next_memory"], {"observations": observations, "memory": memory})
        np.testing.assert_allclose(exported, policy.act(observations), atol=1e-4, strict=True)
        observations = env.step(exported).observations
    np.testing.assert_allclose(memory, policy._acting._memory, atol=1e-4)


def test_the_file_has_the_form_of_its_settings_and_says_so(tmp_path):
    env = batch("offloading_v0", 2, **SMALL, interface={"control": "velocity"}, tasks={"gigacycles": [1, 7]})
    plain = {"hiddens": [8], "activations": ["Tanh", "Identity"], "single_controller": True}
    policy = untrained(tmp_path, PlainActor, batch("offloading_v0", **SMALL), env.config, **plain)
    session, observations = session_of(policy, env.config, tmp_path), env.reset(0)
    np.testing.assert_allclose(session.run(None, {"observations": observations})[0], policy.act(observations), 0, 1e-5)

    layout = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    assert (layout["scenario"], layout["control"]) == ("offloading_v0", "velocity")
    assert layout["action_fields"] == {"offload": [0, 5], "motion": [5, 7]}
    cycles = (observations * layout["observation_units"])[:, 0, slice(*layout["observation_fields"]["task_cycles"])]
    np.testing.assert_allclose(cycles, 1e9 * env.state.jobs.gigacycles, 1e-5)
    onnx.checker.check_model(tmp_path / "policy.onnx", full_check=True)
    assert b".py" not in (tmp_path / "policy.onnx").read_bytes()


class InNumPy(FlatNetwork):
    def encode(self, observations):
        return np.tanh(observations)


class Counting(FlatNetwork):
    calls = 0

    def encode(self, observations):
        self.calls += 1
        return observations * self.calls


@pytest.mark.parametrize(
    ("cls", "message"), [(InNumPy, "InNumPy cannot be exported .*NumPy"), (Counting, r"only \d+ of 36 decisions")]
)
def test_a_network_that_no_graph_can_follow_is_refused(cls, message, tmp_path):
    env = batch("coverage_v0", **SMALL)
    with pytest.raises(InputError, match=message):
        session_of(untrained(tmp_path, cls, env, env.config, fcnet_hiddens=[8]), env.config, tmp_path)
    assert not (tmp_path / "policy.onnx").exists()


@pytest.mark.parametrize("count", [1, 2, 3, 7, 12])
def test_tensors_are_assigned_as_scipy_does_it(count):
    rng = np.random.default_rng(count)
    costs = np.concatenate([rng.random((100, count, count)), rng.integers(3, size=(100, count, count))])  # with ties
    for one, columns in zip(costs, on_tensors(torch.from_numpy(costs)).tolist(), strict=True):
        assert sorted(columns) == list(range(count))
        assert one[range(count), columns].sum() == pytest.approx(one[linear_sum_assignment(one)].sum())
