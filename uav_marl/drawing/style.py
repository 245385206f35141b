"""The colours of every picture."""

# Okabe and Ito's colours, which stay apart for colour-blind readers. Vermilion is kept for trouble.
UAV_COLOURS = ["#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3"]
TROUBLE, INK, QUIET, TRAIL, GRID, PAPER = "#d55e00", "#222222", "#9a9a9a", "#c8c8c8", "#ececec", "#ffffff"
SERVED, NO_FLY = UAV_COLOURS[0], UAV_COLOURS[5]


def uav_colour(uav: int) -> str:
    return UAV_COLOURS[uav % len(UAV_COLOURS)]
