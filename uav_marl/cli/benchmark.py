"""``benchmark``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from uav_marl.cli import options, output
from uav_marl.errors import InputError


def benchmark(
    only: Annotated[str, typer.Option(help="Time only the rows that hold this text.")] = "",
    seconds: Annotated[
        float, typer.Option(min=0, help="For each row, at least; training gets four times as long.")
    ] = 0.5,
    out: Annotated[Path | None, typer.Option(help="A folder for benchmark.csv and hardware.txt.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Time the environments, policies, training and start-up, on one core."""
    from uav_marl import files
    from uav_marl.benchmark import timing

    cases = [case for case in timing.cases() if only.lower() in " ".join(case[:3]).lower()]
    if not cases:
        raise InputError(f"--only: no row holds {only!r}; try coverage, default, batch, act or train")
    if out:
        files.claim_folder(out, ["benchmark.csv", "hardware.txt"], overwrite)
    rows: list[list[Any]] = []
    with output.progress() as update:
        for case in cases:
            update("benchmark", len(rows) / len(cases), " ".join(case[:3]))
            rows.append([*case[:3], *timing.measure(case.make, seconds * (4 if case.what.startswith("train") else 1))])
    print(f"{timing.hardware()}\nRates are steps of one world, frames or starts, per second.")
    header = ["scenario", "size", "what", "per_s", "peak_mb"]
    output.print_table(header, ([*row[:3], f"{row[3]:,.1f}", f"{row[4]:,.0f}"] for row in rows))
    if out:
        import pandas as pd  # not before: a new process starts with this one's peak memory

        files.write_csv(pd.DataFrame(rows, columns=header), out / "benchmark.csv", digits=4)
        files.write(out / "hardware.txt", f"{timing.hardware()}\n")
