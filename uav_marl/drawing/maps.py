"""UAVs and people on Matplotlib's axes, for a plan's map and a study's snapshot. Points are ``[..., 2]``."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from uav_marl.drawing.style import INK, PAPER, SERVED
from uav_marl.physics.arrays import FloatArray

_ANGLES_RAD = np.linspace(0, 2 * np.pi, 90)
_RING = np.stack([np.cos(_ANGLES_RAD), np.sin(_ANGLES_RAD)], -1)


def draw_uavs(axes: Axes, uav_m: FloatArray, reach_m: Any, on_map: Callable[[Any], Any] = np.asarray) -> None:
    """Triangles, each in the ring of its reach if that is given. ``on_map`` turns metres into the axes' coordinates."""
    if reach_m is not None:
        rims = list(on_map(uav_m[:, None] + np.reshape(reach_m, (-1, 1, 1)) * _RING))
        axes.add_collection(PolyCollection(rims, facecolor="none", edgecolor=(SERVED, 0.6), linewidth=0.7))
    style: dict[str, Any] = {"color": INK, "markeredgecolor": PAPER, "markeredgewidth": 0.5, "markersize": 6}
    axes.plot(*on_map(uav_m).T, "^", label="UAV" if reach_m is None else "UAV, with its reach", zorder=3, **style)


def draw_people(axes: Axes, points: FloatArray, size_pt2: Any, colour: str, label: str, **style: Any) -> None:
    axes.scatter(points[:, 0], points[:, 1], size_pt2, colour, label=label, **{"linewidths": 0, "zorder": 2, **style})
