"""A study's report in Markdown, and its tables in LaTeX, from its CSV files alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from uav_marl.config.files import write
from uav_marl.evaluation.statistics import IQM, Estimate, interquartile_mean
from uav_marl.evaluation.tables import Table, escaped, latex_table, markdown_table
from uav_marl.experiments.studies.study import BASE, MAIN, Figure, Study
from uav_marl.experiments.studies.tables import TOTAL_COST, read_table

REPORT_FILE = "README.md"
QUICK_NOTICE = "**A quick run: it shows that the study works, and its numbers mean nothing.**"
IQM_NOTICE = (
    "IQM is the interquartile mean of the seeds' rewards, which leaves out the best and the worst quarter of them. Its "
    "interval is a bootstrap over the seeds alone, and with fewer than ten it is too narrow."
)
KEPT_NOTICE = (
    "Each training seed draws one layout of users, and keeps it for training and testing. Every method is tested on "
    "each of these layouts, so the intervals count the spread between layouts too."
)


def table_file(case: str) -> str:
    return f"table-{case}.tex"


def method_table(folder: Path, case: str, columns: Sequence[str] = (), with_iqm: bool = True) -> Table:
    """The methods at a case's own settings. The interquartile mean is over training seeds, of each one's mean."""
    summary, runs = (
        table[(table["case"] == case) & (table["sweep"] == BASE)]
        for table in (read_table(folder, "summary"), read_table(folder, "runs"))
    )
    metrics = list(columns) or [metric for metric in summary["metric"].unique() if metric != TOTAL_COST]
    cells: dict[Any, object] = {
        (row["method"], row["metric"]): Estimate(row["mean"], row["half_width"]) for row in summary.to_dict("records")
    }
    if with_iqm and runs["method"].duplicated().any():
        metrics.insert(metrics.index("reward") + 1 if "reward" in metrics else len(metrics), IQM)
        cells |= {(one, IQM): interquartile_mean(own["reward"]) for one, own in runs.groupby("method")}
    methods = summary["method"].unique()
    return Table(["method", *metrics], [[one, *(cells[one, metric] for metric in metrics)] for one in methods])


def claims_table(study: Study, claims: pd.DataFrame) -> str:
    reasons = {(claim.text, case): claim.reason_in(case) for claim in study.claims for case in claim.cases}
    first_case = {claim.text: claim.cases[0] for claim in study.claims}  # tables of format 1 have no cases
    by_case = any(len(claim.cases) > 1 for claim in study.claims)
    rows = []
    for row in claims.to_dict("records"):
        case = row.get("case", first_case.get(row["claim"], ""))
        ours = f"{Estimate(row['mean'], row['half_width'])} {row['unit']} {row['worst_case']}"
        why_not = "" if row["verdict"] == "holds" else reasons.get((row["claim"], case), "")
        rows.append([row["claim"], row["paper"], *[case] * by_case, ours, row["verdict"], why_not])
    return markdown_table(["claim", "paper", *["case"] * by_case, "ours", "verdict", "why not"], rows)


def _caption(study: Study, figure: Figure, summary: pd.DataFrame) -> str:
    case = study.all_cases[figure.case]
    if figure.kind == "learning":
        return (
            "Training episodes, with exploration; bands are over seeds. Level lines with open marks were not trained."
        )
    if figure.kind == "snapshot":
        return f"{figure.method} in the last slot of the episode with seed 0. The circle is its reach."
    rows = summary[(summary["case"] == figure.case) & (summary["sweep"] == (figure.sweep or BASE))]
    caption = f"{rows['episodes'].max():,} episodes; up to {rows['runs'].max()} training seeds."
    if figure.sweep:
        sweep = case.sweeps[figure.sweep]
        kept = [name for name, one in case.methods.items() if one.experiment and name not in sweep.retrain + sweep.skip]
        changes = "".join(f", with {key} {value}" for key, value in sweep.config.items())
        caption += f" Retrained at each point{changes}: {', '.join(sweep.retrain)}." * bool(sweep.retrain)
        caption += f" Evaluated as trained at the default settings: {', '.join(kept)}." * bool(kept)
    return caption


def write_report(study: Study, folder: Path, quick: bool) -> None:
    summary = read_table(folder, "summary")
    base = summary[summary["sweep"] == BASE]
    parts = [
        f"# {escaped(study.title)}",
        QUICK_NOTICE * quick,
        escaped(study.about),
        f"Numbers are means per slot over {base['episodes'].max():,} episodes that every method shares and none "
        f"trained on, with 95% intervals. For trained methods these count the spread between "
        f"{base['runs'].max()} training seeds as well as between episodes, and the most likely action is taken.",
        IQM_NOTICE * bool(base["runs"].max() > 1),
    ]
    if study.claims:
        parts += [
            "## Claims",
            "A claim holds if our whole interval bears it out, and is unclear if a part does. Differences are paired "
            "by episode and training seed. Where a claim covers several points or rivals, it is judged on the "
            "worst interval, which is shown.",
            claims_table(study, read_table(folder, "claims")),
        ]
    for name, case in study.all_cases.items():
        parts += [f"## {'Methods' if name == MAIN else escaped(name)}", KEPT_NOTICE * case.keep_layout]
        if (episodes := base.loc[base["case"] == name, "episodes"].max()) < base["episodes"].max():
            parts.append(f"This case has {episodes:,} episodes.")
        table, tex = method_table(folder, name, case.columns), table_file(name)
        about = f"{study.title}, case {name}: means per slot with 95% intervals, over {episodes:,} episodes."
        write(folder / tex, latex_table(*table, f"{about} {QUICK_NOTICE * quick}"))
        parts += [markdown_table(*table), f"The same table as [LaTeX]({tex})"]
        for file, figure in study.figures.items():
            if figure.case == name:
                caption = escaped(f"{figure.caption} {_caption(study, figure, summary)}")
                parts += [f"![{escaped(file)}]({file}.png)", f"{caption} [PDF]({file}.pdf)"]
    if study.references:
        parts += ["## References", "\n".join(f"- {escaped(one)}" for one in study.references)]
    write(folder / REPORT_FILE, "\n\n".join(filter(None, parts)) + "\n")


def is_quick(folder: Path) -> bool:
    report = folder / REPORT_FILE
    return report.exists() and QUICK_NOTICE in report.read_text(encoding="utf-8")
