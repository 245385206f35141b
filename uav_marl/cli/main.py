"""The two programs: ``rllib``, with the commands that Ray used to ship, and ``uav-marl``, with those and the rest."""

import codecs
import io
import os
import signal
import sys
from pathlib import Path

import typer

from uav_marl.cli import benchmark, node, plan, policies, study, train
from uav_marl.config import reads
from uav_marl.config.errors import InputError, TrainingError
from uav_marl.version import __version__


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"uav-marl {__version__}")
        raise typer.Exit


def _app(description: str) -> typer.Typer:
    app = typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def _options(
        version: bool = typer.Option(False, "--version", callback=_print_version, help="Show the version."),
    ) -> None: ...

    app.command(context_settings={"ignore_unknown_options": True})(train.train)
    app.command()(policies.evaluate)
    return app


def _nearest_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].replace("−", "-").replace("±", "+/-").replace("…", "...")
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _end(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second one must not cut the clean-up short
    sys.exit(128 + number)


def _run(app: typer.Typer) -> None:
    sys.path.append(str(Path.cwd()))  # so that "module:Class" finds a file in the current folder
    # These networks are too small to gain from torch's threads, which on a busy machine spin and slow all down.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    codecs.register_error("nearest_ascii", _nearest_ascii)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="nearest_ascii")  # a console that is not UTF-8 lacks some of our signs
    signal.signal(signal.SIGTERM, _end)
    reads.watch()
    try:
        app()
    except (InputError, TrainingError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError as error:
        print(f"error: out of memory; try fewer users, UAVs or worlds. {error}".strip(), file=sys.stderr)
        sys.exit(1)


def rllib() -> None:
    _run(_app("Train and evaluate policies for the uav-marl scenarios."))


def uav_marl() -> None:
    app = _app("Drones that restore communications after a disaster: train, compare and plan.")
    for command in policies.compare, policies.render, policies.export, study.study, plan.plan, benchmark.benchmark:
        app.command()(command)
    app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(node.node)
    _run(app)
