"""``training.json``: how far a checkpoint's run had come. Every algorithm's checkpoints have one."""

import hashlib
import json
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from uav_marl.config.files import write
from uav_marl.config.names import class_path
from uav_marl.config.sections import Section
from uav_marl.policies.folders import PROGRESS_FILE
from uav_marl.policies.manifest import read_versioned
from uav_marl.version import __version__

FORMAT = 1


def plain(value: Any) -> Any:
    """``value`` as JSON would hold it. Classes and functions become their paths."""

    def convert(one: Any) -> Any:
        if isinstance(one, Section):
            return one.given()
        if isinstance(one, np.generic | np.ndarray):
            return one.tolist()
        return str(one) if isinstance(one, Path) else class_path(one if hasattr(one, "__qualname__") else type(one))

    return json.loads(json.dumps(value, default=convert, skipkeys=True))


def digest(settings: Any) -> str:
    return hashlib.sha256(json.dumps(plain(settings), sort_keys=True).encode()).hexdigest()[:16]


def flat_numbers(result: Mapping[str, Any], prefix: str = "") -> dict[str, float]:
    """The numbers in a nested result, under Tune's keys, such as ``env_runners/episode_return_mean``."""
    numbers: dict[str, Any] = {}
    for key, value in result.items():
        if isinstance(value, Mapping) and key != "config":
            numbers |= flat_numbers(value, f"{prefix}{key}/")
        elif isinstance(value, Real) and not isinstance(value, bool):
            numbers[f"{prefix}{key}"] = value.item() if isinstance(value, np.generic) else value
    return numbers


def write_progress(folder: Path, result: Mapping[str, Any] | None, state: Mapping[str, Any]) -> None:
    files = [file for file in folder.rglob("*") if file.is_file() and not file.name.startswith(PROGRESS_FILE)]
    state = {**state, "file_sizes": {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}}
    content = {"format": FORMAT, "package_version": __version__, **state, "result": flat_numbers(result or {})}
    write(folder / PROGRESS_FILE, json.dumps(content, indent=1))


def read_progress(checkpoint: Path) -> dict[str, Any]:
    return read_versioned(checkpoint / PROGRESS_FILE, FORMAT)


def last_result(checkpoint: Path) -> dict[str, float]:
    return read_progress(checkpoint)["result"]


def is_whole(checkpoint: Path) -> bool:
    """False for one that a crash or a broken copy has cut short."""
    try:
        sizes = json.loads((checkpoint / PROGRESS_FILE).read_bytes()).get("file_sizes", {})
        return all((checkpoint / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False
