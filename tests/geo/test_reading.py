import json
import re

import numpy as np
import openpyxl
import pyogrio
import pyproj
import pytest
import shapely

import uav_marl
from tests.helpers import batch, constant_actions
from uav_marl.config.errors import InputError
from uav_marl.geo.places import read_site, read_trace
from uav_marl.scenarios.files import open_scenario, self_contained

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
        CLEAN.replace("48.101,-1.67", "48 6 3.6,-1 40.2"),
        CLEAN.replace("48.101,-1.67", "48度6分3.6秒,W1:40:12"),
        CLEAN.replace("longitude", "Longitud (O)").replace(",-1.67", ",1.67"),
        CLEAN.replace("name,latitude,longitude,people", "Nome,Latitude,Longitude,População"),
        CLEAN.replace("name,latitude,longitude,people", "ADI,ENLEM,BOYLAM,KİŞİ SAYISI"),
        CLEAN.replace("name,latitude,longitude,people", "名称,纬度,经度,人数"),
        CLEAN.replace("name,latitude,longitude,people", "a,b,c,d\n#loc+name,#geo +lat,#geo+lon,#affected+ind"),
        CLEAN.replace("people", "capacity,population_2020").replace(",1200", ",9,1200").replace(",35", ",9,35"),
        "lon_lat;people\n-1.67, 48.101;1200\n(-1.6805 48.11);35",
        '{"data": [{"at": {"lat": 48.101, "lng": -1.67}, "people": 1200},'
        '{"at": {"lat": 48.11, "lng": -1.6805}, "people": 35}]}',
    ],
    ids=range(24),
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
        (CLEAN.replace("48.11,", ","), "row 3, column 'latitude': an empty cell gives no position; --skip-incomplete"),
        (CLEAN.replace(",35", ","), "row 3, column 'people': an empty cell gives no count"),
        (CLEAN.replace("35", "3.5"), "row 3, column 'people': '3.5' is not a whole number"),
        (CLEAN.replace("35", "about 35"), "row 3, column 'people': 'about 35' is not a number"),
        (CLEAN.replace("-1.67", "-181"), "row 2, column 'longitude': '-181' is beyond"),
        ("lat,lon\n136.9,37.0", "latitude and longitude look swapped"),
        (CLEAN + "Unknown,0,0,5\n", "row 4, column 'latitude': '0' puts it at 0, 0"),
        (CLEAN + "Far,40,3,5\n", "row 4, column 'latitude': '40' makes the site"),
        (CLEAN + "Total,,,1235\n", "row 4, column 'latitude': an empty cell"),
        (CLEAN.replace("48.11,", "48,11,"), "row 3: has 5 cells, but the header has 4"),
        (CLEAN.replace("École", '"École'), "row 2: a quote is left open"),
        ("lat,latitude,lon\n1,1,1", "could each be the latitude"),
        ("x;y\n1.200;5\n1.300;9", "row 2, column 'x': '1.200' could be a fraction or thousands"),
        ("x,y\n-1.6712,48.101\n-1.6805,48.11", "looks like degrees"),
        ("lat,lon\n", "has no rows"),
        ("lat,lon,\n1.5,1.5,200", "column 3 has no header, but could count people"),
        ('{"type": "Feature", "geometry": null}', "feature 1, column 'longitude': an empty cell gives no position"),
        (
            '{"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[0, 1], [1, 1]]}}',
            "not a LineString",
        ),
        ("<OGRVRTDataSource><!-- <kml --></OGRVRTDataSource>", "is XML or HTML, but not KML or GPX"),
        ("lat,lon,people\n1.5,1.5,1.000\n1.6,1.5,2.000", "'1.000' could be a fraction or thousands"),
        ("lat,lon,people\n1.5,1.5,250\n1.6,1.5,12.345", "'12.345' could be a fraction or thousands"),
        ("lat,lon,people\n1.5,1.5,12世帯", "is not a number"),
        ("lat,lon,population,evacuees\n1.5,1.5,9,2", "could each be the people"),
        ('coordinates\n"[20.5, 10.5]"', "could have the latitude or the longitude first"),
        ("year,lat,lon,people\n2023,1.5,1.5,9\n2024,1.5,1.5,9", '--where "year=2024"'),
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
    simulator = open_scenario(tmp_path / "site.yaml").batch()
    assert simulator.config.area_m == (1200, 500)
    np.testing.assert_allclose(users_m(simulator)[0], [[100, 100], [100, 100], [1100, 400]], atol=1e-3)
    np.testing.assert_allclose(
        users_m(open_scenario(tmp_path / "site.yaml", {"area_m": [2000, 2000]}).batch())[0, 0], [500, 700]
    )
    with pytest.raises(InputError, match="area_m: is too small"):
        open_scenario(tmp_path / "site.yaml", {"area_m": [900, 2000]}).batch()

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
    np.testing.assert_allclose(simulator.state.users.position_m[:, 0, 0], start_m[:, 0, 0] + 10, atol=1e-2)
    np.testing.assert_allclose(start_m[:, 1, 1], np.clip(time_s - 350, 50, 250), atol=1e-2)
    assert len(uav_marl.record("coverage_v0", "centroid", env_config=simulator.config.given())[0]) == 40
    with pytest.raises(InputError, match="leave the layout out"):
        batch("coverage_v0", users={**users, "layout": {"kind": "uniform"}})


@pytest.mark.parametrize(
    ("name", "driver"), [("a.gpkg", "GPKG"), ("a.shp", "ESRI Shapefile"), ("a.shp.zip", "ESRI Shapefile")]
)
def test_a_gis_file_in_any_system(tmp_path, name, driver):
    east, north = pyproj.Transformer.from_crs(4326, 2154, always_xy=True).transform([-1.67, -1.6805], [48.101, 48.11])
    fields = [np.array(["École", "Salle"], object), np.array([1200, 35])]
    points = shapely.to_wkb(shapely.points(east, north))
    pyogrio.raw.write(
        tmp_path / name, points, fields, ["nom", "personnes"], driver=driver, geometry_type="Point", crs="EPSG:2154"
    )
    places, people = read_site(tmp_path / name, {})
    np.testing.assert_allclose(places.position_m, site(tmp_path, CLEAN)[0], atol=0.02)
    assert (people.tolist(), places.table.cells("name")) == ([1200, 35], ["École", "Salle"])


def test_the_folders_of_a_kml_are_its_sheets(tmp_path):
    mark = "<Folder><name>{}</name><Placemark><Point><coordinates>20,{}</coordinates></Point></Placemark></Folder>"
    (path := tmp_path / "a.kml").write_text(
        f"<kml><Document>{mark.format('A', 10)}{mark.format('B', 10.1)}</Document></kml>"
    )
    with pytest.raises(InputError, match="has the sheets 'A', 'B'; choose one with --sheet"):
        read_site(path, {})
    assert read_site(path, {}, sheet="b")[0].table.cells("latitude") == ["10.1"]
    assert read_site(path, {}, sheet="*")[0].table.cells("latitude") == ["10", "10.1"]


def test_a_gpx_track_is_a_trace(tmp_path):
    point = '<trkpt lat="10" lon="{}"><time>2025-03-01T10:0{}:00Z</time></trkpt>'
    track = f"<trk><trkseg>{point.format(20, 0)}{point.format(20.001, 2)}</trkseg></trk>"
    (path := tmp_path / "a.gpx").write_text(f'<?xml version="1.0"?><gpx version="1.1">{track}{track}</gpx>')
    tracks = read_trace(path, {})[1]
    assert len(tracks) == 2 and np.diff(tracks[0], axis=0)[0] == pytest.approx([120, 109.6, 0], abs=0.1)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("X,Y\n-30000.5,-50000.5", {"crs": "EPSG:6677"}, "surveyors call the northing X"),
        ("x,y\n6643000,597000", {"crs": "EPSG:32633"}, "is not where WGS 84 / UTM zone 33N is used"),
        ("x,y\n1,1", {"crs": "nonsense"}, "is no coordinate system"),
        (CLEAN, {"crs": "local"}, "has latitudes and longitudes"),
        (CLEAN, {"sheet": "a"}, "--sheet: has no effect"),
        (CLEAN, {"encoding": "ascii"}, "cannot be read as ascii"),
        (CLEAN, {"where": {"name": ["Ecole"]}}, "no row of .* has name 'Ecole'; it has 'École du château'"),
        ("lat,lon,people,\n,,men,women\n1.5,1.5,3,4", {"skip_incomplete": True}, "the second row of a header"),
    ],
)
def test_an_option_that_cannot_be_right(tmp_path, content, options, message):
    (path := tmp_path / "a.csv").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_site(path, {}, **options)


def test_the_options_are_keys_of_a_layout(tmp_path):
    (tmp_path / "a.csv").write_text("day,x,y,people\n2025-03-01,5e5,0,7\n2025-03-02,5e5,0,2\n2025-03-02,5e5,9,\n")
    layout = "{kind: file, path: a.csv, where: {day: 2025-03-02}, crs: local, skip_incomplete: true, encoding: cp1252}"
    (tmp_path / "a.yaml").write_text(f"env: coverage_v0\nenv_config: {{users: {{layout: {layout}}}}}")
    assert open_scenario(tmp_path / "a.yaml").config.users.count == 2
