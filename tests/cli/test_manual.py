"""The guides' examples, as they are written, and the manual's links and tables."""

import re
import subprocess
import sys

import pytest

import uav_marl
from tests.cli.conftest import ROOT, small, write


def followed(shell, page, skip=()):
    """Saves the blocks that begin with a file's name, and returns the others as two programs: Python's and sh's."""
    blocks = re.findall(r"```(python|sh|yaml)\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    python, sh = [], []
    for language, code in blocks:
        if named := re.match(r"# (\w+\.\w+)\n", code):
            with (shell.folder / named[1]).open("a") as file:
                file.write(code)
        elif not any(word in code for word in skip):
            (python if language == "python" else sh).append(code)
    return "\n".join(f"exec({code!r}, {{}})" for code in python), "\n".join(sh)


def test_the_tutorial_goes_as_it_says(shell):
    python, sh = followed(shell, "tutorial.md", skip=["pip install"])
    shell.run("sh", "-ec", sh)
    assert "In the last slot it served" in shell.run("python", "-c", python)
    assert {"table.tex", "flight.pdf", "flight.html", "rates.png"} <= {file.name for file in shell.folder.iterdir()}
    policies = {name: shell.folder / "runs" / name for name in ("first", "fair")}
    means = uav_marl.evaluate("coverage_v0", policies, 50).groupby("policy").mean()
    assert means["reward"]["first"] == pytest.approx(0.74, abs=0.015)
    assert means["rate_fairness"]["first"] < 0.1 and means["rate_fairness"]["fair"] > 0.9
    assert means["throughput_mbps"]["fair"] < means["throughput_mbps"]["first"] / 2


def test_the_variants_run(shell):
    python, sh = followed(shell, "extending.md")
    assert python.count("exec(") == 4
    shell.run("python", "-c", python)
    shell.run("sh", "-ec", sh)
    assert "learners/default_policy/drift" in shell.results("runs/mine/*")[0]


def test_the_scenario_of_ones_own_runs(shell):
    python, sh = followed(shell, "own-scenario.md")
    assert "Passed Parallel API test" in shell.run("python", "-c", python)
    random, rule = re.findall(r"^reward +(\S+) ± \S+ +(\S+)", shell.run("sh", "-ec", sh), re.MULTILINE)[-1]
    assert float(rule) > float(random) and shell.results("runs/collect/*")[-1]["env_runners/collected_mbit"] > 0


def test_other_trainers_learn(shell):
    python, _ = followed(shell, "other-tools.md", skip=["benchmarl"])
    assert python.count("assert ") == 2
    shell.run("python", "-c", python)


def test_an_export_runs_and_reports_to_nobody(shell):
    python, sh = followed(shell, "export.md")
    shell.env = {key: value for key, value in shell.env.items() if not key.startswith(("ORT_", "XDG_", "CI"))}
    assert "in 120 of 120 decisions" in shell.run("sh", "-ec", sh)
    assert "steers by heading_speed" in shell.run("python", "-c", python)
    assert not list((shell.folder / "home").rglob("*onnxruntime*"))  # where it would keep its reports


def test_a_plan_trains_with_a_plug_in_channel_on_a_remote_runner(shell, call):
    followed(shell, "extending.md")
    call("plan", ROOT / "examples/shelters.csv", "--uavs", 2, "--out", "plan")
    env_config = {"slots": 5, "users": {"count": 20}, "channel": {"kind": "mine:PowerLaw"}}
    experiment = small(iterations=2, num_env_runners=1, network="set", model_config={}, env_config=env_config)
    write(shell.folder / "one.yaml", one={**experiment, "env": "plan/scenario.yaml"})
    assert "Policy: " in shell.run("rllib", "train", "file", "one.yaml", "--ray-num-cpus", 2)
    assert shell.results()[-1]["fault_tolerance/num_healthy_workers"] == 1


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "results/README.md", *ROOT.glob("docs/*.md")], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def test_the_tables_are_those_of_the_results():
    subprocess.run([sys.executable, ROOT / "scripts/tables.py", "--check"], check=True)
