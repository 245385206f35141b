"""No command destroys its input, or other files in its output folder."""

import ast
import os
import shutil
import stat
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import ROOT, write

OLD = ROOT / "tests/training/formats/1/folders"
SITE = "--set", "users.layout.kind=file", "--set", "users.layout.path=site.csv", "--set", "slots=2"


def contents(folder=Path()):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc"}


def study(path, **changes):
    methods = {"a": {"policy": "random"}, "b": {"policy": "local"}}
    content = {"title": "Mine", "env": "offloading_v0", "env_config": {"slots": 2}, "episodes": 3, "methods": methods}
    return write(Path(path), **{**content, **changes})


@pytest.fixture(autouse=True)
def inputs(call):
    shutil.copy(OLD / "site.csv", "site.csv")


@pytest.mark.parametrize("out", ["site.csv", "./folder/../site.csv", "symbolic.csv", "hard.csv"])
def test_an_input_is_spared_under_any_name(call, out):
    Path("folder").mkdir()
    Path("symbolic.csv").symlink_to("site.csv")
    os.link("site.csv", "hard.csv")
    before = contents()
    assert "an input of the command" in call("compare", "coverage_v0", "fixed", *SITE, "--out", out, status=2)
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "compare scenario.yaml local --out scenario.yaml",
        "compare reader:Reader local --episodes 1 --out site.csv",
        "compare reader:Reader local --episodes 1 --out reader.py",
        "render reader:Reader local --slot 1 --out site.png",
        "evaluate spor --out spor/policy/policy.json",
        "evaluate spor --out spor/training.json",
        "plan plan/users.csv --uavs 1 --out plan --overwrite",
    ],
)
def test_every_kind_of_input_is_spared(call, monkeypatch, command):
    monkeypatch.delitem(sys.modules, "reader", raising=False)  # that of the case before
    write(Path("scenario.yaml"), env="offloading_v0")
    Path("site.png").write_bytes(b"a map")
    Path("reader.py").write_text(
        "from uav_marl.scenarios.offloading import OffloadingSimulator\nclass Reader(OffloadingSimulator):\n"
        "    def reward(self, metrics):\n"
        "        return metrics['cost'] + len(open('site.csv').read() + open('site.png').read())\n"
    )
    shutil.copytree(OLD.parent / "spor", "spor")
    shutil.copytree(OLD / "plan", "plan")
    before = contents()
    assert "an input of the command" in call(*command.split(), status=2)
    assert contents() == before


def test_one_named_file_is_replaced_as_other_tools_do(call):
    Path("kept.csv").write_text("old")
    Path("kept.csv").chmod(0o600)
    Path("link.csv").symlink_to("kept.csv")
    call("compare", "coverage_v0", "fixed", *SITE, "--episodes", 1, "--out", "link.csv")
    assert Path("link.csv").is_symlink() and Path("kept.csv").read_text().startswith("policy,seed")
    assert stat.S_IMODE(Path("kept.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["users.csv", "scenario.yaml", "map.png", "plan.geojson"])
def test_a_plan_replaces_a_strangers_file_only_when_told(call, name):
    Path(name).write_text('{"features": []}')
    before = contents()
    printed = call("plan", "site.csv", "--uavs", 1, "--out", ".", status=2)
    assert f"already has {name}" in printed and "--overwrite" in printed and contents() == before
    call("plan", "site.csv", "--uavs", 1, "--out", ".", "--overwrite")
    assert Path(name).read_bytes() != before[Path(name)]


def test_planning_again_into_a_plans_folder(call):
    shutil.copytree(OLD / "plan", "plan")
    Path("plan/notes.txt").write_text("mine")
    for margin_db in 3, 4:
        before = Path("plan/plan.geojson").read_text()
        call("plan", "site.csv", "--uavs", 1, "--margin-db", margin_db, "--out", "plan")
        assert Path("plan/plan.geojson").read_text() != before
    assert Path("plan/notes.txt").read_text() == "mine"


def test_the_benchmark_keeps_earlier_figures(call):
    Path("benchmark.csv").write_text("mine")
    assert "--overwrite" in call("benchmark", "--out", ".", status=2)


def test_another_study_needs_overwrite_and_then_leaves_nothing_of_the_first(call):
    figures = {"first": {"kind": "bars"}, "shot": {"kind": "snapshot", "method": "b"}}
    call("study", study("one.yaml", figures=figures), "--out", "out")
    Path("out/photo.png").write_text("mine")
    before, other = contents(Path("out")), study("other.yaml", episodes=4, figures={"second": {"kind": "bars"}})
    for flags in (), ("--plot-only",):
        assert "--overwrite" in call("study", other, "--out", "out", *flags, status=2)
    assert contents(Path("out")) == before
    call("study", other, "--out", "out", "--overwrite")
    assert {file.name for file in Path("out").glob("*.p??")} == {"second.png", "second.pdf", "photo.png"}
    assert not Path("out/snapshots.csv").exists()


def test_a_study_stays_itself_when_edited_or_moved(call):
    call("study", study("one.yaml", figures={"first": {"kind": "bars"}}), "--out", "out")
    call("study", study("one.yaml", title="Better"), "--out", "out")
    call("study", Path("one.yaml").rename("moved.yaml"), "--out", "out")
    assert Path("out/README.md").read_text().startswith("# Better") and not list(Path("out").glob("first.*"))
    Path("out/photo.png").write_text("mine")
    with_photo = study("moved.yaml", figures={"photo": {"kind": "bars"}})
    assert "already has photo.png" in call("study", with_photo, "--out", "out", status=2)


def test_a_study_spares_a_strangers_files(call):
    Path("README.md").write_text("# Mine\n")
    Path("summary.csv").write_text("a,b\n1,2\n")
    assert "already has README.md, summary.csv" in call("study", study("one.yaml"), "--out", ".", status=2)


def test_only_one_module_writes_files():
    writers = {"write_text", "write_bytes", "touch", "savefig", "to_csv", "to_json", "save_file"}
    found = {
        file.name
        for file in (ROOT / "uav_marl").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in writers
    }
    assert found == {"files.py"}
