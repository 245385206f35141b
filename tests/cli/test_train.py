import dataclasses
import json
import shutil
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import safetensors.numpy

import uav_marl
from tests.cli.conftest import ROOT, only, small, write
from uav_marl.experiments import building
from uav_marl.experiments.experiment_files import read_experiments
from uav_marl.experiments.runs import Run
from uav_marl.experiments.stopping import STEPS
from uav_marl.experiments.trials import Trial
from uav_marl.policies.folders import checkpoints
from uav_marl.training.cluster.connection import Cluster


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--algo SPOOR --env coverage_v0", "unknown algorithm 'SPOOR'. Did you mean 'SPOR'?"),
        ("--algo SPOR --env coverage", "unknown scenario 'coverage'. Did you mean 'coverage_v0'?"),
        ("--algo SPOR", "--algo NAME --env NAME"),
        ("file nowhere.yaml", "nowhere.yaml: No such file"),
        ("file broken.yaml", "broken.yaml, line 3"),
        ("file misspelt.yaml", "stopp: unknown key. Did you mean 'stop'?"),
        ("file ok.yaml --config {", "--config, line 1"),
        ('file ok.yaml --config {"gama":1}', "config.gama: unknown key. Did you mean 'gamma'?"),
        ('file ok.yaml --algo PPO --config {"kl_coef":1}', "Did you mean 'kl_coeff'?"),
        ('file ok.yaml --config {"lr":"fast"}', "must be a number"),
        ('file ok.yaml --config {"env_config":{"users":{"cout":1}}}', "config.env_config.users.cout: unknown key"),
        (
            'file ok.yaml --stop {"timesteps_totl":1}',
            "stop.timesteps_totl: no result has this key. Did you mean 'timesteps_total'?",
        ),
        ('file ok.yaml --stop {"fairness":1}', "Did you mean 'env_runners/fairness'?"),
        ('file ok.yaml --stop {"evaluation/env_runners/reward":1}', "unless config.evaluation_interval is set"),
        (
            'file ok.yaml --config {"num_env_runners":3} --ray-num-cpus 2',
            "a trial needs 4 CPUs (one for itself, and one for each runner and learner), but Ray has 2",
        ),
        (
            '--algo MADDPG --env offloading_v0 --config {"replay_buffer_config":{"capacity":1e12}}',
            "replay_buffer_config.capacity: 1,000,000,000,800 steps",
        ),
        ('file ok.yaml --config {"lr":{"uniform":[0,1]},"gamma":{"grid_search":[0.5]}}', "cannot mix grid_search"),
        ('file ok.yaml --config {"gamma":{"uniform":[0.5,2]}}', "config.gamma: must be less than 1"),
        ("file ok.yaml --scheduler PopulationBasedTraining", "pauses trials"),
        ("-f ok.yaml --framework tf2", "only torch is supported"),
        ("file ok.yaml --ray-ui", "--ray-ui: no dashboard"),
        ("file ok.yaml --resum", "--resum: no such option. Did you mean '--resume'?"),
        ('file ok.yaml --config {"num_gpus":1} --ray-num-gpus 0', "a trial needs 1 GPUs, but Ray has 0"),
        ('file ok.yaml --scheduler-config {"grace_period":1}', "has no effect on the scheduler FIFO"),
        ("--algo PPO --env tests.training.toys:Echo", "take a scenario or a registered name"),
        ("file ok.yaml --restore nowhere", "nowhere: no such folder"),
        ("file ok.yaml --storage-path ok.yaml/runs", "cannot write in"),
        ("file ok.yaml --ray-address nonsense", "host:port"),
    ],
)
def test_bad_input_names_the_cause_before_ray_starts(call, monkeypatch, arguments, message):
    monkeypatch.setattr(
        "uav_marl.training.cluster.connection.Cluster.connect", lambda *_: pytest.fail("Ray was started")
    )
    write(Path("ok.yaml"), one=small())
    write(Path("misspelt.yaml"), one={**small(), "stopp": {}})
    Path("broken.yaml").write_text("one:\n  run: SPOR\n env: coverage_v0\n")
    assert message in call("train", *arguments.split(), status=2)
    assert not list(Path().glob("runs/*"))


@pytest.mark.parametrize(
    "file",
    sorted(ROOT.glob("tuning/[co]*/*.yaml")) + sorted(ROOT.glob("tuning/search/*.yaml")),
    ids=lambda file: f"{file.parent.name}/{file.stem}",
)
def test_the_experiment_files_are_valid(file, tmp_path):
    (experiment,) = read_experiments(file, {"storage_path": tmp_path})
    assert Run(experiment).experiment.stop


@pytest.mark.parametrize(
    ("run", "env", "steps"),
    [
        ("SPOR", "coverage_v0", 600_000),
        ("DDPG", "coverage_v0", 600_000),
        ("SPOR", "offloading_v0", 120_000),
        ("MADRL-ZX", "offloading_v0", 1_000_000),
        ("uav_marl.training.ddpg:MADRLZX", "offloading_v0", 1_000_000),
    ],
)
def test_the_default_stop_is_the_methods_budget(run, env, steps):
    from uav_marl.experiments.experiment_files import make_experiment
    from uav_marl.experiments.trials import planned_trials

    (trial,) = planned_trials(make_experiment("one", {"run": run, "env": env}, {}))
    assert trial.stop == {"num_env_steps_sampled_lifetime": steps}


@pytest.mark.usefixtures("without_tune")
def test_train_evaluate_again_restore_and_resume(train, call):
    write(Path("one.yaml"), one={**small(), "stop": {"timesteps_total": 60}})
    printed = train("file", "one.yaml", "--checkpoint-freq", 1)
    trial = only("runs/one/SPOR*")
    assert f"Policy: {trial.resolve()}/checkpoint_000003/policy" in printed and "random" in printed
    assert [one.name for one in checkpoints(trial)] == ["checkpoint_000002", "checkpoint_000003"]
    assert pd.read_csv(trial / "progress.csv")["num_env_steps_sampled_lifetime"].tolist() == [20, 40, 60]
    assert b"env_runners/fairness" in only("runs/one/*/events.out.tfevents*").read_bytes()

    call("evaluate", "runs/one", "--steps", 45, "--seed", 7, "--out", "episodes.csv", "--algo", "SPOR")
    expected = uav_marl.evaluate("offloading_v0", trial, 5, 7, small()["config"]["env_config"])
    assert pd.read_csv("episodes.csv")["cost"].tolist() == pytest.approx(expected["cost"].tolist())

    first = (trial / "result.json").read_text()
    train("file", "one.yaml", "--stop", '{"episode_reward_mean": -1e9}')
    assert (trial / "result.json").read_text() == first
    assert len(only("runs/one-2/*/result.json").read_text().splitlines()) == 1

    assert "stop is already met" in train("file", "one.yaml", "--restore", trial)
    train("file", "one.yaml", "--restore", trial / "checkpoint_000002")
    weights = [
        safetensors.numpy.load_file(only(f"runs/{run}/*/checkpoint_000003/learner_0.safetensors"))
        for run in ("one", "one-3")
    ]
    assert all((weights[0][key] == weights[1][key]).all() for key in weights[0])

    assert "had other settings" in train("file", "one.yaml", "--resume", "--config", '{"lr": 0.1}', status=2)
    assert "stop is already met" in train("file", "one.yaml", "--resume")
    (only("runs/one-3/SPOR*") / "checkpoint_000009" / "policy").mkdir(parents=True)  # as a kill would leave one
    cut_short = shutil.copytree(only("runs/one-3/*/checkpoint_000003"), only("runs/one-3/SPOR*") / "checkpoint_000008")
    (cut_short / "learner_0.safetensors").write_bytes(b"")
    train("file", "one.yaml", "--resume", "--stop", '{"training_iteration": 5}')
    assert checkpoints(cut_short.parent)[-1].name == "checkpoint_000005"
    assert pd.read_csv(only("runs/one-3/*/progress.csv"))["training_iteration"].tolist() == [3, 4, 5]


def test_a_lone_run_has_two_workers_and_goes_on_with_them_wherever_it_shares_the_cores(train):
    def weights(run):
        return [file.read_bytes() for file in sorted(Path("runs").glob(f"{run}/*/checkpoint_000021/policy/weights*"))]

    long_rounds = {"num_envs_per_env_runner": 200, "train_batch_size": 1000}
    write(Path("lone.yaml"), lone=small(iterations=20, **long_rounds))
    assert "It had 2 workers" in train("file", "lone.yaml")
    # A trial of this size has the whole cluster to itself.
    crowded = '{"num_cpus_for_main_process": 4}'
    train("file", "lone.yaml", "--resume", "--stop", '{"training_iteration": 21}', "--config", crowded)
    write(Path("told.yaml"), told=small(iterations=21, workers=2, **long_rounds))
    assert "workers" not in train("file", "told.yaml")
    assert weights("lone") == weights("told") != []


@pytest.mark.parametrize(
    ("given", "changes", "workers"),
    [
        ({}, {}, 2),
        ({}, {"room": 1}, 1),  # trials side by side take all the cores
        ({}, {"may_split": False}, 1),  # in a study or a search
        ({}, {"given_stop": {STEPS: 380_000}}, 1),
        ({}, {"run": "DDPG"}, 1),
        ({"workers": 1}, {}, 1),
        ({"num_env_runners": 1}, {}, 1),
        ({"worlds_per_seed": 4}, {}, 1),
        ({"env_config": {"slots": 19}}, {}, 1),
    ],
)
def test_workers_are_the_default_only_where_they_help(given, changes, workers):
    trial = Trial("SPOR", {"env": "coverage_v0", **given}, {}, "", room=8, may_split=True)
    config = building.algorithm_config(dataclasses.replace(trial, **changes))
    assert config.workers == config.num_worker_processes == workers


@pytest.mark.parametrize(
    ("cluster", "loads", "idle"),
    [
        (Cluster(), [5, 20, 0], True),
        (Cluster(), [100, 3, 0], False),  # the third core is not this process's
        (Cluster(num_cpus=2), [100, 100, 0], True),
    ],
)
def test_only_idle_cores_count_as_spare(monkeypatch, cluster, loads, idle):
    monkeypatch.setattr("psutil.cpu_percent", lambda *_, **__: loads)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    assert cluster.has_idle(2) == idle


@pytest.mark.usefixtures("without_tune")
def test_a_python_file_with_a_grid(train):
    Path("mine.py").write_text(
        "from ray import tune\nfrom uav_marl.training import MADDPGConfig\n"
        "config = MADDPGConfig().environment('coverage_v0', env_config={'slots': 2})\n"
        "config.training(tau=tune.grid_search([0.1, 0.2]))\nstop = {'training_iteration': 1}\n"
    )
    train("file", "mine.py")
    saved = [json.loads(file.read_text())["config"] for file in sorted(Path().glob("runs/mine/*/*/training.json"))]
    assert [(config["tau"], config["env_config"]) for config in saved] == [(0.1, {"slots": 2}), (0.2, {"slots": 2})]


def test_nan_fails_the_run_and_leaves_the_last_good_checkpoint(train):
    write(Path("one.yaml"), one=small(iterations=9, lr=[[0, 0.001], [20, 0.001], [21, 1e30]]))
    assert "turned NaN or infinite" in train("file", "one.yaml", status=1)
    assert uav_marl.evaluate("offloading_v0", "runs/one", 1, 0, small()["config"]["env_config"])["reward"].notna().all()


@pytest.mark.usefixtures("without_tune")
def test_a_disk_that_fills_fails_the_run_and_leaves_the_last_good_checkpoint(train):
    write(Path("one.yaml"), one={**small(), "run": "tests.training.toys:FillsTheDisk"})
    assert "No space left on device" in train("file", "one.yaml", "--checkpoint-freq", 1, status=1)
    assert [path.name for path in only("runs/one/Fills*").glob("*/")] == ["checkpoint_000001"]
    assert len(uav_marl.evaluate("offloading_v0", "runs/one", 1, 0, small()["config"]["env_config"])) == 1


@pytest.mark.parametrize(
    ("algo", "env", "config"),
    [
        ("PPO", "offloading_v0", {"train_batch_size_per_learner": 40, "minibatch_size": 20, "num_epochs": 1}),
        ("PPO", "uav_marl/Offloading-v0", {"train_batch_size_per_learner": 40, "minibatch_size": 20, "num_epochs": 1}),
        (
            "APPO",
            "coverage_v0",
            {"train_batch_size_per_learner": 20, "rollout_fragment_length": 10, "min_time_s_per_iteration": 0.5},
        ),
        (
            "DQN",
            "relay_v0",
            {
                "env_config": {"uavs": {"count": 2}, "interface": {"actions": "discrete", "reward": "own"}},
                "train_batch_size_per_learner": 8,
                "num_steps_sampled_before_learning_starts": 20,
                "min_sample_timesteps_per_iteration": 40,
            },
        ),
        (
            "SAC",
            "coverage_v0",
            {
                "train_batch_size_per_learner": 8,
                "num_steps_sampled_before_learning_starts": 20,
                "min_sample_timesteps_per_iteration": 40,
                "min_time_s_per_iteration": 0,
            },
        ),
    ],
)
@pytest.mark.usefixtures("without_tune")
def test_rllibs_own_algorithms(train, call, algo, env, config):
    config = {**config, "seed": 0, "env_config": {"slots": 10, "users": {"count": 3}, **config.get("env_config", {})}}
    arguments = "--algo", algo, "--env", env, "--config", json.dumps(config), "--experiment-name", "own"
    assert "Policy: " in train(*arguments, "--stop", '{"timesteps_total": 40}')
    steps = pd.read_csv(only("runs/own/*/progress.csv"))["num_env_steps_sampled_lifetime"].max()
    train(*arguments, "--stop", json.dumps({"timesteps_total": int(steps) + 1}), "--resume")
    results = pd.read_csv(only("runs/own/*/progress.csv"))
    assert results["num_env_steps_sampled_lifetime"].is_monotonic_increasing and len(results) > 1
    assert "/" in env or results.filter(regex="cancelled_moves|in_the_air").notna().any(axis=None)
    for pickled in Path().rglob("*.pkl"):
        pickled.unlink()
    assert "reward" in call("evaluate", "runs/own", "--episodes", 2)


def test_a_search_ranks_its_trials_resumes_and_writes_the_best(train):
    space = {"lr": {"loguniform": [1e-4, 1e-1]}, "model_config": {"fcnet_hiddens": {"choice": [[4], [8, 8]]}}}
    search = {"metric": "cost", "mode": "min", "episodes": 3}
    write(Path("one.yaml"), one={**small(iterations=8, **space), "num_samples": 2, "search": search})
    train("file", "one.yaml")
    earlier = set(pd.read_csv("runs/one/trials.csv")["folder"])
    assert "best.yaml" in train("file", "one.yaml", "--resume", "--num-samples", 3)
    table = pd.read_csv("runs/one/trials.csv")
    assert len(table) == 3 and earlier < set(table["folder"])
    whole = table[table["steps"] == 160]
    assert whole["cost"].is_monotonic_increasing and whole.index[0] == 0
    train("file", "runs/one/best.yaml")
    again = uav_marl.evaluate("offloading_v0", "runs/one-best", 3, 2**60, small()["config"]["env_config"])
    assert again["cost"].mean() == pytest.approx(table["cost"][0])


def test_a_trial_whose_learner_dies_starts_again_whatever_the_other_says(train):
    own = {
        "learner_class": "tests.training.toys:LosesALearner",
        "learner_config_dict": {"mark": str(Path("m").resolve())},
    }
    write(Path("one.yaml"), one=small(iterations=2, num_learners=2, **own))
    train("file", "one.yaml")
    assert Path("m").exists() and pd.read_csv(only("runs/one/*/progress.csv"))["training_iteration"].tolist() == [1, 2]


def test_the_object_store_has_the_size_that_is_asked_for(call, monkeypatch):
    monkeypatch.setattr(
        "uav_marl.training.cluster.connection.start_ray", start := mock.Mock(side_effect=OSError("enough"))
    )
    call("train", "-f", write(Path("one.yaml"), one=small()), "--ray-object-store-memory", 10**8, status=1)
    assert start.call_args.kwargs["object_store_memory"] == 10**8
