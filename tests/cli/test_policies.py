from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import uav_marl
from tests.cli.conftest import ROOT
from uav_marl.evaluation.statistics import estimate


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
        ("compare none.yaml fixed", "none.yaml: No such file"),
        ("render coverage_v0 fixed --out a.mp4", "must end in .gif or .png"),
        ("evaluate nowhere", "nowhere: no such folder"),
        ("evaluate .", "holds no whole checkpoint"),
    ],
)
def test_bad_input(call, arguments, message):
    assert message in call(*arguments.split(), status=2)
    assert not list(Path().iterdir())
