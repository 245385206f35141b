"""The errors that users are meant to read."""


class InputError(ValueError):
    """Something that the caller gave is wrong. The commands print it without a traceback, and exit with status 2."""


class TrainingError(RuntimeError):
    """A run could not go on. The commands print it without a traceback, and exit with status 1."""
