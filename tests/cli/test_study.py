import json
import os
import signal

import joblib
import pandas as pd
import pytest

import uav_marl
from tests.cli.conftest import ROOT, small, wait_for, write
from tests.helpers import batch
from uav_marl.evaluation.statistics import estimate_over_runs, interquartile_mean
from uav_marl.experiments.stopping import STEPS
from uav_marl.experiments.studies import figures
from uav_marl.experiments.studies.running import StudyRun
from uav_marl.experiments.studies.study import read_study
from uav_marl.training.rules.seeds import episode_seeds
from uav_marl.training.rules.settings import ALGORITHMS

SETTINGS = {"slots": 10, "users": {"count": 3}}
CLAIM = {"paper": "N/A", "method": "=mine|", "against": "planner"}
STUDY = {
    "env": "offloading_v0",
    "env_config": SETTINGS,
    "seeds": [0, 1],
    "episodes": 30,
    "methods": {"=mine|": {"experiment": small(iterations=60)}, "planner": {"policy": "planner"}},
    "sweeps": {"users": {"key": "users.count", "values": [3, 4], "retrain": ["=mine|"], "seeds": [0]}},
    "figures": {
        "curve": {"kind": "learning"},
        "users": {"kind": "sweep", "sweep": "users", "metric": "cost"},
        "bars": {"kind": "bars"},
        "snapshot": {"kind": "snapshot", "method": "planner"},
    },
    "claims": [
        {**CLAIM, "text": "better", "above": 0, "reason": "too <short>"},
        {**CLAIM, "text": "worse", "below": 0},
    ],
}


def test_a_study_survives_a_kill_and_its_numbers_are_evaluates(shell, call, local_ray):
    write(shell.folder / "study.yaml", **STUDY)
    process = shell.start("uav-marl", "study", "study.yaml", "--out", "out", "--ray-num-cpus", 1)
    done = wait_for(lambda: list(shell.folder.glob("out/runs/*/checkpoint_000060/training.json")), process)[0]
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    shell.close()
    out, written_at = shell.folder / "out", done.stat().st_mtime_ns
    assert not (out / "summary.csv").exists()

    call("study", "study.yaml", "--out", "out")
    assert done.stat().st_mtime_ns == written_at
    trials = [trial for trial in sorted(out.glob("runs/*/")) if '"count": 3' in (trial / "params.json").read_text()]
    assert (len(trials), len(list(out.glob("runs/*/")))) == (2, 3)  # the sweep's first point is the default
    rewards = (
        uav_marl.evaluate("offloading_v0", [*trials, "planner"], 30, 0, SETTINGS)["reward"].to_numpy().reshape(3, 30)
    )
    row = pd.read_csv(out / "summary.csv").iloc[0]
    assert (row["metric"], row["runs"]) == ("reward", 2)
    assert (row["mean"], row["half_width"]) == pytest.approx(estimate_over_runs(rewards[:2]), rel=1e-5)
    claims = pd.read_csv(out / "claims.csv")
    assert claims["mean"].tolist() == pytest.approx([(rewards[:2] - rewards[2]).mean()] * 2, rel=1e-5)
    assert claims["verdict"].tolist() == ["does not hold", "holds"]
    report = (out / "README.md").read_text()
    assert "| N/A |" in report
    assert r"| =mine\| |" in report and r"too \<short\>" in report and "nan" not in report
    assert f"| {interquartile_mean(rewards[:2].mean(1))} |" in report
    assert r"=mine\textbar{} & $" in (out / "table-main.tex").read_text("utf-8")

    for figure in out.glob("*.p[nd][gf]"):
        figure.unlink()
    log = shell.run("uav-marl", "study", "study.yaml", "--out", "out", "--plot-only", PYTHONPROFILEIMPORTTIME="1")
    assert not {"ray", "torch"} & {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert len(list(out.glob("*.p[nd][gf]"))) == 8 and (out / "README.md").read_text() == report
    assert "would overwrite" in call("study", "study.yaml", "--out", "out", "--quick", status=2)


def test_a_studys_numbers_do_not_depend_on_the_cores(shell):
    (shell.folder / "mine.py").write_text(
        "import os, pathlib\n"
        "from uav_marl.scenarios.offloading import OffloadingSimulator\n"
        "class Mine(OffloadingSimulator):\n"
        "    def begin(self, random):\n"
        "        super().begin(random)\n"
        "        if self.worlds > 1:\n"
        "            pathlib.Path(f'{os.environ[\"CORES\"]}.{os.getpid()}.played').touch()\n"
    )
    methods = {name: {"policy": name} for name in ("random", "local")}
    write(shell.folder / "study.yaml", env="mine:Mine", env_config=SETTINGS, episodes=5000, methods=methods)
    pids = {}
    for cores in "12":
        process = shell.start("uav-marl", "study", "study.yaml", "--out", cores, "--ray-num-cpus", cores, CORES=cores)
        assert process.wait(240) == 0, process.output()
        pids[cores] = {int(file.suffixes[0][1:]) == process.pid for file in shell.folder.glob(f"{cores}.*.played")}
    assert pids == {"1": {True}, "2": {joblib.cpu_count() == 1}}
    assert (shell.folder / "1/summary.csv").read_text() == (shell.folder / "2/summary.csv").read_text()


@pytest.mark.usefixtures("without_tune")
def test_each_seed_keeps_the_layout_of_its_first_training_episode(call, tmp_path, local_ray):
    methods = {"mine": {"experiment": small(iterations=1)}, "local": {"policy": "local"}}
    fresh = {"env": "offloading_v0", "env_config": SETTINGS, "methods": methods}
    claim = {"text": "good", "paper": "", "case": ["fresh", "kept"], "method": "local", "above": 99}
    claims, cases = (
        [{**claim, "reason": {"kept": "Not there."}}],
        {"fresh": fresh, "kept": {**fresh, "keep_layout": True}},
    )
    write(tmp_path / "study.yaml", seeds=[3, 4], episodes=5, cases=cases, claims=claims, references="A <paper>")
    call("study", "study.yaml", "--out", "out")
    runs = pd.read_csv("out/runs.csv").query("case == 'kept'").set_index(["method", "training_seed"])["reward"]
    for seed in 3, 4:
        simulator = batch("offloading_v0", **SETTINGS)
        simulator.reset(episode_seeds(seed, 0, 0, 0, 1))
        users = {"layout": {"kind": "points", "positions_m": simulator.state.users.position_m[0].tolist()}}
        params = {file.parent: json.loads(file.read_text()) for file in tmp_path.glob("out/runs/*/params.json")}
        (trial,) = [key for key, one in params.items() if one["config"]["env_config"]["users"] == {"count": 3, **users}]
        assert params[trial]["config"]["seed"] == seed
        for method, policy in ("mine", trial), ("local", "local"):
            rewards = uav_marl.evaluate("offloading_v0", policy, 5, 0, {"slots": 10, "users": users})["reward"]
            assert runs[method, seed] == pytest.approx(rewards.mean(), rel=1e-5)
    report = (tmp_path / "out/README.md").read_text()
    lines = [line for line in report.splitlines() if line.startswith("| good")]
    assert [("| fresh |" in line, "Not there." in line) for line in lines] == [(True, False), (False, True)]
    assert r"- A \<paper\>" in report


@pytest.mark.parametrize(("name", "updates"), [("spor", 12_000), ("madrl-zx", 31_187)])
def test_the_papers_methods_have_equal_updates_at_every_point(name, updates, tmp_path):
    file = ROOT / f"tuning/studies/{name}.yaml"
    study = read_study(file)
    for trial in StudyRun(study, file.parent, tmp_path, quick=False).trials:
        settings = ALGORITHMS[trial.run][1]
        rule, steps = (
            settings.parse({k: v for k, v in trial.config.items() if k in settings.model_fields}),
            trial.stop[STEPS],
        )
        if rule.network == "flat":
            assert steps * rule.num_epochs / rule.minibatch_size == updates
        elif rule.network == "actors":
            learning_steps = steps - rule.num_steps_sampled_before_learning_starts
            assert int(learning_steps * rule.training_intensity / rule.train_batch_size) == updates
    assert all(len(case.sweeps["users"].values) >= 4 for case in study.all_cases.values())


def test_a_run_whose_settings_changed_is_not_reused(tmp_path):
    def folders(experiment):
        study = read_study(write(tmp_path / "a.yaml", env="offloading_v0", methods={"a": {"experiment": experiment}}))
        return {trial.folder for trial in StudyRun(study, tmp_path, tmp_path, quick=False).trials}

    assert folders(small()) == folders(small())
    assert not folders(small()) & (folders(small(lr=0.1)) | folders(small(iterations=2)))


@pytest.mark.parametrize("file", sorted(ROOT.glob("tuning/studies/*.yaml")), ids=lambda file: file.stem)
def test_the_study_files_are_valid(file, tmp_path):
    assert StudyRun(read_study(file), file.parent, tmp_path, quick=False).trials


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"figures": {"a": {"kind": "bars", "metric": "cots"}}}, "Did you mean 'cost'"),
        ({"claims": [{**CLAIM, "text": "", "above": 0, "against": "planer"}]}, "claims[0]: 'planer' is not defined"),
        ({"sweeps": {"users": {"key": "users.count", "values": [4]}}}, "retrain"),
    ],
)
def test_bad_studies_are_refused_before_training(call, tmp_path, change, message):
    write(tmp_path / "study.yaml", **{**STUDY, **change})
    assert message in call("study", "study.yaml", "--out", "out", status=2)


@pytest.mark.parametrize("file", sorted(ROOT.glob("tuning/studies/*.yaml")), ids=lambda file: file.stem)
def test_no_two_methods_look_alike_in_grey_or_share_a_colour(file):
    study = read_study(file)
    for name, case in study.all_cases.items():
        styles = [figures._style(study, name, method) for method in case.methods]
        assert len({(one["marker"], one["linestyle"]) for one in styles}) == len(styles)
        assert len({one["color"] for one in styles}) == len(styles)
