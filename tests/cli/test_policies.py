import re
import subprocess
import tracemalloc
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from PIL import Image

import uav_marl
from tests.cli.conftest import BIN, ROOT
from uav_marl.drawing.frames import Picture
from uav_marl.evaluation.rendering import recorded
from uav_marl.evaluation.statistics import estimate, interquartile_mean
from uav_marl.scenarios.files import open_scenario
from uav_marl.scenarios.offloading.picture import OffloadingPicture
from uav_marl.world.settings import WorldSettings


def test_compare_prints_the_paired_difference_and_writes_the_episodes(call):
    scenario = ROOT / "tuning/scenarios/fleet-wide.yaml"
    printed = call(
        "compare",
        scenario,
        "random",
        "centroid",
        "--episodes",
        4,
        "--seed",
        2,
        "--set",
        "slots=5",
        "--out",
        "new/a.csv",
    )
    expected = uav_marl.evaluate(scenario, ["random", "centroid"], 4, 2, {"slots": 5})
    pd.testing.assert_frame_equal(pd.read_csv("new/a.csv"), expected, check_dtype=False)
    rewards = expected["reward"].to_numpy()
    assert str(estimate(rewards[4:] - rewards[:4])) in next(line for line in printed.splitlines() if "− first" in line)


def test_compare_writes_its_summary_under_the_given_labels(call):
    command = "compare", "offloading_v0", "random", "local", "--episodes", 8, "--label", "a_1 & 5%", "--label", "b"
    printed, _ = call(*command, "--out", "a.tex"), call(*command, "--out", "a.md")
    rewards = uav_marl.evaluate("offloading_v0", "local", 8)["reward"]
    assert str(interquartile_mean(rewards)) in next(line for line in printed.splitlines() if "IQM" in line)
    assert f"| {estimate(rewards)} |\n| reward (IQM) |" in Path("a.md").read_text("utf-8")
    latex = Path("a.tex").read_text("utf-8")
    assert r" & a\_1 \& 5\% & b \\" in latex and str(estimate(rewards)).replace("±", r"\pm") in latex


def test_compare_does_not_import_ray(shell):
    log = shell.run(
        "uav-marl", "compare", "coverage_v0", "spor-set", "spor", "--episodes", 2, PYTHONPROFILEIMPORTTIME="1"
    )
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "torch" in imported and "ray" not in imported


def test_render(call):
    call("render", "offloading_v0", "planner", "--out", "a.gif", "--set", "slots=6")
    call("render", "offloading_v0", "planner", "--out", "a.png", "--slot", 2)
    assert Image.open("a.gif").n_frames == 6
    assert Image.open("a.png").size == Image.open("a.gif").size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare coverage_v0 local", "no policy of coverage_v0"),
        ("compare coverage_v0 spor --set users.count=31", "trained with users.count 30, not 31"),
        ("compare coverage_v0 fixed --set users.count", "expected KEY=VALUE"),
        ("compare coverage_v0 fixed --out .", "is a folder"),
        ("compare coverage_v0 fixed random --label a", "--label: give 2 different ones"),
        ("compare none.yaml fixed", "none.yaml: No such file"),
        ("render coverage_v0 fixed --out a.mp4", "must end in .gif, .png, .pdf, .svg or .html"),
        ("export coverage_v0 planner", "only a trained policy can be exported"),
        ("export coverage_v0 spor --out spor.pt", "must end in .onnx"),
        ("export offloading_v0 mappo-set --set uavs.count=33", "can be exported for at most 32"),
        ("evaluate nowhere", "nowhere: no such folder"),
        ("evaluate .", "holds no whole checkpoint"),
    ],
)
def test_bad_input(call, arguments, message):
    assert message in call(*arguments.split(), status=2)
    assert not list(Path().iterdir())


def test_a_png_is_one_drawing_with_the_whole_trail(call, monkeypatch):
    rules = open_scenario("offloading_v0")
    trajectory = recorded(rules, uav_marl.load_policy("random", rules.config), 0, slots=5, most_frames=5).frames[-1]
    expected = OffloadingPicture(rules).draw(trajectory)
    assert len(trajectory.path_m) == 6
    assert trajectory.path_m[0].tolist() == [[20, 100, 20], [50, 100, 20], [100, 100, 20]]
    monkeypatch.setattr(OffloadingPicture, "draw", spy := mock.create_autospec(Picture.draw, side_effect=Picture.draw))
    call("render", "offloading_v0", "random", "--out", "a.png", "--slot", 5)
    assert spy.call_count == 1 and Image.open("a.png").tobytes() == expected.tobytes()


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", "reward - first.*±"), ("ascii", r"reward - first.*\+/-")])
def test_a_console_that_is_not_utf_8(shell, encoding, line):
    command = BIN / "uav-marl", "compare", "offloading_v0", "random", "local", "--episodes", "2"
    printed = subprocess.run(command, env=shell.env | {"PYTHONIOENCODING": encoding}, capture_output=True, check=True)
    assert re.search(line, printed.stdout.decode(encoding))


def test_the_benchmark_loads_where_there_is_no_resource_module(shell):
    code = "import psutil, sys; sys.modules['resource'] = None; import uav_marl.benchmark.timing as t; print(t.cases)"
    assert "cases" in shell.run("python", "-c", code)


@pytest.mark.parametrize("policy", ["planner", "mappo-set"])
def test_a_decision_that_cannot_fit_is_refused_at_once(shell, policy):
    command = f"ulimit -v 4500000; uav-marl compare coverage_v0 {policy} --set users.count=100000 --set uavs.count=256"
    printed = shell.run("bash", "-c", command, status=2)
    assert "100,000 users and 256 UAVs would take" in printed and "Traceback" not in printed


@pytest.mark.parametrize("policy", ["planner", "mappo-set"])
@pytest.mark.parametrize(("uavs", "users"), [(2, 3000), (64, 150)])
def test_a_decision_takes_no_more_memory_than_it_asks_for(scenario, policy, uavs, users):
    simulator = open_scenario(scenario, {"users": {"count": users}, "uavs": {"count": uavs}}).batch()
    loaded, observations = uav_marl.load_policy(policy, simulator.config), simulator.reset(0)
    with mock.patch.object(WorldSettings, "check_memory") as asked:
        tracemalloc.start()
        loaded.act(observations)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert 0.2 < peak_bytes / (asked.call_args.args[2] * simulator.config.links) <= 1
