"""A result is never reused once what it came from has changed, and repeats are runs of their own."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import safetensors.numpy

from tests.cli.conftest import ROOT, only, small, write
from uav_marl.experiments.experiment_files import make_experiment, read_experiments
from uav_marl.experiments.stopping import STEPS
from uav_marl.experiments.trials import planned_trials

OLD = ROOT / "tests/training/formats/1/folders"
VARIANT = """
from pathlib import Path
from uav_marl.scenarios.offloading import OffloadingSimulator
import helper

BONUS = float((Path(__file__).parent / "tables" / "bonus.txt").read_text())

class Variant(OffloadingSimulator):
    def reward(self, metrics):
        return {factor} * helper.SIGN * super().reward(metrics) + BONUS
"""
FOLDERS = """
from pathlib import Path
from uav_marl.config import reads
from uav_marl.experiments.studies.study import read_study
from uav_marl.experiments.studies.running import StudyRun
reads.watch()
print(StudyRun(read_study(Path("study.yaml")), Path(), Path("out"), False).trials[0].folder.name)
"""


def variant(folder, factor=1, sign=1, bonus=0, comment=""):
    (folder / "tables").mkdir(exist_ok=True)
    (folder / "tables/bonus.txt").write_text(str(bonus))
    (folder / "helper.py").write_text(f"SIGN = {sign}\n")
    (folder / "mine.py").write_text(VARIANT.format(factor=factor) + comment)


def test_a_study_trains_and_scores_again_when_the_users_code_or_data_changes(shell):
    experiment = small(iterations=1, lr=0)
    methods = {"trained": {"experiment": experiment}, "local": {"policy": "local"}}
    settings = {"env_config": experiment["config"]["env_config"], "seeds": [0], "episodes": 3}
    write(shell.folder / "study.yaml", env="mine:Variant", methods=methods, **settings)
    shell.env["PYTHONDONTWRITEBYTECODE"] = "1"  # Python itself can miss an edit within a second

    def rewards(**changes):
        variant(shell.folder, **changes)
        shell.run("uav-marl", "study", "study.yaml", "--out", "out")
        return pd.read_csv(shell.folder / "out/summary.csv").query("metric == 'reward'")["mean"].to_numpy()

    def folder(**changes):
        variant(shell.folder, **changes)
        return shell.run("python", "-c", FOLDERS).split()[-1]

    first = rewards()
    assert (shell.folder / "out/runs" / (same := folder(comment="# this changes nothing"))).is_dir()
    assert rewards(factor=100) == pytest.approx(100 * first, rel=1e-4)
    assert len({same, folder(sign=-1), folder(bonus=5)}) == 3


def test_a_run_does_not_resume_once_its_module_has_changed(shell, call):
    variant(shell.folder)
    write(shell.folder / "one.yaml", one={**small(iterations=1), "env": "mine:Variant"})
    shell.run("rllib", "train", "file", "one.yaml")
    variant(shell.folder, bonus=12)
    assert "bonus.txt has changed" in shell.run("rllib", "train", "file", "one.yaml", "--resume", status=2)


def test_repeats_of_a_grid_of_seeds_all_differ():
    experiment = make_experiment("one", {**small(seed={"grid_search": [0, 1]}), "num_samples": 3}, {})
    trials = planned_trials(experiment)
    assert [trial.config["seed"] for trial in trials] == [trial.varied["seed"] for trial in trials] == list(range(6))


def test_repeats_with_no_seed_and_a_long_label_keep_their_own_folders():
    given = {**small(seed=None, model_config={"fcnet_hiddens": {"grid_search": [[100] * 16]}}), "num_samples": 3}
    assert len({trial.folder for trial in planned_trials(make_experiment("one", given, {}))}) == 3


def test_a_choice_that_is_drawn_twice_is_two_runs(train):
    given = {**small(iterations=1, lr={"choice": [0.01]}), "num_samples": 2, "search": {"episodes": 2}}
    write(Path("one.yaml"), one=given)
    train("file", "one.yaml")
    train("file", "one.yaml", "--resume", "--num-samples", 3)
    seeds = [json.loads(file.read_text())["config"]["seed"] for file in Path().glob("runs/one/*/params.json")]
    assert sorted(seeds) == [1, 2, 3]
    assert pd.read_csv("runs/one/trials.csv")["reward"].nunique() == 3


def test_a_scheduler_prunes_the_poor_trial_for_good(train):
    given = small(iterations=4, env_config={"slots": 5, "users": {"count": 3}, "reward": {"missed_deadline": 0}})
    given["config"]["env_config"]["reward"]["missed_deadline"] = {"grid_search": [0, 1000]}
    given["config"]["num_cpus_for_main_process"] = 4  # so that the good trial has run first
    write(Path("one.yaml"), one={**given, "scheduler": "ASHA", "search": {"episodes": 2}})
    train("file", "one.yaml")
    assert pd.read_csv("runs/one/trials.csv")["steps"].tolist() == [80, 20]
    assert "nothing was trained" in train("file", "one.yaml", "--resume")


@pytest.mark.usefixtures("without_tune")
def test_an_experiment_is_not_taken_for_a_numbered_run_of_another(train):
    write(Path("one.yaml"), **{"spor": small(iterations=1), "spor-50": small(iterations=2)})
    train("file", "one.yaml")
    assert train("file", "one.yaml", "--resume").count("nothing was trained") == 2
    write(Path("alone.yaml"), spor=small(iterations=1))
    assert "runs/spor," in train("file", "alone.yaml", "--resume")
    for record in Path().glob("runs/*/run.json"):  # as in format 1
        record.unlink()
    assert "runs/spor," in train("file", "one.yaml", "--resume")
    assert sorted(folder.name for folder in Path("runs").iterdir()) == ["spor", "spor-50"]


@pytest.mark.usefixtures("without_tune")
def test_a_run_with_no_seed_resumes_with_the_one_that_it_drew(train):
    write(Path("one.yaml"), one=small(iterations=1, seed=None))
    train("file", "one.yaml")
    train("file", "one.yaml", "--resume", "--stop", '{"training_iteration": 2}')
    (seed,) = {json.loads(file.read_text())["seed"] for file in Path().glob("runs/one/*/*/training.json")}
    train(
        "-f", "one.yaml", "--framework", "torch", "--config", f"{{seed: {seed}}}", "--stop", "{training_iteration: 2}"
    )
    resumed, unbroken = (
        safetensors.numpy.load_file(only(f"runs/{run}/*/checkpoint_000002/learner_0.safetensors"))
        for run in ("one", "one-2")
    )
    assert all((resumed[key] == unbroken[key]).all() for key in resumed)


def test_a_run_of_format_1_resumes(train):
    shutil.copytree(OLD, ".", dirs_exist_ok=True)
    train("file", "tiny.yaml", "--storage-path", "stored", "--resume", "--stop", '{"training_iteration": 2}')
    assert pd.read_csv(only("stored/tiny-2/*/progress.csv"))["training_iteration"].tolist() == [1, 2]


@pytest.mark.usefixtures("without_tune")
def test_a_run_of_0_1_keeps_its_defaults_however_often_it_is_resumed_or_restored(train):
    shutil.copytree(OLD, ".", dirs_exist_ok=True)
    (checkpoint,) = Path().glob("stored/zx/*/checkpoint_000001")
    train("file", "zx.yaml", "--restore", checkpoint, "--stop", '{"training_iteration": 3}')
    for last in 2, 3:
        train("file", "zx.yaml", "--storage-path", "stored", "--resume", "--stop", f'{{"training_iteration": {last}}}')
    for storage in "stored", "runs":
        losses = pd.read_csv(only(f"{storage}/zx/*/progress.csv"))["learners/default_policy/total_loss"]
        assert losses.tolist()[-2:] == pytest.approx([0.536219, 0.460507], rel=1e-4)  # as 0.1.0 went on
    (fresh,) = planned_trials(read_experiments(Path("zx.yaml"), {})[0])
    budgets = [one.stop[STEPS] for one in (fresh, fresh.placed_in(Path("stored/zx")))]
    assert budgets == [25_000 * 4, 3000 * 4]


@pytest.mark.usefixtures("without_tune")
def test_a_trial_that_0_1_never_began_gets_the_defaults_of_its_run(train):
    shutil.copytree(OLD, ".", dirs_exist_ok=True)
    (only("stored/zx/*/checkpoint_000001") / "training.json").unlink()  # as if killed before its first checkpoint
    train("file", "zx.yaml", "--storage-path", "stored", "--resume", "--stop", '{"training_iteration": 2}')
    losses = pd.read_csv(only("stored/zx/*/progress.csv"))["learners/default_policy/total_loss"]
    assert losses.tolist() == pytest.approx([0.260167, 0.536219], rel=1e-4)


@pytest.mark.usefixtures("without_tune")
def test_a_study_of_0_1_trains_a_further_seed_with_the_defaults_of_the_first(call, local_ray):
    shutil.copytree(OLD, ".", dirs_exist_ok=True)
    Path("study.yaml").write_text(Path("study.yaml").read_text().replace("seeds: [0]", "seeds: [0, 1]"))
    for out, epochs, gain in ("study", 3, 1), ("new", 2, 10):
        call("study", "study.yaml", "--out", out)
        checkpoint = only(f"{out}/runs/spor_seed=1_*/checkpoint_*")
        assert json.loads((checkpoint / "training.json").read_text())["config"]["num_epochs"] == epochs
        assert json.loads((checkpoint / "policy/policy.json").read_text())["network_settings"]["position_gain"] == gain
        assert len(list(Path(out).glob("runs/*/"))) == 2


def test_a_study_of_format_1_goes_on(call, monkeypatch):
    monkeypatch.setattr(
        "uav_marl.training.cluster.connection.Cluster.connect", lambda *_: pytest.fail("it trained again")
    )
    shutil.copytree(OLD, ".", dirs_exist_ok=True)
    Path("other.yaml").write_text(Path("study.yaml").read_text().replace("spor:", "mine:"))
    assert "--overwrite" in call("study", "other.yaml", "--out", "study", status=2)
    call("study", "study.yaml", "--out", "study")
    pd.testing.assert_frame_equal(*(pd.read_csv(folder / "study/summary.csv") for folder in (Path(), OLD)), rtol=1e-4)


def test_a_run_of_one_of_rllibs_own_algorithms_in_format_1_goes_on(train):
    """Its pickles name modules that have moved since."""
    shutil.copytree(OLD, ".", dirs_exist_ok=True)
    train("file", "ppo.yaml", "--storage-path", "stored", "--resume", "--stop", '{"training_iteration": 2}')
    results = pd.read_json(only("stored/rllibs-own/*/result.json"), lines=True)
    assert results["training_iteration"].tolist() == [1, 2]
    assert results["num_env_steps_sampled_lifetime"].tolist() == [8, 16]
