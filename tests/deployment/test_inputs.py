"""Made-up files, each with a fault that published lists have."""

import re
from pathlib import Path

import numpy as np
import pyproj
import pytest

from tests.deployment.conftest import INPUTS
from uav_marl.config.errors import InputError
from uav_marl.geo.places import read_trace

# The file, its flags, its people, the longitude and latitude of its first row, and what the summary says.
READ = [
    ("west-in-header.csv", ["--column", "longitude=Longitude (W)"], 300, (-104.8889, 21.5029), "'Longitude (W)' as"),
    ("dot-thousands.csv", [], 3250, (-74.0812, 4.6101), ""),
    ("degrees-as-xy.csv", ["--crs", "EPSG:4326", "--skip-incomplete"], 1390, (16.1021, 43.3012), "1 row skipped"),
    ("evacuees.csv", [], 1390, (16.1021, 43.3012), "'Evacuees' as people"),
    ("second-sheet.xlsx", ["--sheet", "*"], 400, (20.001, 10.001), "'North', 'South'"),
    ("filtered.xlsx", [], 400, (20.001, 10.001), "1 of its rows is hidden"),
    ("repeated-reports.csv", ["--where", "date=2025-03-02 18:00"], 100, (133.0131, 34.0601), "keeps 2 of 6 rows"),
    (
        "utm.csv",
        ["--column", "x=easting", "--column", "y=northing", "--crs", "EPSG:32633"],
        100,
        (16.7346, 59.9131),
        "",
    ),
    ("utf8-degrees.csv", [], 2, (139.6867, 35.6917), ""),
    ("japanese-sjis.csv", [], 200, (133.0131, 34.0601), "cp932"),
    ("hxl.csv", [], 400, (20.001, 10.001), ""),
    ("count-with-unit.csv", [], 400, (20.001, 10.001), ""),
    ("one-column.csv", [], 400, (20.001, 10.001), ""),
    ("wkt.csv", [], 400, (20.001, 10.001), ""),
    ("array.json", [], 400, (20.001, 10.001), ""),
    *((f"points.{kind}", [], 1, (20.001, 10.001), "") for kind in ("kml", "kmz", "gpx")),
    ("points.gpkg", [], 100, (20.001, 10.001), ""),
    ("polygon.geojson", [], 100, (20.001, 10.001), ""),
    ("projected.geojson", [], 100, (10.7416, 59.9186), ""),
    ("two-sheets.xlsx", ["--sheet", "Sites"], 400, (20.001, 10.001), ""),
    ("two-row-header.xlsx", [], 300, (-104.8889, 21.5029), "'Capacidad' as people"),
    ("blank-count.csv", ["--skip-incomplete"], 130, (20.001, 10.001), "1 row skipped"),
    ("blank-position.csv", ["--skip-incomplete"], 130, (20.001, 10.001), "1 row skipped"),
    ("nationwide.csv", ["--where", "district=North"], 150, (20.001, 13.001), ""),
    ("big-camp.csv", [], 110_000, (92.161, 21.201), ""),
]
REFUSED = [
    ("degrees-as-xy.csv", "row 14.*at 0, 0.*--crs EPSG:4326"),
    ("second-sheet.xlsx", "'North', 'South'.*--sheet"),
    ("two-sheets.xlsx", "'Districts', 'Sites'.*--sheet"),
    ("repeated-reports.csv", "'date'.*--where"),
    ("web-mercator.csv", "--crs"),
    ("state-plane-feet.csv", "--crs"),
    ("utm.csv", "--crs"),
    ("minutes-over-60.csv", "row 3.*minutes"),
    ("blank-count.csv", "row 3.*--skip-incomplete"),
    ("blank-position.csv", "row 3.*--skip-incomplete"),
    ("nationwide.csv", "csv: the site is too wide.*--where"),
]


@pytest.mark.parametrize(("name", "flags", "people", "degrees", "said"), READ, ids=[case[0] for case in READ])
def test_it_is_read_rightly(plan, name, flags, people, degrees, said):
    planned = plan(INPUTS / name, "--uavs 1", *flags)
    assert planned.everyone == people and said in planned.printed
    assert planned.places[0]["geometry"]["coordinates"] == pytest.approx(degrees, abs=1e-4)


@pytest.mark.parametrize(("name", "message"), REFUSED)
def test_it_is_refused_with_the_way_on(plan, name, message):
    assert re.search(message, plan(INPUTS / name, status=2))
    assert not Path("out").exists()


@pytest.mark.parametrize(("name", "crs"), [("web-mercator.csv", "EPSG:3857"), ("state-plane-feet.csv", "EPSG:2263")])
def test_map_units_are_not_metres(plan, name, crs):
    planned = plan(INPUTS / name, f"--uavs 1 --crs {crs}")
    first, second = (one["geometry"]["coordinates"] for one in planned.places)
    assert pyproj.Geod(ellps="WGS84").inv(*first, *second)[2] == pytest.approx(600, abs=1)
    assert np.hypot(*planned.users[["x_m", "y_m"]].diff().iloc[1]) == pytest.approx(600, abs=1)


@pytest.mark.parametrize(
    ("name", "word", "encoding"),
    [
        ("spanish-cp1252.csv", "Niños", "cp1252"),
        ("french-cp1252.csv", "fêtes", "cp1252"),
        ("ukrainian-cp1251.csv", "Школа", "cp1251"),
    ],
)
@pytest.mark.maps
def test_names_keep_their_letters(plan, name, word, encoding):
    planned = plan(INPUTS / name)
    assert word in " ".join(planned.users["name"]) and f"read as {encoding}" in planned.printed


def test_a_skipped_row_stays_in_its_place(plan):
    planned = plan(INPUTS / "blank-count.csv", "--uavs 1 --skip-incomplete")
    assert planned.users["skipped"].fillna("").tolist() == ["", "no count of people", ""]
    assert planned.assignments.values.tolist() == [[0, "uav_0", 100], [2, "uav_0", 30]]


def test_traces():
    assert read_trace(INPUTS / "trace-midnight.csv", {})[1][0][:, :2].tolist() == [
        [0, 0],
        [60, 60],
        [120, 120],
        [180, 180],
    ]
    with pytest.raises(InputError, match="perhaps vehicle_id"):
        read_trace(INPUTS / "trace-row-ids.csv", {})
    tracks = read_trace(INPUTS / "trace-row-ids.csv", {"id": "vehicle_id"})[1]
    assert [np.ptp(track[:, 2]) for track in tracks] == pytest.approx([332, 332], abs=1)


@pytest.mark.parametrize("radio", ["", "--set channel.kind=air_to_ground"])
def test_one_uav_reaches_three_large_rows_among_many(plan, radio):
    assert plan(INPUTS / "coarse-grid.csv", f"--uavs 1 {radio}").users["people_served"][:3].sum() == 300


def test_no_smaller_fleet_reaches_the_towns_share(plan):
    fewest = plan(INPUTS / "town.csv", "--service 0.95")
    assert fewest.ratio >= 0.95 and len(fewest.uavs) <= 17
    assert plan(INPUTS / "town.csv", f"--uavs {len(fewest.uavs)}").uavs == fewest.uavs
    assert plan(INPUTS / "town.csv", f"--uavs {len(fewest.uavs) - 1}").ratio < 0.95


def test_the_city_gets_a_plan_with_progress_that_moves(plan, monkeypatch):
    shares = []
    monkeypatch.setattr("uav_marl.cli.output._log_lines", lambda: lambda name, share, note: shares.append(share))
    planned = plan(INPUTS / "city.csv", "--service 0.95")
    assert planned.ratio >= 0.95 and len(planned.uavs) <= 142
    assert shares == sorted(shares) and np.diff(shares).max() < 0.05 and shares[-1] == 1


@pytest.mark.maps
def test_no_labels_of_the_wide_map_overlap(plan, monkeypatch):
    figures = []
    monkeypatch.setattr("uav_marl.deployment.maps.write_with", lambda path, save, **_: figures.append(save.__self__))
    plan(INPUTS / "wide-map.csv", "--uavs 5")
    on_map, curve = figures[0].axes
    boxes = [text.get_window_extent() for text in on_map.texts]
    assert {"Reed hall", "Pine school", "Hamlet 39", "0", "1"} <= {text.get_text() for text in on_map.texts}
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert {"20°E", "10°N"} <= {label.get_text() for label in on_map.get_xticklabels() + on_map.get_yticklabels()}
    assert not curve.get_legend().get_window_extent().overlaps(curve.bbox)


def test_every_file_is_tried():
    tried = Path(__file__).read_text(encoding="utf-8") + str(READ)
    assert not [file.name for file in INPUTS.iterdir() if file.name not in tried]
