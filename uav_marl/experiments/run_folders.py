"""An experiment's runs in the storage path, ``name``, ``name-2`` and so on, and what each was made with."""

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import filelock

from uav_marl.config import files
from uav_marl.config.errors import InputError
from uav_marl.experiments.sources import Sources
from uav_marl.policies.manifest import read_versioned
from uav_marl.training.rllib.inheritance import FIRST_RELEASE
from uav_marl.training.rllib.progress import FORMAT
from uav_marl.version import __version__

RUN_FILE = "run.json"
LOCK_FILE = ".lock"


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        lock = filelock.FileLock(folder / LOCK_FILE, timeout=0).acquire()
    except filelock.Timeout:
        raise InputError(f"another process is training in {folder}") from None
    with lock:
        yield


def _record(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / RUN_FILE, FORMAT) if (folder / RUN_FILE).exists() else {}


def began_with(folder: Path) -> str:
    """The release that started the run. The first kept no record."""
    if record := _record(folder):
        return record.get("began_with", __version__)
    return FIRST_RELEASE if any(folder.glob("*/params.json")) else __version__


def _numbered(storage: Path, name: str, number: int) -> Path:
    return storage / (f"{name}-{number}" if number > 1 else name)


class RunFolders:
    """``name-50`` may be a run of ``name``, or of an experiment called so, such as one of the file's ``others``."""

    def __init__(
        self, storage: Path, name: str, others: Collection[str], has_our_trials: Callable[[Path], bool]
    ) -> None:
        self._storage, self._name, self._others = storage, name, set(others) - {name}

        def is_ours(folder: Path) -> bool:
            if record := _record(folder):
                return record.get("experiment") == name
            # Runs need not have a record, in format 1.
            return folder.name not in self._others and (folder.name == name or has_our_trials(folder))

        pattern = re.compile(rf"{re.escape(name)}(?:-([2-9]|[1-9]\d+))?")
        found = {int(match[1] or 1): one for one in storage.glob("*/") if (match := pattern.fullmatch(one.name))}
        self._newest = max((number for number, folder in found.items() if is_ours(folder)), default=0)

    def newest(self) -> Path | None:
        return _numbered(self._storage, self._name, self._newest) if self._newest else None

    def new(self) -> Path:
        folders = (_numbered(self._storage, self._name, number) for number in itertools.count(self._newest + 1))
        while True:
            if (folder := next(folders)).name not in self._others:
                with contextlib.suppress(FileExistsError):
                    folder.mkdir()
                    return folder


def check_unchanged(folder: Path, sources: Sources) -> None:
    if changed := [name for digest, name in _record(folder).get("sources", {}).items() if digest not in sources]:
        raise InputError(
            f"--resume: {', '.join(changed)} has changed since the run in {folder} began; leave the flag out to start "
            "afresh, or go on in a new run with --restore"
        )


@contextlib.contextmanager
def training_in(folder: Path, name: str, sources: Sources) -> Iterator[None]:
    """A run that never started is removed, or it would hide the one before it from ``--resume``."""
    try:
        with _locked(folder):
            record = {"format": FORMAT, "experiment": name, "sources": sources, "began_with": began_with(folder)}
            files.write(folder / RUN_FILE, json.dumps(record, indent=1) + "\n")
            yield
    finally:
        if {one.name for one in folder.iterdir()} <= {RUN_FILE, LOCK_FILE}:
            for one in list(folder.iterdir()):
                one.unlink()
            folder.rmdir()
