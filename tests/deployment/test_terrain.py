import json
import math
from pathlib import Path

import numpy as np
import pytest
import rasterio
from rasterio.warp import Resampling, calculate_default_transform, reproject

from tests.deployment.hills import CORNER_M, CRS, TO_DEGREES, PlainLoop, lat_lon, raster, ridge, site
from uav_marl.geo.elevation import read_terrain
from uav_marl.physics.diffraction import bullington_loss_db

VALLEYS = [(3450, 3000, 40), (4550, 3500, 60)]
SHIFTED = f"+proj=tmerc +lon_0=15 +k=0.9996 +x_0=0 +y_0={-CORNER_M[1]} +datum=WGS84"  # the rasters' own metres


def terrain(*paths, unit=None, area_m=(8000, 6000), corner_m=(0, 0)):
    return read_terrain(list(map(Path, paths)), SHIFTED, corner_m, area_m, unit, coarse=False)


def hills(seed):
    random = np.random.default_rng(seed)
    tops = np.c_[random.uniform(0, 6000, (14, 2)), random.uniform(80, 350, 14), random.uniform(250, 700, 14)]
    return lambda x, y: sum(top * np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * wide**2)) for a, b, top, wide in tops)


@pytest.mark.parametrize(("nu", "edge_db"), [(-1, 0), (0, 6.03), (1, 13.93), (2.4, 20.54)])
def test_a_knife_edge_has_its_known_loss(nu, edge_db):
    """Half way along 2 km, at a wavelength of 10 cm, ν is a fifth of the edge's height over the ray in metres."""
    ends = np.array([2000.0]), np.array([100.0]), np.array([100.0])
    ground_m = np.array([[0], [100 + 5 * nu], [0]])
    loss_db = bullington_loss_db(np.array([[0.25], [0.5], [0.75]]), ground_m, *ends, 2.99792458, math.inf)
    assert loss_db == pytest.approx(edge_db + (1 - math.exp(-edge_db / 6)) * 10.04, abs=0.01)


def test_two_edges_count_as_one_where_the_horizons_cross_and_the_earth_bulges():
    along, ends = np.array([[0.25], [0.5], [0.75]]), (np.array([40_000.0]), np.zeros(1), np.zeros(1))
    two, one = (bullington_loss_db(along, np.c_[edges], *ends, 2, math.inf) for edges in ([20, 0, 20], [0, 40, 0]))
    assert two == pytest.approx(one) and one > 20
    bulge_m = 20_000**2 / (2 * 8_495_000)
    round_earth = bullington_loss_db(along[1:2], np.array([[40 - bulge_m]]), *ends, 2)
    assert round_earth == pytest.approx(one)


def test_losses_are_a_plain_loops_and_cautious_ones_are_never_less(tmp_path):
    path = raster(tmp_path / "t.tif", lambda x, y: hills(0)(x, y) + ridge(x, y))
    ground, plain = terrain(path), PlainLoop(path, 4)
    from_m, to_m = np.random.default_rng(0).uniform(3000, 4500, (2, 40, 2))
    degrees = (np.transpose(TO_DEGREES(*(CORNER_M + one).T)) for one in (from_m, to_m))
    wanted = np.array([plain.path(one, 100, other, 1.5, 2)[2] for one, other in zip(*degrees, strict=True)])
    ends = ground.ends(from_m, 100), ground.ends(to_m, 1.5)
    assert 10 < (wanted > 0).sum() < 38
    np.testing.assert_allclose(ground.loss_db(*ends, 2, per_cell=10), wanted, atol=0.7)
    assert (ground.loss_db(*ends, 2, per_cell=4, cautious=True) >= wanted - 0.01).all()
    assert ground.loss_db(ends[0][7], ends[1][7], 2) == ground.loss_db(*ends, 2)[7]


def test_tiles_units_and_other_systems_give_the_same_ground(tmp_path):
    shape, point_m = hills(1), np.random.default_rng(0).uniform(200, 5800, (300, 2))
    wanted_m = terrain(whole := raster(tmp_path / "a #1?.tif", shape)).height_m(point_m)
    np.testing.assert_allclose(wanted_m, shape(*point_m.T), atol=2)
    tiles = [raster(tmp_path / f"{x}.tif", shape, (4000, 6000), corner_m=(x, 0)) for x in (4000, 0, 40_000)]
    np.testing.assert_allclose(terrain(*tiles).height_m(point_m), wanted_m, atol=0.01)
    for name, said, given in ("said.tif", "ft", None), ("given.tif", None, "feet"):
        feet = raster(tmp_path / name, lambda x, y: shape(x, y) / 0.3048, unit=said)
        np.testing.assert_allclose(terrain(feet, unit=given).height_m(point_m), wanted_m, atol=0.01)
    with rasterio.open(whole) as source:
        place, width, depth = calculate_default_transform(CRS, "EPSG:4326", *source.shape[::-1], *source.bounds)
        with rasterio.open(tmp_path / "d.tif", "w", "GTiff", width, depth, 1, "EPSG:4326", place, "float32") as file:
            reproject(rasterio.band(source, 1), rasterio.band(file, 1), resampling=Resampling.cubic)
    np.testing.assert_allclose(terrain(tmp_path / "d.tif").height_m(point_m), wanted_m, atol=3)


def test_only_the_window_under_the_site_is_read(tmp_path):
    assert terrain(raster(tmp_path / "t.tif", ridge), area_m=(400, 800), corner_m=(3000, 3000)).heights_m.size < 700


@pytest.mark.parametrize("mark", [{"nodata": 12345}, {}])
def test_a_path_over_a_hole_is_no_link(tmp_path, mark):
    hole = mark.get("nodata", -32768)
    ground = terrain(raster(tmp_path / "t.tif", lambda x, y: np.where((x == 1020) & (y > 3000), hole, 5), **mark))
    west, east = (ground.ends(np.array([[x, 2000.0], [x, 4000]]), 50) for x in (500, 1500))
    assert ground.loss_db(west, east, 2).tolist() == [0, 200]
    past_a_corner = ground.ends(np.array([700.0, 3261]), 50), ground.ends(np.array([1307.0, 2654]), 50)
    assert [ground.loss_db(*past_a_corner, 2, cautious=one) for one in (False, True)] == [0, 200]
    assert np.isnan(ground.height_m(np.array([[1020, 4000], [3, 3], [-3, 3]]))).tolist() == [True, False, True]


def test_one_uav_over_a_ridge_serves_both_valleys(plan):
    steep = raster("t.tif", lambda x, y: 100 + np.maximum(0, 300 - 1.2 * np.abs(x - 3800)) + 0 * y)
    made = plan(site("s.csv", VALLEYS), "--uavs 1 --terrain t.tif")
    assert made.served == 100 and made.fleet["ground_m"][0] > 250 and PlainLoop(steep, 7).broken("out") == ([], [])
    assert "Terrain: from 100 to 3" in made.printed and "satellite link" in made.printed
    plan("s.csv", "--uavs 1")
    assert PlainLoop(steep, 40).broken("out")[0], "on flat ground it is half way, which the ridge hides from one"


def test_a_crowd_on_hills_is_served_only_where_each_row_has_a_link(plan):
    path, rows = raster("t.tif", hills(2)), np.c_[np.random.default_rng(0).uniform(2500, 3900, (900, 2)), np.ones(900)]
    made = plan(site("s.csv", rows), "--uavs 1 --min-rate-kbps 8 --terrain t.tif")
    assert 400 < made.served < 900 and PlainLoop(path, 40).broken("out") == ([], [])
    assert made.users.query("people_served == 0")["terrain_loss_db"].max() > 10


def test_a_raster_of_people_keeps_its_total(plan):
    raster("p.tif", lambda x, y: np.where(x < 500, -1, 0.3) + 0 * y, (1000, 1000), 100, nodata=-1)
    made = plan("p.tif", "--uavs 1")
    assert (made.served, made.everyone) == (15, 15)
    east = [one["geometry"]["coordinates"][0] for one in made.places]
    assert min(east) > TO_DEGREES(*CORNER_M + 500)[0] and max(east) == pytest.approx(TO_DEGREES(*CORNER_M + 950)[0])


@pytest.mark.parametrize(
    ("made", "flags", "message"),
    [
        ({"crs": None}, "", "has no coordinate system"),
        ({"corner_m": (50_000, 0)}, "", "misses the site; it lies round 43.38, 15.67"),
        ({"cell_m": 200}, "", "200 m wide"),
        ({"side_m": (4000, 6000)}, "", "row 3: is off the --terrain raster"),
        ({"unit": "fathom"}, "", "its heights are in 'fathom'"),
        ({"height_m": lambda x, y: 12_000 + 0 * x}, "", "--terrain-unit feet"),
        ({"height_m": lambda x, y: np.nan * x}, "", "only missing data"),
        ({}, "--terrain-unit yards", "'metres' or 'feet'"),
        ({}, "--terrain s.csv", "s.csv: "),
        ({}, "--terrain m.vrt", "give the tiles"),
        ({"side_m": (5000, 6000)}, f"--base {lat_lon(5500, 3000)}", "is off the --terrain raster"),
        ({}, "--base 15.04,43.38", "swapped"),
        ({}, "--base here", "LAT,LON"),
    ],
)
def test_bad_terrain_is_refused_with_its_cause(plan, made, flags, message):
    raster("t.tif", **{"height_m": ridge, **made})
    source = "<SimpleSource><SourceFilename>t.tif</SourceFilename></SimpleSource>"
    Path("m.vrt").write_text(
        f'<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand>{source}</VRTRasterBand></VRTDataset>'
    )
    assert message in plan(site("s.csv", VALLEYS), f"--uavs 1 --terrain t.tif {flags}", status=2)
    assert not Path("out").exists()


@pytest.mark.maps
def test_rows_off_a_coarse_raster_can_be_skipped(plan):
    raster("t.tif", ridge, (4000, 6000), 200)
    made = plan(site("s.csv", VALLEYS), "--uavs 1 --terrain t.tif --coarse-terrain --skip-incomplete")
    assert (made.served, made.everyone) == (40, 40) and made.users["skipped"].fillna("").tolist() == ["", "no terrain"]


def test_no_uav_hovers_in_a_no_fly_zone(plan):
    def zone(half_m):
        ring = [
            TO_DEGREES(*CORNER_M + 3000 + half_m * np.array(one))
            for one in [(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)]
        ]
        feature = {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
        Path("z.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))

    zone(500)
    made = plan(site("s.csv", [(3000, 3000, 10)]), "--uavs 1 --no-fly z.geojson")
    away_m = np.abs(made.fleet[["x_m", "y_m"]].to_numpy() - made.users[["x_m", "y_m"]].to_numpy()).max()
    assert made.served == 10 and 500 < away_m < 560
    zone(900)
    assert "no UAV can reach anybody, with --no-fly" in plan("s.csv", "--uavs 1 --no-fly z.geojson", status=2)
    assert "has no polygons" in plan("s.csv", "--uavs 1 --no-fly s.csv", status=2)
