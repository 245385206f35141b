"""The examples in docs/extending.md, as they are written, and the manual's links and tables."""

import re
import subprocess
import sys

import pytest

from tests.cli.conftest import ROOT, small, write

BLOCKS = re.findall(r"```(python|sh)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
MODULE = "\n".join(code for _, code in BLOCKS if code.startswith("# mine.py"))


def test_the_examples_run(shell):
    (shell.folder / "mine.py").write_text(MODULE)
    python = [code for language, code in BLOCKS if language == "python" and not code.startswith("# mine.py")]
    assert len(python) == 8
    shell.run("python", "-c", "\n".join(f"exec({code!r}, {{}})" for code in python))
    assert (shell.folder / "rates.png").exists()
    shell.run("sh", "-ec", "\n".join(code for language, code in BLOCKS if language == "sh"))
    assert "learners/default_policy/drift" in shell.results("runs/mine/*")[0]
    assert shell.results("runs/collect/*")[-1]["env_runners/collected_mbit"] > 0


def test_a_plan_trains_with_a_plug_in_channel_on_a_remote_runner(shell, call):
    (shell.folder / "mine.py").write_text(MODULE)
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
