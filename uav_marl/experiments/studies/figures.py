"""A study's figures, drawn from its tables alone."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from uav_marl.config.files import write_with
from uav_marl.drawing.maps import draw_people, draw_uavs
from uav_marl.drawing.style import DASHES, FIGURE_STYLE, NO_DATE, PAPER, QUIET, SERVED, TROUBLE
from uav_marl.evaluation.statistics import estimate
from uav_marl.experiments.studies.study import BASE, Figure, Study
from uav_marl.experiments.studies.tables import TOTAL_COST, read_table

AXIS_LABELS = {
    "reward": "Reward per slot",
    "rate": "Rate (share of the best possible)",
    "throughput_mbps": "Throughput (Mbit/s)",
    "service_ratio": "Service ratio (share of demand served)",
    "distance_m": "Mean distance to users with demand (m)",
    "rate_fairness": "Fairness of rates (Jain's index)",
    "cost": "Cost per slot",
    TOTAL_COST: "Total cost per slot (negative reward)",
    "total_delay_s": "Delay per slot, summed over users (s)",
    "energy_j": "Energy per slot (J)",
    "fairness": "Fairness of loads (Jain's index)",
    "missed_deadlines": "Missed deadlines per slot",
    "offloaded_share": "Share of work offloaded",
    "mean_offline_s": "Time since a user was last online, mean (s)",
}

# Okabe and Ito's palette, then Tol's. A built-in method keeps its colour from study to study.
_COLOURS = {
    "spor": "#0072b2", "madrl-zx": "#0072b2", "ppo": "#56b4e9", "madrl-nozx": "#56b4e9", "ddpg": "#e69f00",
    "maddpg": "#cc79a7", "centroid": "#cc79a7", "spor-set": "#009e73", "mappo-set": "#009e73", "planner": "#000000",
    "fixed": "#d55e00", "local": "#d55e00", "random": "#888888", "centre": "#882255", "hotspots": "#882255",
    "mappo": "#332288", "greedy": "#d55e00", "static": "#882255",
}  # fmt: skip
_SPARE_COLOURS = ["#aa4499", "#999933", "#44aa99", "#661100", "#117733", "#6699cc", "#cc6677"]
_MARKERS = "osD^vP*X"  # with the five dashes, 40 methods all differ
MARKS_PER_CURVE = 7


def _style(study: Study, case: str, method: str) -> dict[str, Any]:
    """No two methods of a case look alike, even in grey."""
    methods = list(study.all_cases[case].methods)
    index, own = methods.index(method), [name for name in methods if name not in _COLOURS]
    return {
        "label": method,
        "color": _COLOURS.get(method) or _SPARE_COLOURS[own.index(method) % len(_SPARE_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": DASHES[index % len(DASHES)],
        "linewidth": 1.3,
        "markersize": 4,
    }


def _band(axes: Axes, x: Any, mean: Any, half_width: Any, **style: Any) -> None:
    axes.plot(x, mean, **style)
    axes.fill_between(x, mean - half_width, mean + half_width, color=style["color"], alpha=0.18, linewidth=0)


def _summary(folder: Path, figure: Figure) -> pd.DataFrame:
    table = read_table(folder, "summary")
    return table[
        (table["case"] == figure.case) & (table["sweep"] == (figure.sweep or BASE)) & (table["metric"] == figure.metric)
    ]


def _learning(axes: Axes, study: Study, figure: Figure, folder: Path) -> None:
    curves = read_table(folder, "curves")
    curves = curves[curves["case"] == figure.case]
    rows = _summary(folder, figure).to_dict("records")
    for index, row in enumerate(rows):
        own, style = curves[curves["method"] == row["method"]], _style(study, figure.case, row["method"])
        if own.empty:
            across = np.linspace(0, 1, 1 + MARKS_PER_CURVE * len(rows))  # marks in turn, as some lines lie close
            level: dict[str, Any] = {"linewidth": 0.8, "markerfacecolor": PAPER, "markevery": (index, len(rows))}
            axes.plot(across, 0 * across + row["mean"], transform=axes.get_yaxis_transform(), **style | level)
            continue
        steps, by_seed = zip(*own.groupby("steps")[figure.metric], strict=True)
        mean, half_width = np.transpose([estimate(values) for values in by_seed])
        every = max(1, len(steps) // MARKS_PER_CURVE)
        _band(axes, np.array(steps) / 1000, mean, half_width, markevery=(index * every // len(rows), every), **style)
    axes.set(
        xlabel="Environment steps (thousands)", ylabel=AXIS_LABELS.get(figure.metric, figure.metric), xlim=(0, None)
    )


def _sweep(axes: Axes, study: Study, figure: Figure, folder: Path) -> None:
    sweep = study.all_cases[figure.case].sweeps[str(figure.sweep)]
    for method, rows in _summary(folder, figure).groupby("method", sort=False):
        rows = rows.sort_values("value")
        _band(axes, rows["value"], rows["mean"], rows["half_width"], **_style(study, figure.case, str(method)))
    axes.set(xlabel=sweep.label or sweep.key, ylabel=AXIS_LABELS.get(figure.metric, figure.metric), xticks=sweep.values)


def _bars(axes: Axes, study: Study, figure: Figure, folder: Path) -> None:
    rows = _summary(folder, figure)
    colours = [_style(study, figure.case, method)["color"] for method in rows["method"]]
    axes.barh(rows["method"], rows["mean"], 0.6, xerr=rows["half_width"], color=colours, ecolor="#555555", capsize=3)
    axes.invert_yaxis()
    axes.set(xlabel=AXIS_LABELS.get(figure.metric, figure.metric))


def _snapshot(axes: Axes, study: Study, figure: Figure, folder: Path) -> None:
    table = read_table(folder, "snapshots")
    table = table[(table["case"] == figure.case) & (table["method"] == figure.method)]
    users, trails = table[table["role"] == "user"], table[table["role"] == "uav"].groupby("index")
    user_m, uavs = users[["x_m", "y_m"]].to_numpy(), trails.last()
    uav_m, served, idle = uavs[["x_m", "y_m"]].to_numpy(), users["uav"] >= 0, users["demand"] == 0
    for index, trail in trails:
        axes.plot(trail["x_m"], trail["y_m"], color=QUIET, linewidth=0.8, label=None if index else "UAV's path")
    links_m = np.stack([uav_m[users["uav"][served].astype(int)], user_m[served]])
    axes.plot(links_m[..., 0], links_m[..., 1], color=SERVED, linewidth=0.5, alpha=0.6)
    draw_uavs(axes, uav_m, uavs["reach_m"].to_numpy())
    draw_people(axes, user_m[served], 25, SERVED, "served")
    draw_people(axes, user_m[~served & ~idle], 25, TROUBLE, "not served", marker="x", linewidths=1)
    draw_people(axes, user_m[idle], 8, QUIET, "no demand")
    corner = table[table["role"] == "corner"].iloc[0]
    axes.set(xlabel="East (m)", ylabel="North (m)", xlim=(0, corner["x_m"]), ylim=(0, corner["y_m"]), aspect=1)


def draw_figures(study: Study, folder: Path) -> None:
    """A PNG and a PDF of each."""
    for name, figure in study.figures.items():
        with mpl.rc_context(FIGURE_STYLE):
            canvas = Canvas(figsize=(5.2, 2.2 if figure.kind == "bars" else 3.3), layout="compressed")
            axes = canvas.subplots()
            {"learning": _learning, "sweep": _sweep, "bars": _bars, "snapshot": _snapshot}[figure.kind](
                axes, study, figure, folder
            )
            if figure.kind != "bars":
                canvas.legend(loc="outside right upper", frameon=False, handlelength=3)
            for kind in "png", "pdf":
                write_with(folder / f"{name}.{kind}", canvas.savefig, format=kind, dpi=170, metadata=NO_DATE[kind])
