"""An episode's flights as a figure for a paper."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uav_marl.drawing.maps import draw_people
from uav_marl.drawing.relief import pixels_m, shaded_relief
from uav_marl.drawing.style import DASHES, INK, PAPER, QUIET, UAV_COLOURS
from uav_marl.world.rules import Rules
from uav_marl.world.trajectory import Episode

MOST_NAMED = 12  # UAVs in the legend
RELIEF_PX = 600
_START: dict[str, Any] = {"marker": "o", "markerfacecolor": PAPER, "markeredgewidth": 1.3, "markersize": 6}
_END: dict[str, Any] = {"marker": "^", "markeredgecolor": PAPER, "markeredgewidth": 0.5, "markersize": 8}
_ON_TOP: dict[str, Any] = {"linestyle": "none", "clip_on": False, "zorder": 4}


def _lines(uavs: int) -> list[dict[str, Any]]:
    """A colour for each UAV, and a dash that tells it from its neighbours in grey."""
    many = 0.85 * mpl.colormaps["turbo"](np.linspace(0.03, 0.97, uavs))[:, :3]  # darkened, to show on white
    colours: Any = UAV_COLOURS if uavs <= len(UAV_COLOURS) else many
    return [{"color": colours[uav], "linestyle": DASHES[uav % len(DASHES)], "linewidth": 1.1} for uav in range(uavs)]


def _draw_ground(axes: Axes, rules: Rules, episode: Episode) -> None:
    area_m = np.array(rules.config.area_m)
    user_m = np.unique(episode.frames[-1].last_slot["user_position_m"], axis=0)  # a shelter's people share one place
    if terrain := getattr(rules.config, "ground", None):
        size_px = np.maximum(RELIEF_PX * area_m / area_m.max(), 2).astype(int)
        axes.imshow(shaded_relief(terrain, pixels_m(area_m, *size_px)), extent=(0, area_m[0], 0, area_m[1]))
    size_pt2 = np.clip(1500 / len(user_m), 1, 12)
    draw_people(axes, user_m, size_pt2, QUIET, "user, at the end", rasterized=len(user_m) > 5000)
    for name, place_m in (rules.offered("picture")(rules).landmarks_m() if rules.scenario.picture else {}).items():
        axes.plot(*place_m, marker="s", color=INK, markersize=9, label=name, **{**_ON_TOP, "zorder": 3})
    axes.set(xlabel="East (m)", ylabel="North (m)", xlim=(0, area_m[0]), ylim=(0, area_m[1]), aspect=1)
    for name, side_m in zip("xy", area_m, strict=True):
        axes.locator_params(name, nbins=max(1, round(6 * side_m / area_m.max())))  # type: ignore[arg-type]
    axes.spines[:].set_visible(True)


def flight_figure(rules: Rules, episode: Episode) -> Figure:
    """From above, and below that the heights if they change. Draw and save it under `FIGURE_STYLE`."""
    path_m, (width_m, depth_m) = episode.path_m, rules.config.area_m
    climbs, map_in = np.ptp(path_m[..., 2], axis=0).max() > 0.01, np.clip(3.3 * depth_m / width_m, 1.2, 4.5)
    figure = Figure(figsize=(5.4, map_in + 0.6 + 1.4 * climbs), layout="compressed")
    above, *below = figure.subplots(1 + climbs, squeeze=False, height_ratios=[map_in, 0.9][: 1 + climbs])[:, 0]
    for uav, line in enumerate(lines := _lines(path_m.shape[1])):
        above.plot(*path_m[:, uav, :2].T, label=f"UAV {uav}" if len(lines) <= MOST_NAMED else None, **line)
        above.plot(*path_m[0, uav, :2], color=line["color"], **_START, **_ON_TOP)
        above.plot(*path_m[-1, uav, :2], color=line["color"], **_END, **_ON_TOP)
        for axes in below:
            axes.plot(episode.slots, path_m[:, uav, 2], **line)
            axes.set(xlabel="Slot", ylabel="Height (m)", xlim=(0, episode.slots[-1]))
    for label, marker in ("start", _START), ("end", _END):
        above.plot([], color=INK, linestyle="none", label=label, **marker)
    _draw_ground(above, rules, episode)
    above.legend(loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0, frameon=False)
    return figure
