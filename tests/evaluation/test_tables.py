import shutil
import subprocess

import numpy as np
import pytest
from markdown import markdown
from scipy import stats

from uav_marl.evaluation.statistics import Estimate, Interval, interquartile_mean
from uav_marl.evaluation.tables import latex_table, markdown_table

LABELS = ["a_b 5% & c", r"\input{x} #$~^", "[1] <b>|", "*runs--é"]
ROWS = [[label, Estimate(-1.5, 0.25), Interval(1e-7, 1e-7, 1e-7)] for label in LABELS]


@pytest.mark.parametrize("count", [3, 5, 200, 1001])
def test_the_interquartile_mean_and_its_interval_are_scipys(count):
    values = np.random.default_rng(count).exponential(size=count)
    value, low, high = interquartile_mean([*values, np.nan])
    assert value == pytest.approx(stats.trim_mean(values, 0.25))
    expected = stats.bootstrap(
        [values], lambda one, axis: stats.trim_mean(one, 0.25, axis), n_resamples=2000, method="percentile", rng=1
    ).confidence_interval
    assert [low, high] == pytest.approx(expected, abs=0.1 * (high - low))
    assert interquartile_mean(values[::-1]) == (value, low, high)


def test_what_an_interval_looks_like():
    assert str(Interval(-11.2734, -11.41, -11.2)) == "-11.27 [-11.41, -11.20]"
    assert [str(interquartile_mean(values)) for values in ([], [0.5], [2, 2, 2])] == ["n/a", "0.5", "2"]


def test_labels_stay_text_in_markdown():
    page = markdown(markdown_table(["", "x", "y"], [ROWS[0], ROWS[3]]), extensions=["tables"])
    assert page.count("<td>") == 6 and "<td>*runs--é</td>" in page and "a_b 5% " in page


def test_labels_stay_text_in_latex():
    lines = latex_table(["", "x − y", "z"], ROWS, "two\nlines").splitlines()
    assert lines[0] == "% two lines"
    assert lines[6] == r"a\_b 5\% \& c & $-1.50 \pm 0.25$ & $1\times10^{-7}$ \\"
    assert [line.split(" & $")[0] for line in lines[7:10]] == [
        r"\textbackslash{}input\{x\} \#\$\textasciitilde{}\textasciicircum{}",
        r"{[1] \textless{}b\textgreater{}\textbar{}}",
        "{*runs-{}-é}",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs}"])
def test_latex_compiles(preamble, tmp_path):
    (tmp_path / "table.tex").write_text(latex_table(["", "x − y", "z"], ROWS, "A table"), "utf-8")
    document = r"\documentclass{article}" + preamble + r"\begin{document}\input{table}\input{table}\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"], cwd=tmp_path, check=True)
    assert (tmp_path / "paper.pdf").stat().st_size
