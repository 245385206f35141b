"""The colours of every picture, and the style of those that Matplotlib draws."""

from typing import Any

# Okabe and Ito's colours, which stay apart for colour-blind readers. Vermilion is kept for trouble.
UAV_COLOURS = ["#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3"]
TROUBLE, INK, QUIET, TRAIL, GRID, PAPER = "#d55e00", "#222222", "#9a9a9a", "#c8c8c8", "#ececec", "#ffffff"
SERVED, NO_FLY = UAV_COLOURS[0], UAV_COLOURS[5]

DASHES = "-", (0, (5, 1.5)), (0, (5, 1, 1, 1)), (0, (2, 1)), (0, (7, 1, 1, 1, 1, 1))
FIGURE_STYLE: Any = {
    "font.size": 9,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "uav-marl",  # or the same figure would give another file each time
    "savefig.bbox": "tight",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
}
NO_DATE: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": None}


def uav_colour(uav: int) -> str:
    return UAV_COLOURS[uav % len(UAV_COLOURS)]
