"""The files that a command reads. They must not be written over, and results depend on them.

Python's audit events tell of them, so the list is whole whichever library, or user's module, does the reading.
"""

import functools
import os
import site
import sys
import sysconfig
from collections import defaultdict
from pathlib import Path
from types import FrameType
from typing import Any

_read: set[str] = set()
_read_by_code: dict[str, set[str]] = defaultdict(set)  # it outlasts a command, as an imported module does


@functools.cache
def _library_folders() -> tuple[str, ...]:
    folders = [*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), site.getusersitepackages()]
    folders += [*site.getsitepackages(), str(Path(__file__).parents[1])]
    return tuple(f"{form}{os.sep}" for folder in folders for form in (folder, os.path.realpath(folder)))


def is_library(file: str | Path) -> bool:
    """Whether it belongs to Python, to this package or to an installed one, and so is not the user's own."""
    return str(file).startswith(_library_folders())


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and isinstance(arguments[0], str | os.PathLike):
        path, _, flags = arguments
        if not flags & (os.O_WRONLY | os.O_RDWR) and not is_library(path):
            note(Path(path))


def note(path: Path) -> None:
    """Counts a file as read, by each piece of code that is now running. What an import reads is the module's own."""
    _read.add(file := str(path.absolute()))
    frame: FrameType | None = sys._getframe()
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        _read_by_code[frame.f_code.co_filename].add(file)
        frame = frame.f_back


@functools.cache
def _listen() -> None:
    _library_folders()  # before, since finding them opens files
    sys.addaudithook(_on_event)


def watch() -> None:
    """Starts a command's list."""
    _listen()
    _read.clear()


def is_input(path: Path) -> bool:
    """Whether the command has read or imported this file, under any name."""
    if not path.is_file():
        return False
    modules = (vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__"))
    files = [Path(file) for file in [*_read, *modules] if isinstance(file, str) and not is_library(file)]
    return any(file.is_file() and file.samefile(path) for file in files)


def read_by(source: Path) -> set[Path]:
    """The files that the code in ``source`` has read so far. Those of the system, as in /proc, have no size."""
    names = [code for code in list(_read_by_code) if Path(code).absolute() == source.absolute()]
    files = {Path(file) for code in names for file in _read_by_code[code]}
    return {file for file in files if file.is_file() and file.stat().st_size}
