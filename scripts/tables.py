"""Fills the ``<!-- table: NAME … -->`` blocks of the README and the manual from ``results/``.

With ``--check`` it writes nothing, and fails if a block is out of date.
"""

import re
import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from uav_marl.config.files import plain_text
from uav_marl.evaluation.statistics import Estimate
from uav_marl.evaluation.tables import markdown_table
from uav_marl.experiments.studies.report import method_table
from uav_marl.experiments.studies.study import BASE, read_study
from uav_marl.experiments.studies.tables import read_table

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results"


def _rewards(study: str) -> dict[tuple[str, str], Estimate]:
    rows = read_table(RESULTS / study, "summary").query(f"sweep == '{BASE}' and metric == 'reward'")
    return {(row["case"], row["method"]): Estimate(row["mean"], row["half_width"]) for row in rows.to_dict("records")}


def headline() -> str:
    coverage, offloading, relay = map(_rewards, ("spor", "madrl-zx", "relay"))
    names = [
        ("spor-set", "mappo-set", "mappo-set"),
        ("planner", "planner", "planner"),
        ("spor", "madrl-zx", "static"),
        ("ddpg", "ddpg", "greedy"),
        ("centre", "hotspots", "mappo"),
        ("fixed", "random", "random"),
    ]
    rows = (
        [one, coverage["fresh", one], two, offloading["main", two], three, relay["main", three]]
        for one, two, three in names
    )
    return markdown_table(["coverage", "reward", "offloading", "reward", "relay", "reward"], rows)


def methods(study: str, case: str) -> str:
    columns = read_study(ROOT / f"tuning/studies/{study}.yaml").all_cases[case].columns
    return markdown_table(*method_table(RESULTS / study, case, columns, with_iqm=False))


def verdicts(study: str, case: str) -> str:
    claims = read_table(RESULTS / study, "claims").query("case == @case and paper != 'none'")
    held, failed, unclear = ((claims["verdict"] == verdict).sum() for verdict in ("holds", "does not hold", "unclear"))
    counts = f"holds: {held}; does not hold: {failed}; unclear: {unclear}"
    return f"Verdicts on the paper's claims, from [the report]({study}/README.md): {counts}."


def cases(study: str) -> str:
    rewards = _rewards(study)
    names, policies = (list(dict.fromkeys(part)) for part in zip(*rewards, strict=True))
    return markdown_table(
        ["", *policies], ([case, *(rewards.get((case, one), "") for one in policies)] for case in names)
    )


def peers(short: str = "") -> str:
    table = pd.read_csv(RESULTS / "benchmark/peers.csv")
    if short:
        table = table[table["what"].str.contains("PettingZoo|compiled|SPOR")]
    rows = table.itertuples(index=False)
    cells = (
        [what, f"{ours:,.0f}", against, f"{theirs:,.0f}", f"{ratio:,.1f}×"]
        for what, ours, against, theirs, ratio in rows
    )
    return markdown_table(["what", "uav-marl", "against", "theirs", "ratio"], cells)


def hardware() -> str:
    return f"Measured on: {(RESULTS / 'benchmark/hardware.txt').read_text().strip()}."


def benchmark() -> str:
    table = pd.read_csv(RESULTS / "benchmark/benchmark.csv", keep_default_na=False)
    table["cell"] = [
        f"{rate:,.{int(rate < 100)}f} ({peak:,.0f} MB)"
        for rate, peak in zip(table["per_s"], table["peak_mb"], strict=True)
    ]
    parts = []
    for scenario, rows in table.groupby("scenario", sort=False):
        cells, sizes = rows.set_index(["what", "size"])["cell"], rows["size"].unique()
        lines = ([what, *(cells.get((what, size), "") for size in sizes)] for what in rows["what"].unique())
        parts.append(markdown_table([scenario, *(size or "per second" for size in sizes)], lines))
    return "\n\n".join(parts)


def plans() -> str:
    rows = pd.read_csv(RESULTS / "benchmark/plans.csv", converters={"asked": plain_text}).itertuples(index=False)
    cells = ([site, asked, f"{time_s:.1f}", f"{peak_mb:,.0f}"] for site, asked, time_s, peak_mb in rows)
    return markdown_table(["site", "asked", "seconds", "peak MB"], cells)


def timings(name: str) -> str:
    table = pd.read_csv(RESULTS / f"benchmark/{name}.csv")
    rows = (
        [cell if isinstance(cell, str) else f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}" for cell in row]
        for row in table.itertuples(index=False)
    )
    return markdown_table(list(table.columns), rows)


def searches() -> str:
    parts = []
    for file in sorted(RESULTS.glob("search/*.csv")):
        table = pd.read_csv(file).drop(columns="folder")
        rows = (
            [f"{cell:.4g}" if isinstance(cell, float) else cell for cell in row]
            for row in table.head(3).itertuples(index=False)
        )
        whole = (table["steps"] == table["steps"].max()).sum()
        parts += [
            f"`{file.stem}.yaml`, where {whole} of {len(table)} trials ran to the end:",
            markdown_table(list(table.columns), rows),
        ]
    return "\n\n".join(parts)


TABLES: dict[str, Callable[..., str]] = {
    make.__name__: make
    for make in (headline, methods, verdicts, cases, peers, hardware, benchmark, plans, timings, searches)
}


def _filled(block: re.Match[str]) -> str:
    name, *arguments = block[1].split()
    return f"<!-- table: {block[1]} -->\n{TABLES[name](*arguments)}\n<!-- end -->"


if __name__ == "__main__":
    for page in ROOT / "README.md", RESULTS / "README.md", *ROOT.glob("docs/*.md"):
        old = page.read_text(encoding="utf-8")
        new = re.sub(r"<!-- table: (.*?) -->.*?<!-- end -->", _filled, old, flags=re.DOTALL)
        if new != old and "--check" in sys.argv:
            sys.exit(f"{page} is out of date: run python scripts/tables.py")
        elif new != old:
            page.write_text(new, encoding="utf-8")
