"""Looking up what users name: built-in things, and their own classes as ``"package.module:Class"``."""

import difflib
import pkgutil
import re
from collections.abc import Iterable
from typing import Any

from uav_marl.config.errors import InputError


def suggest(name: object, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, and all of them if they are few."""
    valid = list(valid)
    by_lower = {option.lower(): option for option in valid}
    few = len(valid) <= 16
    nearest = difflib.get_close_matches(str(name).lower(), by_lower, n=1, cutoff=0.4 if few else 0)
    parts = [f"Did you mean {by_lower[nearest[0]]!r}?"] if nearest else []
    if few:
        parts.append(f"Allowed: {', '.join(valid) or 'nothing'}.")
    return " ".join(parts)


def is_class_path(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"[\w.]+:[\w.]+", name) is not None


def class_path(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def import_object(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {path!r}: {error}") from error


def import_class(path: str, base: type = object) -> type[Any]:
    """The class at ``"package.module:Class"``, which must derive from ``base``."""
    found = import_object(path)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{path!r} is not a subclass of {base.__module__}.{base.__qualname__}")
    return found


def class_paths(settings: Any) -> list[str]:
    """Every ``"package.module:Class"`` among nested settings."""
    if isinstance(settings, dict | list):
        values = settings.values() if isinstance(settings, dict) else settings
        return [path for value in values for path in class_paths(value)]
    return [settings] if is_class_path(settings) else []
