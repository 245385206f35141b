"""The errors that users are meant to read."""

from pathlib import Path


class InputError(ValueError):
    """Something that the caller gave is wrong. The commands print it without a traceback, and exit with status 2."""


class TrainingError(RuntimeError):
    """A run could not go on. The commands print it without a traceback, and exit with status 1."""


def read_bytes(path: Path, limit_mb: int = 200) -> bytes:
    """A file that the user named, or an `InputError` that says why not."""
    try:
        if path.stat().st_size > limit_mb * 1e6:
            raise InputError(f"{path}: larger than the limit of {limit_mb} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
