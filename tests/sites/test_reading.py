import json
import re

import numpy as np
import openpyxl
import pyproj
import pytest

import uav_marl
from tests.helpers import batch, constant_actions
from uav_marl.errors import InputError
from uav_marl.scenarios.files import open_scenario, self_contained
from uav_marl.sites.places import read_site, read_trace

CLEAN = "name,latitude,longitude,people\nÉcole du château,48.101,-1.67,1200\nSalle des fêtes,48.11,-1.6805,35\n"
GERMAN = "name;latitude;longitude;people\nÉcole du château;48,101;-1,67;1.200\nSalle des fêtes;48,11;-1,6805;35\n"


def site(folder, content, **columns):
    (path := folder / "site.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    places, people = read_site(path, columns)
    return places.position_m.round(2).tolist(), people.tolist()


@pytest.mark.parametrize(
    "content",
    [
        GERMAN,
        "sep=;\n" + GERMAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Shelters, as of Monday\n\n" + CLEAN.replace("\nS", "\n,,,\n\nS") + "\n\n",
        CLEAN.replace(",", " , "),
        CLEAN.replace("latitude,longitude,people", "LAT (deg),Lng,Population"),
        CLEAN.replace("1200", '"1,200"').replace("35", "35.0"),
        CLEAN.replace("1200", "1 200").replace("-1.67", "−1.67"),
        CLEAN.replace("48.101,-1.67", "48.101° N,1°40'12″W"),
        CLEAN.replace("48.101", '"48,101"').replace("\n", ",\n"),
    ],
    ids=range(14),
)
def test_a_file_as_people_save_it_gives_the_same_users(tmp_path, content):
    assert site(tmp_path, content) == site(tmp_path, CLEAN)
    assert site(tmp_path, CLEAN)[1] == [1200, 35]


def test_xlsx_and_geojson(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for row in ["Shelters"], [], ["Lat", "Lon", "People"], [48.101, -1.67, 1200], ["48,11", -1.6805, 35.0]:
        (book["data"] if "data" in book else book.create_sheet("data")).append(row)
    book.save(tmp_path / "a.xlsx")
    points = [([-1.67, 48.101, 30], 1200), ([-1.6805, 48.11], "35")]
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": place}, "properties": {"人数": people}}
        for place, people in points
    ]
    assert site(tmp_path, (tmp_path / "a.xlsx").read_bytes()) == site(tmp_path, CLEAN)
    assert site(tmp_path, json.dumps({"type": "FeatureCollection", "features": features}), people="人数") == site(
        tmp_path, CLEAN
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "name,north,east\na,1,2",
            "no column for latitude and longitude, or x and y. Its columns are: name, north, east",
        ),
        (CLEAN.replace("48.11,", ","), "row 3, column 'latitude': an empty cell is not a latitude"),
        (CLEAN.replace(",35", ","), "row 3, column 'people': an empty cell is not a number"),
        (CLEAN.replace("35", "3.5"), "row 3, column 'people': '3.5' is not a whole number"),
        (CLEAN.replace("35", "about 35"), "row 3, column 'people': 'about 35' is not a number"),
        (CLEAN.replace("-1.67", "-181"), "row 2, column 'longitude': '-181' is beyond"),
        ("lat,lon\n136.9,37.0", "latitude and longitude look swapped"),
        (CLEAN + "Unknown,0,0,5\n", "row 4, column 'latitude': '0' makes the site"),
        (CLEAN + "Total,,,1235\n", "row 4, column 'latitude': an empty cell"),
        (CLEAN.replace("48.11,", "48,11,"), "row 3: has 5 cells, but the header has 4"),
        (CLEAN.replace("École", '"École'), "row 2: a quote is left open"),
        ("lat,latitude,lon\n1,1,1", "could each be the latitude"),
        ("x;y\n1.200;5\n1.300;9", "row 2, column 'x': '1.200' could be a fraction or thousands"),
        ("x,y\n-1.6712,48.101\n-1.6805,48.11", "looks like degrees"),
        ("lat,lon\n", "has no rows"),
        ('{"type": "Feature", "geometry": null}', "feature 1: must be one point"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=f"site.csv.*{re.escape(message)}"):
        site(tmp_path, content)


def test_a_file_over_the_limit_is_not_read(tmp_path):
    with (path := tmp_path / "big.csv").open("wb") as file:
        file.truncate(201_000_000)
    with pytest.raises(InputError, match="limit of 200 MB"):
        read_site(path, {})


@pytest.mark.parametrize(
    "degrees", [[(179.6, -16.8), (-179.7, -16.1), (179.9, -17.3)], [(10, 78), (16, 79), (12, 77.6)]]
)
def test_distances_are_the_geodesics(tmp_path, degrees):
    position_m, _ = site(tmp_path, "lon,lat\n" + "\n".join(f"{lon},{lat}" for lon, lat in degrees))
    for i, j in (0, 1), (0, 2), (1, 2):
        geodesic_m = pyproj.Geod(ellps="WGS84").inv(*degrees[i], *degrees[j])[2]
        assert np.linalg.norm(np.subtract(position_m[i], position_m[j])) == pytest.approx(geodesic_m, rel=1e-3)


def users_m(simulator, seed=0):
    return simulator.observation_fields.read(simulator.reset(seed))["user_xy"][:, 0].reshape(simulator.worlds, -1, 2)


def test_the_area_and_the_users_follow_from_the_file(tmp_path):
    (tmp_path / "site.csv").write_text("x,y,people\n500,700,2\n900,800,0\n1500,1000,1\n")
    (tmp_path / "site.yaml").write_text("env: coverage_v0\nenv_config: {users: {layout: {kind: file, path: site.csv}}}")
    simulator = open_scenario(tmp_path / "site.yaml")
    assert simulator.config.area_m == (1200, 500)
    np.testing.assert_allclose(users_m(simulator)[0], [[100, 100], [100, 100], [1100, 400]], atol=1e-3)
    np.testing.assert_allclose(
        users_m(open_scenario(tmp_path / "site.yaml", {"area_m": [2000, 2000]}))[0, 0], [500, 700]
    )
    with pytest.raises(InputError, match="area_m: is too small"):
        open_scenario(tmp_path / "site.yaml", {"area_m": [900, 2000]})

    settings = self_contained(
        "coverage_v0", {"users": {"count": 2, "layout": {"kind": "file", "path": str(tmp_path / "site.csv")}}}
    )
    (tmp_path / "site.csv").unlink()
    east = users_m(batch("coverage_v0", 900, **json.loads(json.dumps(settings))))[..., 0] > 600
    assert east.sum(1).max() == 1 and east.any(1).mean() == pytest.approx(2 / 3, abs=0.05)


@pytest.mark.parametrize(
    "times",
    [
        ["100", "0", "40.0"],
        ["2024-01-31 23:59:59", "2024-01-31T23:58:19", "2024-01-31 23:58:59.000"],
        ["2024-02-01T01:00:40+01:00", "2024-01-31T23:59:00Z", "2024-01-31T18:59:40-05:00"],
        ["01/02/2024 00:00:40", "31/01/2024 23:59:00", "31/01/2024 23:59:40"],
        ["1/2/2024 1:00:40 PM", "1/2/2024 12:59:00 PM", "1/2/2024 12:59:40 PM"],
        ["10:01:40", "10:00", "10:00:40"],
    ],
)
def test_times(tmp_path, times):
    (path := tmp_path / "a.csv").write_text(
        "id,time,x,y\n" + "".join(f"a,{time},{x},0\n" for time, x in zip(times, (9, 3, 5), strict=True))
    )
    assert read_trace(path, {})[1][0].tolist() == [[0, 3, 0], [40, 5, 0], [100, 9, 0]]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024 10:00", "02/02/2024 10:00"], "day or month first"),
        (["2024-01-31 10:00", "soon"], "row 3.*not a time"),
        (["2024-01-31 10:00Z", "2024-01-31 11:00"], "no time zone"),
        (["45365.41667", "45365.42049"], "count of days"),
    ],
)
def test_ambiguous_times(tmp_path, times, message):
    (path := tmp_path / "a.csv").write_text("id,time,x,y\n" + "".join(f"a,{time},5,5\n" for time in times))
    with pytest.raises(InputError, match=message):
        read_trace(path, {})


def test_ids_that_look_alike(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,time,x,y\nZoé,0,5,5\nZoe\u0301,1,5,5\nＺoé,2,5,5\n", encoding="utf-8")
    assert len(read_trace(path, {})[1]) == 1
    path.write_text("id,time,x,y\nana,0,5,5\nAna.,1,5,5\n")
    with pytest.raises(InputError, match=r"row 3.*one user or two"):
        read_trace(path, {})


def test_a_trace_is_replayed_from_a_random_time(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "id,time,x,y\nwalker,1000,2000,0\nlate,400,0,50\nwalker,0,0,0\nlate,600,0,250\n"
    )
    users = {"mobility": {"kind": "trace", "path": str(path), "margin_m": 0}}
    simulator = batch("coverage_v0", 50, users=users, slots=20)
    start_m = users_m(simulator)
    simulator.step(constant_actions(simulator))
    time_s = start_m[:, 0, 0] / 2
    assert time_s.min() < 100 and 800 < time_s.max() <= 900
    np.testing.assert_allclose(simulator.user_m[:, 0, 0], start_m[:, 0, 0] + 10, atol=1e-2)
    np.testing.assert_allclose(start_m[:, 1, 1], np.clip(time_s - 350, 50, 250), atol=1e-2)
    assert len(uav_marl.record("coverage_v0", "centroid", env_config=simulator.config.given())[0]) == 40
    with pytest.raises(InputError, match="leave the layout out"):
        batch("coverage_v0", users={**users, "layout": {"kind": "uniform"}})
