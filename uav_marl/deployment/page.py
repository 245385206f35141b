"""``plan.html``: a map to explore, in one file that needs no network."""

from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go
from PIL import Image
from PIL.ImageColor import getrgb

from uav_marl.config.files import write
from uav_marl.deployment import summary
from uav_marl.deployment.backdrop import backdrop, backdrop_key, no_fly_rings_m, size_px
from uav_marl.deployment.maps import MOST_LABELS, shortened
from uav_marl.deployment.plans import Plan
from uav_marl.deployment.tables import base_table, link_table, row_names
from uav_marl.drawing.pages import as_text, data_url, offline_page
from uav_marl.drawing.relief import pixels_m
from uav_marl.drawing.style import GRID, INK, NO_FLY, PAPER, SERVED, TROUBLE
from uav_marl.physics.arrays import FloatArray, IntArray

MOST_MARKS = 5000  # of the largest rows. More would make the page sluggish, so the rest are only in its picture
LABEL_ROOM = np.array([0.25, 0.07])  # across and up, as shares of the map
_CONFIG = {
    "responsive": True,
    "scrollZoom": True,
    "displaylogo": False,
    "modeBarButtons": [["zoomIn2d", "zoomOut2d", "resetScale2d"]],
    "displayModeBar": True,
}
_LAYOUT = {
    "template": "none",
    "margin": {"l": 55, "r": 10, "t": 30, "b": 45},
    "dragmode": "pan",
    "font": {"color": INK},
}
_STYLE = """
main {display: grid; gap: 0 20px; grid-template-columns: minmax(0, 1fr)}
@media (min-width: 900px) {main {grid-template-columns: minmax(0, 5fr) minmax(0, 2fr)}}
.map {height: min(82vh, 130vw)} .curve {height: 240px} .wide {overflow-x: auto}
table {border-collapse: collapse; white-space: nowrap} td, th {padding: 2px 10px; text-align: right}
tr {border-bottom: 1px solid #ececec}
"""
_BODY = """<main><div class="map">{map}</div>
<div>{result}<div class="curve">{curve}</div></div></main>
<h2>Stations</h2><div class="wide"><table>{table}</table></div>
<h2>What it rests on</h2>{grounds}"""


def _hover(fields: dict[str, Any]) -> str:
    return "<br>".join(f"{name}: {as_text(value)}" for name, value in fields.items() if value is not None)


def _at(point_m: FloatArray) -> dict[str, Any]:
    return dict(zip("xy", np.float32(point_m.T / 1e3), strict=True))  # type: ignore[call-overload]


def _lines(lines_m: Any, name: str, **style: Any) -> go.Scatter:
    joined_m = np.concatenate([np.vstack([line_m, [np.nan] * 2]) for line_m in lines_m])
    return go.Scatter(**_at(joined_m), mode="lines", name=name, hoverinfo="skip", **style)


def _largest(plan: Plan) -> IntArray:
    """The rows with people, from the most down. Equals are mixed, so that the first of them lie all over the site."""
    mixed = np.random.default_rng(0).permutation(np.flatnonzero(plan.site.people))
    return mixed[np.argsort(-plan.site.people[mixed], kind="stable")]


def _picture(plan: Plan, corner_m: float, size_m: FloatArray) -> str:
    """The backdrop, with a dot for each row that gets no mark, as a data URL."""
    width_px, height_px = size_px(size_m)
    pixels, rows = backdrop(plan, pixels_m(size_m, width_px, height_px) + corner_m), _largest(plan)[MOST_MARKS:]
    east_px, north_px = ((plan.site.point_m[rows] - corner_m) / size_m * (width_px, height_px)).astype(int).T
    whole = (plan.taken == plan.site.people)[rows, None]
    pixels[-1 - north_px, east_px] = np.where(whole, getrgb(SERVED), getrgb(TROUBLE))
    return data_url(Image.fromarray(pixels))


def _labels(plan: Plan) -> go.Scatter:
    """The names of the largest places that lie far enough apart to be read. Every name shows under the pointer."""
    site, names, shown = plan.site, row_names(plan), list[int]()
    point_m, room_m = site.point_m, LABEL_ROOM * max(site.config.area_m)
    for row in _largest(plan)[: MOST_LABELS * ("name" in site.places.table.roles)]:
        if not (np.abs(point_m[shown] - point_m[row]) < room_m).all(1).any():
            shown.append(int(row))
    texts = [as_text(shortened(names[row])) for row in shown]
    style = {
        "textposition": "bottom center",
        "textfont": {"size": 11, "shadow": "auto"},
        "marker": {"size": 12, "opacity": 0},
    }
    return go.Scatter(
        **_at(point_m[shown]), mode="markers+text", text=texts, hoverinfo="skip", showlegend=False, **style
    )


def _people(plan: Plan) -> list[Any]:
    site, taken, marked = plan.site, plan.taken, _largest(plan)[:MOST_MARKS]
    largest_px = np.clip(150 / np.sqrt(len(taken)), 3, 16)
    width_px = np.maximum(largest_px * np.sqrt(site.people / site.people.max()), min(6, largest_px - 1))
    counts = zip(row_names(plan), taken, site.people, strict=True)
    hover = np.array([f"{as_text(name)}<br>{some:,} of {every:,} served" for name, some, every in counts], object)
    kinds = {
        "served": ((taken == site.people) & (taken > 0), SERVED, SERVED),
        "served in part": ((taken < site.people) & (taken > 0), SERVED, TROUBLE),
        "left out": ((taken == 0) & (site.people > 0), TROUBLE, TROUBLE),
    }
    return [
        go.Scatter(
            **_at(site.point_m[rows]),
            name=label,
            mode="markers",
            marker={
                "size": np.float32(width_px[rows]),
                "color": fill,
                "opacity": 1,
                "line": {"color": rim, "width": 2 * (rim != fill)},
            },
            hovertext=hover[rows],
            hoverinfo="text",
        )
        for label, (is_one, fill, rim) in kinds.items()
        if len(rows := marked[is_one[marked]])
    ]


def _marks(point_m: FloatArray, rows: list[dict[str, Any]], name: str, symbol: str, width_px: int) -> go.Scatter:
    marker = {"symbol": symbol, "size": width_px, "color": INK, "line": {"color": PAPER, "width": 1}}
    hover = {"hovertext": list(map(_hover, rows)), "hoverinfo": "text"}
    return go.Scatter(**_at(point_m), name=name, showlegend=bool(name), mode="markers", marker=marker, **hover)


def _map(plan: Plan, uavs: list[dict[str, Any]]) -> go.Figure:
    area_km = np.array(plan.site.config.area_m) / 1e3
    traces = [
        go.Scatter(
            x=[None], y=[None], mode="markers", name=name, marker={"symbol": "square", "size": 14, "color": colour}
        )
        for name, colour in backdrop_key(plan).items()
    ]
    if rings_m := no_fly_rings_m(plan):
        traces.append(_lines(rings_m, "no-fly zone", line={"color": NO_FLY, "width": 2, "dash": "dash"}))
    if plan.airspace.mesh:
        traces.append(_lines(plan.backhaul_m, "backhaul", line={"color": INK, "width": 1.5}))
        traces.append(_marks(plan.backhaul_m.mean(1), link_table(plan), "", "circle", 3))
        traces.append(_marks(plan.site.base_m, base_table(plan), "base", "square", 13))
    figure = go.Figure(
        [*traces, _labels(plan), *_people(plan), _marks(plan.position_m, uavs, "UAV", "triangle-up", 11)], _LAYOUT
    )
    # Where the area ends at the rows, the reach goes beyond it.
    beyond_km = 0 if plan.airspace.terrain else plan.budget.reach_m / 1e3
    size_km = area_km + 2 * beyond_km
    source = _picture(plan, -1e3 * beyond_km, 1e3 * size_km)
    where = {"x": -beyond_km, "y": area_km[1] + beyond_km, "sizex": size_km[0], "sizey": size_km[1]}
    figure.add_layout_image(source=source, xref="x", yref="y", sizing="stretch", layer="below", **where)
    plain = {"showgrid": False, "zeroline": False, "automargin": True}
    figure.update_xaxes(title_text="East (km)", range=[-beyond_km, area_km[0] + beyond_km], **plain)
    figure.update_yaxes(title_text="North (km)", range=[-beyond_km, area_km[1] + beyond_km], scaleanchor="x", **plain)
    return figure.update_layout(legend={"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"})


def _curve(plan: Plan) -> go.Figure:
    uavs, shares, hover = len(plan.position_m), [0, *plan.shares], "%{x} UAVs: %{y:.1%}<extra></extra>"
    others = go.Scatter(y=shares, mode="lines+markers", name="other fleets", marker_color=SERVED, hovertemplate=hover)
    diamond = {"symbol": "diamond", "size": 11, "color": INK}
    own = go.Scatter(x=[uavs], y=[shares[uavs]], mode="markers", name="this plan", marker=diamond, hovertemplate=hover)
    figure = go.Figure([others, own], _LAYOUT)
    figure.update_xaxes(
        title_text="UAVs on station", gridcolor=GRID, fixedrange=True, dtick=1 if len(shares) < 12 else None
    )
    figure.update_yaxes(title_text="People served", tickformat=".3~p", gridcolor=GRID, fixedrange=True)
    return figure.update_layout(legend={"orientation": "h", "y": 1, "yanchor": "bottom"})


def _paragraphs(*lines: str) -> str:
    return "".join(f"<p>{as_text(line)}</p>" for line in lines)


def write_page(plan: Plan, path: Path) -> None:
    header, rows = summary.stations(plan)
    table = [[f"<th>{name}</th>" for name in header], *([f"<td>{cell}</td>" for cell in row] for row in rows)]
    uavs = [dict(zip(header, row, strict=True)) for row in rows]
    figures = {
        "map": (_map(plan, uavs), _CONFIG),
        "curve": (_curve(plan), {"responsive": True, "displayModeBar": False}),
    }
    body = _BODY.format(
        **{
            name: figure.to_html(config, include_plotlyjs=False, full_html=False, div_id=name)
            for name, (figure, config) in figures.items()
        },
        result=_paragraphs(*summary.of_the_result(plan)),
        table="".join(f"<tr>{''.join(cells)}</tr>" for cells in table),
        grounds=_paragraphs(*summary.of_the_site(plan), *summary.of_the_radio(plan.budget)),
    )
    write(path, offline_page(f"UAVs for {Path(plan.site.places.table.source).name}", _STYLE, body))
