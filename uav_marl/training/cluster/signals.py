"""Ending a run in good order on Ctrl-C, and on the SIGTERM that schedulers send, often to all of a job's processes."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

# Tune itself stops on the first, and on SIGUSR1 where there is one.
ENDINGS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]

_HAS_MASKS = hasattr(signal, "pthread_sigmask")


@contextlib.contextmanager
def sparing_ray() -> Iterator[None]:
    """For starting Ray. Its processes inherit a blocked SIGTERM, and so live until the trials have been saved.

    This process keeps its own handler, which Ray replaces by one that aborts.
    """
    handler = signal.getsignal(signal.SIGTERM)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM}) if _HAS_MASKS else ()
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)
        if _HAS_MASKS:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def unblock_for_children() -> None:
    """For a worker that runs users' code. It still sits out a SIGTERM, but a program that it starts obeys one."""
    in_main = threading.current_thread() is threading.main_thread()
    if _HAS_MASKS and in_main and signal.SIGTERM in signal.pthread_sigmask(signal.SIG_BLOCK, ()):
        signal.signal(signal.SIGTERM, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})


class Ending:
    """Tune answers Ctrl-C by stopping the trials in good order, but hears no SIGTERM, and does not tell what came."""

    def __init__(self) -> None:
        self._number: int | None = None

    def listen(self) -> None:
        """Once Tune has set its handler."""
        if callable(tunes_own := signal.getsignal(signal.SIGINT)):

            def note(number: int, frame: Any) -> None:
                self._number = self._number or number
                tunes_own(number, frame)

            for number in ENDINGS:
                signal.signal(number, note)

    def __enter__(self) -> "Ending":
        self._handlers = {number: signal.getsignal(number) for number in ENDINGS}
        return self

    def __exit__(self, *error: Any) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if self._number:
            raise KeyboardInterrupt if self._number == signal.SIGINT else SystemExit(128 + self._number)
