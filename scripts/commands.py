"""Running this package's commands on chosen cores, for the scripts that time them."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

TUNING = Path(__file__).parents[1] / "tuning"
CORES = sorted(os.sched_getaffinity(0))[:2]


def start(cores: Sequence[int], *arguments: Any, **options: Any) -> "subprocess.Popen[bytes]":
    command = [Path(sys.executable).with_name("uav-marl"), *map(str, arguments)]
    return subprocess.Popen(command, preexec_fn=lambda: os.sched_setaffinity(0, cores), **options)


def seconds(cores: Sequence[int], *arguments: Any) -> float:
    """Of the whole command."""
    began = time.perf_counter()
    process = start(cores, *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    printed, _ = process.communicate()
    if process.returncode:
        sys.exit(printed.decode())
    return time.perf_counter() - began


def train(cores: Sequence[int], file: str, folder: Path, config: dict[str, Any], *flags: Any) -> tuple[float, Path]:
    """The command's seconds, and the trial's folder."""
    total_s = seconds(
        cores, "train", "file", TUNING / file, "--storage-path", folder, "--config", json.dumps(config), *flags
    )
    (results,) = folder.glob("*/*/progress.csv")
    return total_s, results.parent


def progress(trial: Path) -> pd.DataFrame:
    return pd.read_csv(trial / "progress.csv")
