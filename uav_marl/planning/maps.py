"""``map.png``."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator, PercentFormatter
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from uav_marl.files import write_with
from uav_marl.planning.outputs import uav_table
from uav_marl.planning.plans import Plan
from uav_marl.world.picture import INK, TROUBLE, UAV_COLOURS

SERVED = UAV_COLOURS[0]


def _map(axes: Axes, plan: Plan) -> None:
    site, served, uavs = plan.site, plan.deployment.taken.sum(1), uav_table(plan)
    largest_pt2 = np.clip(6000 / len(served), 2, 120)
    for label, people, colour in ("served", served, SERVED), ("left out", site.people - served, TROUBLE):
        east_km, north_km = site.point_m[people > 0].T / 1000
        sizes = np.maximum(largest_pt2 * people[people > 0] / site.people.max(), min(8, largest_pt2))
        axes.scatter(east_km, north_km, sizes, colour, alpha=0.7, linewidths=0, label=f"{people.sum():,} {label}")
    for index, uav in enumerate(uavs):
        place_km = uav["x_m"] / 1000, uav["y_m"] / 1000
        axes.add_patch(
            Circle(place_km, uav["reach_m"] / 1000, facecolor=(SERVED, 0.06), edgecolor=SERVED, linewidth=0.7)
        )
        axes.plot(*place_km, "^", color=INK, markersize=4, label=None if index else "UAV, with its reach")
        if len(uavs) <= 40:
            axes.annotate(str(index), place_km, (4, 4), textcoords="offset points", fontsize=8)
    axes.set(xlabel="East (km)", ylabel="North (km)")
    axes.set_aspect(1, "datalim")
    axes.margins(0.08)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, columnspacing=0.5, handletextpad=0, frameon=False)

    span_km = (max(site.simulator.config.area_m) + plan.budget.reach_m) / 1000
    bar_km = 10 ** math.floor(math.log10(span_km / 3))
    above = {"bbox_to_anchor": (1, 1), "bbox_transform": axes.transAxes}  # where it hides nobody
    axes.add_artist(AnchoredSizeBar(axes.transData, bar_km, f"{bar_km:g} km", "lower right", frameon=False, **above))


def _curve(axes: Axes, plan: Plan) -> None:
    taken = plan.deployment.taken
    axes.plot(*plan.curve(), ".-", color=SERVED, label="quick estimate")
    axes.plot(taken.shape[1], taken.sum() / plan.site.people.sum(), "D", color=INK, label="this plan")
    axes.set(xlabel="UAVs", ylabel="People served", ylim=(0, 1.03), xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(color="#e6e6e6")
    axes.legend(loc="lower right", frameon=False)


def draw_map(plan: Plan, path: Path) -> None:
    figure = Figure(figsize=(10.5, 6), layout="constrained")
    map_axes, curve_axes = figure.subplots(1, 2, width_ratios=[2, 1])
    _map(map_axes, plan)
    _curve(curve_axes, plan)
    write_with(path, figure.savefig, format="png", dpi=110)
