"""What a second core gives a run and a study: ``python scripts/cores.py OUT_FOLDER``."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from commands import CORES, progress, seconds, train

from uav_marl.config.files import prepare_folder, write_csv
from uav_marl.experiments.stopping import STEPS

STUDY = {
    "env": "coverage_v0",
    "seeds": [0, 1, 2, 3],
    "methods": {"spor": {"experiment": {"run": "SPOR", "stop": {STEPS: 400_000}}}, "planner": {"policy": "planner"}},
}


def spor(folder: Path, cores: int, **config: Any) -> tuple[float, float]:
    """Steps a second while it trains, and the seconds of the whole command."""
    total_s, trial = train(CORES[:cores], "coverage/spor.yaml", folder, config)
    last = progress(trial).iloc[-1]
    return last[STEPS] / last["time_total_s"], total_s


def rows(scratch: Path) -> Iterator[tuple[str, float, float, float]]:
    (one_rate, one_s), (two_rate, two_s) = (spor(scratch / f"alone-{cores}", cores) for cores in (1, 2))
    yield "SPOR (steps/s)", one_rate, two_rate, two_rate / one_rate
    yield "SPOR, the whole command (s)", one_s, two_s, one_s / two_s

    busy = subprocess.Popen([sys.executable, "-c", f"import os; os.sched_setaffinity(0, {CORES})\nwhile True: pass"])
    try:
        one_rate, two_rate = spor(scratch / "busy-1", 2, workers=1)[0], spor(scratch / "busy-2", 2)[0]
    finally:
        busy.kill()
    yield "SPOR beside a busy process (steps/s)", one_rate, two_rate, two_rate / one_rate

    (file := scratch / "study.yaml").write_text(json.dumps(STUDY))
    one_s, two_s = (
        seconds(CORES[:cores], "study", file, "--out", scratch / f"study-{cores}", "--ray-num-cpus", cores)
        for cores in (1, 2)
    )
    yield "a study of four runs and a planner (s)", one_s, two_s, one_s / two_s


if __name__ == "__main__":
    prepare_folder(out := Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame(rows(Path(folder)), columns=["what", "using one core", "using two", "times as fast"])
    write_csv(table, out / "cores.csv", digits=4)
    print(table.to_string(index=False))
