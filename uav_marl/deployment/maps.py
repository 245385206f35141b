"""``map.png``."""

import math
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import Bbox
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from scipy.ndimage import zoom

from uav_marl.config.files import write_with
from uav_marl.deployment.backdrop import backdrop, backdrop_key, no_fly_rings_m, size_px
from uav_marl.deployment.plans import Plan
from uav_marl.drawing.maps import draw_people, draw_uavs
from uav_marl.drawing.relief import pixels_m
from uav_marl.drawing.style import GRID, INK, NO_FLY, PAPER, SERVED, TROUBLE
from uav_marl.physics.arrays import FloatArray

NAMES = "#555555"
MOST_LABELS, MOST_LETTERS = 60, 24
# Matplotlib's own font lacks Chinese and Japanese. These have them, where they are installed.
_FONTS = [
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "PingFang SC",
    "Yu Gothic",
    "Microsoft YaHei",
    "IPAGothic",
]
_SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]
_ACROSS, _UP = {1: "left", 0: "center", -1: "right"}, {1: "bottom", 0: "center", -1: "top"}


def _on_map(plan: Plan, position_m: FloatArray) -> FloatArray:
    """Degrees, which go on past the date line; or the file's own metres."""
    places, own_m = plan.site.places, position_m - plan.site.offset_m
    if places.projection is None:
        return own_m
    degrees = places.to_degrees(own_m.reshape(-1, 2)).reshape(own_m.shape)
    middle = places.to_degrees(np.zeros(2))[0]
    degrees[..., 0] = (degrees[..., 0] - middle + 180) % 360 - 180 + middle
    return degrees


def _in_degrees(positive: str, negative: str) -> FuncFormatter:
    def label(value: float, _: object) -> str:
        value = (value + 180) % 360 - 180
        return f"{round(abs(value), 5):.8g}°{positive if value >= 0 else negative}"

    return FuncFormatter(label)


def _frame(axes: Axes, plan: Plan) -> None:
    middle_m = np.array(plan.site.config.area_m) / 2
    here, east, north = _on_map(plan, middle_m + np.array([[0, 0], [100, 0], [0, 100]]))
    per_km = 10 * (east - here)[0]
    axes.set_aspect(per_km / (10 * (north - here)[1]), "datalim")
    axes.margins(0.06)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if plan.site.places.projection:
        axes.xaxis.set_major_formatter(_in_degrees("E", "W"))
        axes.yaxis.set_major_formatter(_in_degrees("N", "S"))
    else:
        axes.set(xlabel="x (m)", ylabel="y (m)")
        axes.ticklabel_format(style="plain", useOffset=False)
    span_km = (2 * middle_m.max() + plan.budget.reach_m) / 1000
    bar_km = 10 ** math.floor(math.log10(span_km / 4))
    above = {"bbox_to_anchor": (1, 1), "bbox_transform": axes.transAxes}  # where it hides nobody
    axes.add_artist(
        AnchoredSizeBar(axes.transData, bar_km * per_km, f"{bar_km:g} km", "lower right", frameon=False, **above)
    )


def _sizes_pt2(plan: Plan, people: FloatArray) -> FloatArray:
    largest_pt2 = np.clip(6000 / len(people), 2, 160)
    return np.maximum(largest_pt2 * people / plan.site.people.max(), min(10, largest_pt2))


def _airspace(axes: Axes, plan: Plan) -> None:
    site = plan.site
    if plan.airspace.terrain:
        area_m = np.array(site.config.area_m)
        low, high = _on_map(plan, np.array([0 * area_m, area_m]))
        # Projecting every pixel would take longer than drawing the map.
        degrees = low + pixels_m(high - low, *size_px(area_m))
        some = np.stack(np.meshgrid(*np.linspace(degrees[0, 0], degrees[-1, -1], 33).T))
        zooms = np.divide(degrees.shape[:2], 33)
        pixel_m = (
            np.stack([zoom(one, zooms, order=1, mode="nearest") for one in site.places.projection(*some)], -1)
            + site.offset_m
        )
        axes.imshow(backdrop(plan, pixel_m), extent=(low[0], high[0], low[1], high[1]), zorder=0)
        for label, colour in backdrop_key(plan).items():
            axes.plot([], "s", color=colour, markersize=8, label=label)
    if plan.airspace.mesh:
        axes.add_collection(
            LineCollection(list(_on_map(plan, plan.backhaul_m)), color=INK, linewidth=1, label="backhaul")
        )
        axes.plot(*_on_map(plan, site.base_m).T, "s", color=INK, markeredgecolor=PAPER, markersize=8, label="base")
    if rings := [_on_map(plan, ring_m) for ring_m in no_fly_rings_m(plan)]:
        axes.add_collection(LineCollection(rings, color=NO_FLY, linestyle="--", linewidth=1.2, label="no-fly zone"))


def _map(axes: Axes, plan: Plan) -> None:
    site, taken, point = plan.site, plan.taken, _on_map(plan, plan.site.point_m)
    # A place that is served in part is a blue disc inside an orange one.
    for label, people, shown, colour, layer in (
        ("served", taken, taken, SERVED, 2),
        ("left out", site.people - taken, site.people, TROUBLE, 1),
    ):
        sizes_pt2 = _sizes_pt2(plan, shown)[people > 0]
        draw_people(axes, point[people > 0], sizes_pt2, colour, f"{people.sum():,} {label}", zorder=layer)
    reach_m = None if plan.airspace.terrain else plan.budget.reach_m
    draw_uavs(axes, plan.position_m, reach_m, lambda position_m: _on_map(plan, position_m))
    _airspace(axes, plan)
    legend = axes.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=4, columnspacing=1, handletextpad=0.3, frameon=False
    )
    for handle in legend.legend_handles[:2]:
        handle.set_sizes([40])  # type: ignore[union-attr]
    _frame(axes, plan)


def shortened(name: str) -> str:
    return name[: MOST_LETTERS - 1] + "…" if len(name) > MOST_LETTERS else name


def _labels(axes: Axes, plan: Plan, fonts: list[str]) -> None:
    """The UAVs' numbers and the largest places' names, each on the first side where it covers nothing else."""
    site, table = plan.site, plan.site.places.table
    point, uav, px_per_pt = _on_map(plan, site.point_m), _on_map(plan, plan.position_m), axes.figure.dpi / 72
    radius_pt = np.sqrt(_sizes_pt2(plan, site.people)) / 2
    names = table.cells("name") if "name" in table.roles and len(point) <= 20 * MOST_LABELS else []
    letters = {chr(code) for font in fonts for code in font_manager.get_font(font_manager.findfont(font)).get_charmap()}
    wanted = [
        (point[row], radius_pt[row], shortened(name), NAMES)
        for row in np.argsort(-site.people, kind="stable")[: MOST_LABELS if names else 0]
        if (name := " ".join(names[row].split())) and set(name) <= letters
    ]
    marks = [*zip(uav, [3] * len(uav), strict=True), *zip(point if names else (), radius_pt, strict=False)]
    if len(uav) <= MOST_LABELS:
        below = [radius_pt[np.square(point - place).sum(1).argmin()] for place in uav]  # a UAV is often above a place
        wanted += [(place, max(3, below[index]), str(index), INK) for index, place in enumerate(uav)]
    taken = [
        Bbox([centre := axes.transData.transform(place), centre]).padded(size * px_per_pt) for place, size in marks
    ]
    for place, size_pt, text, colour in wanted:
        for east, north in _SIDES:
            offset_pt = east * (size_pt + 2), north * (size_pt + 2)
            style: dict[str, Any] = {
                "path_effects": [withStroke(linewidth=2.5, foreground="white")],
                "ha": _ACROSS[east],
                "va": _UP[north],
                "fontsize": 7.5,
                "color": colour,
                "weight": "bold" if colour == INK else None,
            }
            label = axes.annotate(text, place, offset_pt, textcoords="offset points", **style)
            box = label.get_window_extent()
            if not box.count_overlaps(taken) and axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max):
                taken.append(box.padded(2))
                break
            label.remove()


def _curve(axes: Axes, plan: Plan) -> None:
    uavs, shares = len(plan.position_m), [0, *plan.shares]
    axes.plot(shares, ".-" if len(shares) < 40 else "-", color=SERVED, label="other fleets")
    axes.plot(uavs, shares[uavs], "D", color=INK, label="this plan")
    axes.set(xlabel="UAVs", ylabel="People served", ylim=(0, min(1.03, 1.2 * max(shares))), xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    axes.grid(color=GRID)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, columnspacing=1, handletextpad=0.3, frameon=False)


def draw_map(plan: Plan, path: Path) -> None:
    fonts = [font for font in _FONTS if font in font_manager.get_font_names()]
    with mpl.rc_context({"font.family": fonts, "font.size": 9, "text.parse_math": False}):
        figure = Figure(figsize=(11, 7), dpi=120, layout="constrained")
        map_axes, curve_axes = figure.subplots(1, 2, width_ratios=[2.6, 1])
        _map(map_axes, plan)
        _curve(curve_axes, plan)
        figure.draw_without_rendering()
        figure.set_layout_engine("none")  # labels are fitted to the layout, which then must stay
        _labels(map_axes, plan, fonts)
        write_with(path, figure.savefig, format="png")
