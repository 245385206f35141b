"""Tables on standard output, and progress on standard error. No text is read as markup."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

LOG_EVERY_S = 5

Update = Callable[[str, float, str], None]


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(str(name), justify="right" if index else "left", no_wrap=True)
    for row in rows:
        table.add_row(*(f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)  # a cut-off number would mislead


@contextlib.contextmanager
def progress() -> Iterator[Update]:
    """Gives ``update(name, share done, note)``: bars on a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        yield _log_lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    name, note = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[note]}"))
    columns = name, BarColumn(16), TaskProgressColumn(), TimeRemainingColumn(), note
    with Progress(*columns, console=Console(stderr=True), transient=True, speed_estimate_period=600) as bars:
        tasks = {}

        def update(name: str, share: float, note: str) -> None:
            if name not in tasks:
                tasks[name] = bars.add_task(name, total=1, note=note)
            bars.update(tasks[name], completed=share, note=note, visible=share < 1)

        yield update


def _log_lines() -> Update:
    started: dict[str, tuple[float, float]] = {}
    printed_at: dict[str, float] = {}

    def update(name: str, share: float, note: str) -> None:
        now = time.monotonic()
        since, first_share = started.setdefault(name, (now, share))
        if now > printed_at.setdefault(name, now) + LOG_EVERY_S or (note and (share == 1 or now == since)):
            printed_at[name] = now
            left = (
                f", {(now - since) * (1 - share) / (share - first_share):.0f} s left" if first_share < share < 1 else ""
            )
            print(f"{name}: {share:.0%}{left}  {note}".rstrip(), file=sys.stderr, flush=True)

    return update
