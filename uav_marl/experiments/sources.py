"""The user's own code and data behind a result. It is not used again once any of them has changed."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from uav_marl.config import reads

Sources = dict[str, str]  # each file's name, by a digest of its content

_BY_VERSION = ("uav_marl", "ray", "torch", "gymnasium", "numpy", *sys.stdlib_module_names)


def sources_of(settings: Any, *files: Path | None) -> Sources:
    """The modules that ``settings`` name, the user's modules that those import, and the files that any of them reads.

    A read is known once it has happened, so the classes are to be built, and a slot played, before this.
    """
    values = list(_values(settings))
    named = {module for module in map(_module_name, values) if module and module.partition(".")[0] not in _BY_VERSION}
    code = _with_imports(named, {name.partition(".")[0] for name in named})
    data = {file for source in code for file in reads.read_by(source) if file.suffix not in (".py", ".pyc")}
    if code:  # a compiled library opens its files unseen
        data |= {Path(value) for value in values if isinstance(value, str | Path) and _is_file(value)}
    found = {_digest(_statements(file).encode()): file.name for file in sorted(code)}
    for file in sorted(data | set(filter(None, files))):
        with file.open("rb") as opened:
            found[hashlib.file_digest(opened, "sha256").hexdigest()[:16]] = file.name
    return found


def sources_of_script(script: Path, whole: bool) -> Sources:
    """Of a Python experiment file. The file itself counts, but for its ``stop``, if ``whole`` or if it has code."""
    tree = ast.parse(script.read_bytes())
    own = [name for name in _imports(tree, "") if _file(name, set())]
    found = sources_of([f"{name}:" for name in own], *reads.read_by(script) - {script.absolute()})
    if whole or any(isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda) for node in ast.walk(tree)):
        kept = [text for text in map(ast.unparse, tree.body) if not text.startswith("stop = ")]
        found[_digest("\n".join(kept).encode())] = script.name
    return found


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _statements(file: Path) -> str:
    """Without comments and layout, which change no result."""
    return ast.unparse(ast.parse(file.read_bytes()))


def _is_file(value: str | Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return Path(value).is_file()
    return False


def _values(settings: Any) -> Iterator[Any]:
    if isinstance(settings, functools.partial):
        settings = [settings.func, settings.args, settings.keywords]
    if isinstance(settings, Mapping | list | tuple | set):
        for value in settings.values() if isinstance(settings, Mapping) else settings:
            if not isinstance(value, int | float):
                yield from _values(value)
    else:
        yield settings


def _module_name(value: Any) -> str | None:
    if not isinstance(value, str):
        return getattr(value, "__module__", None)
    if ":" in value:
        return value.partition(":")[0]
    return module if (module := value.rpartition(".")[0]) in sys.modules else None


def _file(module: str, packages: set[str]) -> Path | None:
    """A module's source, if it is the user's own or belongs to one of ``packages``."""
    top = module.partition(".")[0]
    with contextlib.suppress(ImportError, ValueError, AttributeError):
        if top in _BY_VERSION or (spec := importlib.util.find_spec(top)) is None:
            return None
        if top in packages or not reads.is_library(
            spec.origin or next(iter(spec.submodule_search_locations or ()), "")
        ):
            origin = getattr(importlib.util.find_spec(module), "origin", None) or ""
            return Path(origin) if origin.endswith(".py") else None
    return None


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """Anywhere in a file, and with each ``from a import b`` as ``a.b`` too, since that may be a module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _with_imports(modules: set[str], packages: set[str]) -> set[Path]:
    waiting, seen, files = list(modules), set(), set()
    while waiting:
        if (module := waiting.pop()) and module not in seen:
            seen.add(module)
            waiting.append(parent := module.rpartition(".")[0])
            if file := _file(module, packages):
                files.add(file)
                waiting += _imports(ast.parse(file.read_bytes()), module if file.stem == "__init__" else parent)
    return files
