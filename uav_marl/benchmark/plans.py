"""Timing ``uav-marl plan`` as a user runs it, on made-up sites or on the user's own."""

import shlex
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from uav_marl.benchmark.terrain import MIDDLE_DEG, write_mountains
from uav_marl.benchmark.workloads import Work
from uav_marl.config import files
from uav_marl.config.errors import InputError

_MAIN = "from uav_marl.cli.main import uav_marl; uav_marl()"
KM_PER_DEG = np.array([111.1, 78.8])

# Rows, the side of their square in km, the mean people of a row, and what is asked.
SITES = {
    "30 shelters, 3,000 people": (30, 15, 100, "--service 0.95"),
    "10,000 homes, 30,000 people": (10_000, 5, 3, "--service 0.95"),
    "1,000 blocks, 300,000 people": (1000, 12, 300, "--uavs 100"),
    "1,000 blocks, 3 million people": (1000, 12, 3000, "--uavs 100"),
    "100,000 homes, 10 million people": (100_000, 50, 100, "--uavs 256"),
}
# These have a base in their middle, and a raster with so many cells along each side.
IN_MOUNTAINS = {
    "30 shelters, in mountains": (30, 12, 100, "--uavs 20", 1200),
    "the same, on a raster of 20,000 × 20,000": (30, 12, 100, "--uavs 20", 20_000),
    "10,000 homes, in mountains": (10_000, 5, 3, "--uavs 40", 1200),
}


def _planning(arguments: list[str]) -> Work:
    def work() -> float:
        with tempfile.TemporaryDirectory() as out:
            run = subprocess.run([sys.executable, "-c", _MAIN, "plan", *arguments, "--out", out], capture_output=True)
        if run.returncode:
            raise InputError(f"plan {shlex.join(arguments)}: {run.stderr.decode(errors='replace').splitlines()[-1]}")
        return 1

    return work


def _made_up(rows: int, side_km: float, people: int, asked: str, cells: int = 0) -> Work:
    folder, random = tempfile.TemporaryDirectory(), np.random.default_rng(0)
    corner, flags = np.array([45, 10]), asked.split()
    if cells:
        write_mountains(raster := Path(folder.name, "mountains.tif"), cells)
        corner = MIDDLE_DEG[::-1] - side_km / 2 / KM_PER_DEG
        flags += ["--terrain", str(raster), "--base", "{1},{0}".format(*MIDDLE_DEG)]
    degrees = corner + random.uniform(0, side_km, (rows, 2)) / KM_PER_DEG
    counts = random.multinomial(rows * (people - 1), random.dirichlet(np.full(rows, 2))) + 1
    lines = (
        f"{latitude:.6f},{longitude:.6f},{count}" for (latitude, longitude), count in zip(degrees, counts, strict=True)
    )
    files.write(path := Path(folder.name, "site.csv"), "\n".join(["latitude,longitude,people", *lines]))
    work = _planning([str(path), *flags])
    weakref.finalize(work, folder.cleanup)
    return work


def cases(own: list[str]) -> dict[tuple[str, str], Callable[[], Work]]:
    """By the site and what is asked. Each of ``own`` is a file and the flags for it."""
    made_up = {(name, site[3]): partial(_made_up, *site) for name, site in (SITES | IN_MOUNTAINS).items()}
    given = [words for words in map(shlex.split, own) if words]
    return made_up | {(Path(words[0]).name, shlex.join(words[1:])): partial(_planning, words) for words in given}
