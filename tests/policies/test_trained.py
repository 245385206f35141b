import json
import shutil
import sys

import numpy as np
import pytest
import torch

import uav_marl
from tests.helpers import batch
from uav_marl.config.errors import InputError
from uav_marl.networks.flat import FlatNetwork, FlatSettings
from uav_marl.policies.loading import SHIPPED, shipped_policies, trained_scenario
from uav_marl.policies.trained import network_class, save_policy
from uav_marl.scenarios import SCENARIOS
from uav_marl.world.task import Task

NAMES = [(scenario, name) for scenario in SCENARIOS for name in shipped_policies(scenario)]


def saved(folder, scenario, network="flat", **settings):
    """A policy with weights that are random, and large enough for every input to matter."""
    task = Task.of(batch(scenario, **settings))
    cls = network_class(network, task)
    torch.manual_seed(0)
    built = cls(task, cls.Settings())
    with torch.no_grad():
        for weight in built.parameters():
            weight.add_(0.05 * torch.randn_like(weight))
    save_policy(built, folder, {})
    return folder


def test_every_documented_name_is_shipped_with_its_experiment():
    assert {name for scenario, name in NAMES if scenario == "coverage_v0"} >= {
        "spor",
        "ppo",
        "ddpg",
        "spor-set",
        "mappo-set",
    }
    assert {name for scenario, name in NAMES if scenario == "offloading_v0"} >= {
        "madrl-zx",
        "madrl-nozx",
        "ddpg",
        "mappo-set",
    }
    for scenario, name in NAMES:
        training = json.loads((SHIPPED / scenario / name / "policy.json").read_text())["training"]
        assert f"seed: {training['seed']}" in (SHIPPED / scenario / name / "experiment.yaml").read_text()
    assert sum(file.stat().st_size for file in SHIPPED.rglob("*")) < 15e6


@pytest.mark.parametrize(
    ("scenario", "name", "metric", "low", "high"),
    [
        ("coverage_v0", "spor", "reward", 0.607, 1),
        ("coverage_v0", "ppo", "reward", 0.607, 1),
        ("coverage_v0", "spor-set", "reward", 0.743, 1),
        ("coverage_v0", "planner", "reward", 0.745, 1),
        ("offloading_v0", "madrl-zx", "reward", -17, 0),
        ("offloading_v0", "madrl-zx", "fairness", 0.95, 1),
        ("offloading_v0", "mappo-set", "reward", -11.9, 0),
        ("offloading_v0", "planner", "reward", -11.5, 0),
    ],
)
def test_built_in_policies_reach_their_marks(scenario, name, metric, low, high):
    assert low <= uav_marl.evaluate(scenario, name, episodes=1000)[metric].mean() <= high


@pytest.mark.parametrize(("scenario", "name"), NAMES)
def test_a_policy_scores_the_same_through_any_interface(scenario, name):
    interfaces = [
        {"normalize": normalize, "control": control}
        for normalize in (True, False)
        for control in ("velocity", "heading_speed")
    ]
    rewards = [
        uav_marl.evaluate(scenario, name, 8, 0, {"slots": 10, "interface": one})["reward"].mean() for one in interfaces
    ]
    assert rewards == pytest.approx([rewards[0]] * 4, rel=2e-3)


def test_a_task_means_the_same_under_any_range(tmp_path):
    folder, actions = saved(tmp_path, "offloading_v0"), []
    for gigacycles in [0.8, 2.8], [1, 9]:
        simulator = batch("offloading_v0", tasks={"gigacycles": gigacycles})
        simulator.reset(0)
        observations = simulator.observation_fields.write((1, 3), {**simulator.observe(), "task_cycles": 2})
        actions.append(uav_marl.load_policy(folder, simulator.config).act(observations))
    np.testing.assert_allclose(*actions, atol=1e-5)


def test_teammates_that_it_never_saw_are_hidden_from_it(tmp_path):
    folder = saved(tmp_path, "offloading_v0", interface={"teammates": False})
    rewards = [
        uav_marl.evaluate("offloading_v0", folder, 2, 0, {"interface": {"teammates": seen}})["reward"].tolist()
        for seen in (True, False)
    ]
    assert rewards[0] == rewards[1]


@pytest.mark.parametrize("users", [9, 120])
def test_shuffling_users_shuffles_a_set_policys_entries_and_leaves_its_motion(scenario, users, tmp_path):
    folder = saved(tmp_path, scenario, "set")
    simulator = batch(scenario, 4, users={"count": users}, uavs={"count": 4})
    policy, order = uav_marl.load_policy(folder, simulator.config), np.random.default_rng(0).permutation(users)

    def shuffled(fields, flat):
        parts = fields.split(flat)
        for name, part in parts.items():
            if part.shape[-1] % users == 0 and name != "teammates":
                parts[name] = part.reshape(4, 4, users, -1)[:, :, order].reshape(part.shape)
        return fields.join((4, 4), parts)

    observations = simulator.reset(0)
    actions = policy.act(observations)
    expected = shuffled(simulator.action_fields, actions)
    assert np.abs(expected - actions).max() > 0.01
    np.testing.assert_allclose(policy.act(shuffled(simulator.observation_fields, observations)), expected, atol=1e-3)


@pytest.mark.parametrize("network", ["flat", "set", "actors"])
def test_a_uavs_action_depends_on_its_own_observation_alone(scenario, network, tmp_path):
    simulator = batch(scenario, 2, uavs={"count": 3})
    policy = uav_marl.load_policy(saved(tmp_path, scenario, network, uavs={"count": 3}), simulator.config)
    observations, mixed = simulator.reset(0), simulator.reset(1)
    mixed[:, 1] = observations[:, 1]
    np.testing.assert_allclose(policy.act(mixed)[:, 1], policy.act(observations)[:, 1], atol=1e-6)


@pytest.mark.parametrize(
    ("network", "scenario", "settings", "message"),
    [
        ("flat", "coverage_v0", {}, "trained on offloading_v0, not coverage_v0"),
        ("flat", "offloading_v0", {"users": {"count": 31}}, "trained with users.count 30, not 31"),
        ("actors", "offloading_v0", {"uavs": {"count": 2}}, "trained with uavs.count 3, not 2"),
        ("set", "offloading_v0", {"interface": {"teammates": False}}, "trained to see its teammates"),
    ],
)
def test_a_policy_that_does_not_fit_says_why(tmp_path, network, scenario, settings, message):
    with pytest.raises(InputError, match=message):
        uav_marl.load_policy(saved(tmp_path, "offloading_v0", network), batch(scenario, **settings).config)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("weights.safetensors", lambda content: content[:-1] + b"!", "weights.safetensors is damaged"),
        ("weights.safetensors", None, "weights.safetensors: No such file"),
        ("policy.json", lambda content: content[:99], "policy.json is damaged"),
        ("policy.json", lambda content: b"[]", "policy.json is damaged"),
        ("policy.json", lambda content: content.replace(b'"agents"', b'"agent"'), "damaged: agents Field required"),
        ("policy.json", lambda content: content.replace(b'"format": 1', b'"format": 2'), "format 2.*upgrade uav-marl"),
        ("policy.json", lambda content: content.replace(b" 128\n", b" 64\n"), "do not fit the network"),
    ],
)
def test_damaged_and_newer_files_are_refused(tmp_path, file, change, message):
    path = saved(tmp_path, "coverage_v0") / file
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(InputError, match=message):
        uav_marl.load_policy(tmp_path, batch("coverage_v0").config)


class OwnNetwork(FlatNetwork):
    Settings = FlatSettings


def test_nothing_that_a_file_names_is_imported(tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    path = saved(tmp_path, "coverage_v0", OwnNetwork) / "policy.json"
    manifest = json.loads(path.read_text())
    manifest["network"] = manifest["form"]["env_config"]["channel"]["kind"] = "trap:Class"
    path.write_text(json.dumps(manifest))
    simulator = batch("coverage_v0")
    with pytest.raises(InputError, match="a network of its own, 'trap:Class'"):
        uav_marl.load_policy(tmp_path, simulator.config)
    with pytest.raises(InputError, match="the plug-in trap:Class"):
        trained_scenario(tmp_path, None, None)
    assert uav_marl.load_policy(tmp_path, simulator.config, OwnNetwork).act(simulator.reset(0)).shape == (1, 1, 63)
    assert "trap" not in sys.modules


def test_a_run_with_several_trials_asks_which(tmp_path):
    for trial in "a", "b":
        checkpoint = tmp_path / trial / "checkpoint_000001"
        shutil.copytree(SHIPPED / "coverage_v0" / "spor-set", checkpoint / "policy")
        (checkpoint / "training.json").write_text("{}")
    with pytest.raises(InputError, match="holds 2 trials"):
        uav_marl.load_policy(tmp_path, batch("coverage_v0").config)
