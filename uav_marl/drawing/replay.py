"""An episode as a web page: its frames under a time slider, beside the metrics."""

import math
from importlib.resources import files
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.io.json import to_json_plotly
from plotly.subplots import make_subplots

from uav_marl.drawing.frames import Picture, with_one_palette
from uav_marl.drawing.pages import as_text, data_url, offline_page
from uav_marl.drawing.style import GRID, INK, SERVED, TROUBLE
from uav_marl.world.trajectory import Episode, Trajectory

MOST_USER_ROWS = 100_000  # frames × users. With more, only the UAVs tell their numbers under the pointer
COLUMNS, ROW_PX = 2, 135

_STYLE = """
main {display: grid; gap: 0 24px; grid-template-columns: minmax(0, 1fr)}
@media (min-width: 900px) {main {grid-template-columns: minmax(0, 1fr) minmax(0, 1fr)}}
nav {display: flex; gap: 12px; align-items: center; margin-bottom: 8px} #time {flex: 1; min-width: 0}
#play {font: inherit; width: 5em} #slot {font-variant-numeric: tabular-nums; min-width: 8em}
#map {display: block; max-width: 100%; max-height: 74vh}
#tip {position: fixed; background: #fffe; border: 1px solid #999; padding: 3px 7px; font-size: 13px; white-space: pre;
 pointer-events: none; z-index: 9}
.key {display: inline-block; width: 8px; height: 8px; border: 2px solid; border-radius: 50%; margin-right: 5px}
.legend span {margin-right: 16px; white-space: nowrap}
"""
_BODY = """<nav><button id="play">Play</button><input id="time" type="range" aria-label="Time" min="0" value="0">
<output id="slot"></output></nav>
<main><div><img id="map" alt="The area from above"><p class="legend">{legend}</p>
<p>{note} Point at a mark to read its numbers.</p></div><div id="curves"></div></main><div id="tip" hidden></div>
<script id="episode" type="application/json">{episode}</script><script>{script}</script>"""


def _curves(episode: Episode) -> go.Figure:
    """A panel for each metric, with a title and a cursor that the page's script moves."""
    rows = math.ceil(len(episode.figures) / COLUMNS)
    figure = make_subplots(rows, COLUMNS, subplot_titles=[as_text(name) for name in episode.figures])
    for index, values in enumerate(episode.figures.values()):
        panel: dict[str, Any] = {"row": 1 + index // COLUMNS, "col": 1 + index % COLUMNS}
        style = {"mode": "lines", "line": {"color": SERVED, "width": 1.3}, "hovertemplate": "%{y:.4g}<extra></extra>"}
        figure.add_scatter(x=episode.slots[1:], y=values, **style, **panel)
        figure.add_vline(0, line={"color": TROUBLE, "width": 1.5}, **panel)
        if index >= len(episode.figures) - COLUMNS:
            figure.update_xaxes(title_text="Slot", **panel)
    plain = {"gridcolor": GRID, "zeroline": False, "fixedrange": True}
    figure.update_xaxes(range=[0, episode.slots[-1]], **plain).update_yaxes(nticks=4, **plain)
    figure.update_annotations(font_size=13)
    margin = {"l": 50, "r": 10, "t": 25, "b": 45}
    return figure.update_layout(
        template="none", showlegend=False, height=70 + ROW_PX * rows, margin=margin, font_color=INK, hovermode="x"
    )


def _numbers(frame: Trajectory, who: str) -> dict[str, Any]:
    arrays = {name: values for name, values in frame.last_slot.items() if name.startswith(f"{who}_")}
    return {
        name.removeprefix(f"{who}_"): (values if values.dtype.kind != "f" else np.float64(values).round(3)).tolist()
        for name, values in arrays.items()
    }


def replay_page(picture: Picture, episode: Episode, title: str) -> str:
    frames, config = episode.frames, picture.rules.config
    samples = [picture.draw_map(frame) for frame in (frames[0], frames[len(frames) // 2], frames[-1])]
    maps = with_one_palette(map(picture.draw_map, frames), samples)
    marks = {"UAV": "uav", "user": "user"} if len(frames) * config.users.count <= MOST_USER_ROWS else {"UAV": "uav"}
    data = {
        "area_m": config.area_m,
        "curves": _curves(episode).to_plotly_json(),
        "frames": [
            {
                "slot": frame.slot,
                "map": data_url(drawn),
                "figures": [float(value) for value in frame.figures.values()],
                "marks": {label: _numbers(frame, who) for label, who in marks.items()},
            }
            for frame, drawn in zip(frames, maps, strict=True)
        ],
    }
    legend = " ".join(
        f'<span><i class="key" style="background: {fill or "none"}; border-color: {rim}"></i>{as_text(label)}</span>'
        for label, fill, rim in picture.legend
    )
    script = files(__package__).joinpath("replay.js").read_text("utf-8")
    # Plotly's JSON escapes what could end a script.
    body = _BODY.format(legend=legend, note=as_text(picture.footnote), episode=to_json_plotly(data), script=script)
    return offline_page(title, _STYLE, body)
