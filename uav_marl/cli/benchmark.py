"""``benchmark``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from uav_marl.cli import options, output
from uav_marl.config.errors import InputError


def benchmark(
    only: Annotated[str, typer.Option(help="Time only the rows that hold this text.")] = "",
    seconds: Annotated[
        float, typer.Option(min=0, help="For each row, at least; training gets four times as long.")
    ] = 0.5,
    plan: Annotated[
        list[str] | None, typer.Option(metavar="'FILE FLAGS'", help="A plan of your own to time too.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for benchmark.csv, plans.csv and hardware.txt.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Time the environments, policies, training, plans and start-up, on one core."""
    from uav_marl.benchmark import plans, timing
    from uav_marl.config import files

    cases = [case for case in timing.cases() if only.lower() in " ".join(case[:3]).lower()]
    sites = {
        key: make for key, make in plans.cases(plan or []).items() if only.lower() in " ".join(["sites", *key]).lower()
    }
    if not cases and not sites:
        raise InputError(f"--only: no row holds {only!r}; try coverage, default, batch, act, train or sites")
    if out:
        files.claim_folder(
            out, ["benchmark.csv"] * bool(cases) + ["plans.csv"] * bool(sites) + ["hardware.txt"], overwrite
        )
    rates: list[list[Any]] = []
    times: list[list[Any]] = []
    with output.progress() as update:
        for case in cases:
            update("benchmark", len(rates) / (len(cases) + len(sites)), " ".join(case[:3]))
            rates.append([*case[:3], *timing.measure(case.make, seconds * (4 if case.what.startswith("train") else 1))])
        for key, make in sites.items():
            update("benchmark", (len(rates) + len(times)) / (len(cases) + len(sites)), " ".join(key))
            per_s, peak_mb = timing.measure(make, seconds)
            times.append([*key, 1 / per_s, peak_mb])
    print(f"{timing.hardware()}\nRates are steps of one world, frames or starts, per second.")
    for name, header, rows in (
        ("benchmark.csv", ["scenario", "size", "what", "per_s", "peak_mb"], rates),
        ("plans.csv", ["site", "asked", "time_s", "peak_mb"], times),
    ):
        if rows:
            output.print_table(header, ([*row[:-2], f"{row[-2]:,.1f}", f"{row[-1]:,.0f}"] for row in rows))
        if rows and out:
            import pandas as pd  # not before: a new process starts with this one's peak memory

            files.write_csv(pd.DataFrame(rows, columns=header), out / name, digits=4)
    if out:
        files.write(out / "hardware.txt", f"{timing.hardware()}\n")
