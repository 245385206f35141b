"""Tables of results as Markdown and LaTeX. Labels stay text, whatever signs they hold."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from uav_marl.evaluation.statistics import Estimate, Interval, summarize

_IN_LATEX = str.maketrans(
    {sign: rf"\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "−": "$-$", "`": r"\`{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
# With the booktabs package these are its rules, and without it plain ones.
_RULES = "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom"))


class Table(NamedTuple):
    header: Sequence[object]
    rows: list[Sequence[object]]


def escaped(text: object) -> str:
    """Text that Markdown will show as it is."""
    return re.sub(r"[\\`*\[\]<>|&#~]|\b_|_\b", r"\\\g<0>", " ".join(str(text).split()))


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    def cells(row: Sequence[object]) -> list[str]:
        return [str(cell) if isinstance(cell, Interval) else escaped(cell) for cell in row]

    return "\n".join(f"| {' | '.join(line)} |" for line in [cells(header), ["---"] * len(header), *map(cells, rows)])


def _latex_cell(cell: object) -> str:
    if isinstance(cell, Estimate | Interval) and str(cell) != "n/a":
        numbers = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", str(cell))
        return "$" + numbers.replace("±", r"\pm").replace(" [", r"\;[") + "$"
    text = re.sub("-(?=-)", "-{}", " ".join(str(cell).split()).translate(_IN_LATEX))  # two would make a dash
    return f"{{{text}}}" if text.startswith(("[", "*", "(")) else text  # or the line's end before would take it


def latex_table(header: Sequence[object], rows: Iterable[Sequence[object]], comment: str) -> str:
    """A ``tabular`` to ``\\input``, which needs no package."""
    first, *rest = (" & ".join(map(_latex_cell, row)) + r" \\" for row in (header, *rows))
    begin = rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}"
    lines = (
        f"% {' '.join(comment.split())}",
        f"{_RULES}%",
        begin,
        r"\toprule",
        first,
        r"\midrule",
        *rest,
        r"\bottomrule",
    )
    return "\n".join([*lines, r"\end{tabular}", ""])


def comparison(episodes: pd.DataFrame) -> tuple[str, Table]:
    """A caption, and a row for each metric of `evaluate`'s table, with a column for each policy."""
    policies, seeds = list(episodes["policy"].unique()), episodes["seed"]
    caption = f"Means per slot with 95% intervals, over {seeds.nunique():,} episodes from seed {seeds.min()}"
    rows = [[name, *(row.get(one, "") for one in policies)] for name, row in summarize(episodes).items()]
    return caption, Table(["", *policies], list(rows))
