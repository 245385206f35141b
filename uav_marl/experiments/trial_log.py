"""A trial's results on disk, in Tune's formats: ``result.json``, ``progress.csv`` and TensorBoard's events."""

import json
import math
from pathlib import Path

import pandas as pd
from tensorboardX import SummaryWriter

from uav_marl.config.files import append, write, write_csv
from uav_marl.experiments.stopping import STEPS

RESULTS_FILE = "result.json"


def read_results(folder: Path) -> pd.DataFrame:
    """A row for each of a trial's iterations."""
    return pd.DataFrame(map(json.loads, (folder / RESULTS_FILE).read_bytes().splitlines()))


class TrialLog:
    """The trial writes it itself, so that after a kill it can be cut back to the checkpoint, with no gap or repeat."""

    def __init__(self, folder: Path, resumed: dict[str, float]) -> None:
        self._folder, self._file = folder, folder / RESULTS_FILE
        # What follows the last line end was cut short.
        lines = self._file.read_text(encoding="utf-8").split("\n")[:-1] if self._file.exists() else []
        kept = [
            line for line in lines if json.loads(line)["training_iteration"] <= resumed.get("training_iteration", 0)
        ]
        write(self._file, "".join(f"{line}\n" for line in kept))
        self._events = SummaryWriter(str(folder), purge_step=int(resumed.get(STEPS, 0)) + 1, flush_secs=10)

    def add(self, result: dict[str, float]) -> None:
        result = {key: value for key, value in result.items() if math.isfinite(value)}
        append(self._file, json.dumps(result) + "\n")
        for key, value in result.items():
            self._events.add_scalar(f"ray/tune/{key}", value, int(result.get(STEPS, 0)))

    def write_table(self) -> None:
        write_csv(read_results(self._folder), self._folder / "progress.csv", digits=10)
        self._events.flush()

    def close(self) -> None:
        self._events.close()
