"""What RLlib's own algorithms need to be repeatable, and to go on from a checkpoint."""

import os
import subprocess
import sys
from unittest import mock

import pytest

from tests.cli.conftest import ROOT
from tests.training.conftest import SMALL
from uav_marl.experiments import building
from uav_marl.experiments.experiment_files import make_experiment
from uav_marl.experiments.trainable import TrialTrainable
from uav_marl.experiments.trials import Trial, planned_trials
from uav_marl.training.environments import MultiAgentView

COMMON = {"env": "offloading_v0", "env_config": {**SMALL, "uavs": {"count": 3}}, "model_config": {"fcnet_hiddens": [8]}}
CONFIGS = {
    "PPO": {"train_batch_size": 30, "minibatch_size": 15, "num_epochs": 2, "num_envs_per_env_runner": 2},
    "SAC": {
        "train_batch_size": 8,
        "num_steps_sampled_before_learning_starts": 20,
        "min_sample_timesteps_per_iteration": 25,
        "replay_buffer_config": {"capacity": 100},
    },
}
TRAIN = f"""
import hashlib, tree
from uav_marl.experiments import building
from uav_marl.training import start_ray
from uav_marl.experiments.trials import Trial
start_ray(num_cpus=1)
for run, config in {CONFIGS}.items():
    algorithm = building.build(Trial(run, {{**{COMMON}, **config, "seed": 0}}, {{}}, run))
    steps = [algorithm.train()["num_env_steps_sampled_lifetime"] for _ in range(2)]
    weights = b"".join(one.tobytes() for one in tree.flatten(algorithm.learner_group.get_weights()))
    print("trained", steps, hashlib.sha256(weights).hexdigest())
"""


def test_one_seed_gives_one_result_in_any_process():
    def train(hash_seed):
        env = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
        env["PYTHONHASHSEED"] = hash_seed
        printed = subprocess.run([sys.executable, "-c", TRAIN], env=env, cwd=ROOT, capture_output=True, text=True)
        assert printed.returncode == 0, printed.stderr
        return [line for line in printed.stdout.splitlines() if line.startswith("trained")]

    first = train("1")
    assert len(first) == 2 and first == train("2")


def test_repeats_share_no_episodes_with_each_other_or_with_reports(local_ray):
    def first_seed(seed):
        algorithm = building.build(Trial("PPO", {**COMMON, **CONFIGS["PPO"], "seed": seed}, {}, ""))
        with mock.patch.object(MultiAgentView, "reset", autospec=True, side_effect=MultiAgentView.reset) as reset:
            algorithm.train()
        algorithm.stop()
        return max(call.kwargs["seed"] or 0 for call in reset.call_args_list)

    first, second = first_seed(0), first_seed(1)
    assert min(first, second) >= 2**62 and abs(first - second) > 10**6


def test_an_old_files_model_is_the_one_that_trains(local_ray):
    config = {"env_config": SMALL, **CONFIGS["PPO"], "model": {"fcnet_hiddens": [32], "use_lstm": True}}
    config |= {"train_batch_size": 80, "minibatch_size": 40}
    (trial,) = planned_trials(make_experiment("old", {"run": "PPO", "env": "offloading_v0", "config": config}, {}))
    (algorithm := building.build(trial)).train()
    shapes = {key: value.shape for key, value in algorithm.learner_group.get_weights()["shared"].items()}
    algorithm.stop()
    assert shapes["encoder.actor_encoder.lstm.weight_ih_l0"] == (4 * 256, 32)


def stepped(trial, iterations):
    trainable = type("One", (TrialTrainable,), {"plan": staticmethod(lambda _: trial)})({})
    for _ in range(iterations):
        result = trainable.step()
        assert "error" not in result, result["error"]
    trainable._save()
    return trainable._algorithm, result


@pytest.mark.parametrize("env", ["offloading_v0", "uav_marl/Offloading-v0"])
def test_sac_goes_on_with_its_replay_buffer_its_seed_and_the_new_rate(local_ray, tmp_path, env):
    config, stop = {**COMMON, **CONFIGS["SAC"], "env": env}, {"training_iteration": 9}
    first = Trial("SAC", config, stop, "SAC", parent=tmp_path)
    algorithm, _ = stepped(first, 2)
    held, seed = len(algorithm.local_replay_buffer), algorithm.config.seed
    algorithm, _ = stepped(first, 1)
    assert held >= 50 and len(algorithm.local_replay_buffer) >= held + 25
    assert algorithm.config.seed == seed is not None

    frozen = Trial("SAC", {**config, "actor_lr": 0}, stop, "SAC", restore=first.checkpoint(), parent=tmp_path)
    branch, _ = stepped(frozen, 1)
    for _ in range(3):  # past the capacity, which counts the team's steps
        branch.train()
    assert 90 <= len(branch.local_replay_buffer) <= 100
    before, after = (next(iter(one.learner_group.get_weights().values())) for one in (algorithm, branch))
    assert {key.split("_")[0].split(".")[0] for key in before if (before[key] != after[key]).any()} == {
        "qf", "target"
    }  # fmt: skip
