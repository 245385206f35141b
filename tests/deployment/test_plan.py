import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import pytest
from scipy.spatial.distance import cdist, pdist

import uav_marl
from tests.deployment.conftest import EXAMPLE, INPUTS
from uav_marl.scenarios.files import open_scenario

PAPER = "--set channel.kind=air_to_ground --set radio.noise_dbm=-105 --margin-db 0 --min-rate-kbps 0"


def site(content):
    Path("a.csv").write_text(content)
    return "a.csv"


@pytest.mark.parametrize(
    ("flags", "reach_m", "said"),
    [
        ("", 809, "outdoors.*noise -97 dBm.*threshold -5 dB and margin 13.16 dB.*95% of the places"),
        ("--set uavs.altitude_m=[50,120]", 915, "from 120 m up"),
        (
            "--set channel.environment=rural --set channel.carrier_ghz=0.8 --set uavs.altitude_m=120",
            2028,
            "m at 2,000 MHz.*if the place is suburban",
        ),
        ("--indoor", 375, "12 dB more loss"),
        ("--set radio.tx_power_w=20", 1757, "uplink sets that reach"),
        ("--set radio.tx_power_w=200", 1757, "uplink sets that reach"),
        (PAPER, 947, "threshold 15 dB.*real links fail more often"),
    ],
)
def test_the_reach(plan, flags, reach_m, said):
    planned = plan(EXAMPLE, f"--uavs 1 {flags}")
    assert planned.fleet["reach_m"][0] == pytest.approx(reach_m, abs=0.6)
    assert re.search(said, planned.printed, re.DOTALL) and ("places have a link" in planned.printed) == (flags != PAPER)


def test_it_finds_the_best_placement_where_greed_does_not(plan):
    # The reach is 947 m. The two middle points are the best single pair, but two UAVs can take all four.
    planned = plan(site("x,y,people\n0,0,20\n1800,0,30\n3600,0,30\n5400,0,20\n"), f"--uavs 2 {PAPER}")
    assert planned.served == 100
    assert sorted(planned.fleet["x_m"] - 100) == pytest.approx([900, 4500], abs=47)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_plan_is_no_worse_than_any_on_a_fine_grid(plan, seed):
    random = np.random.default_rng(seed)
    point_m, people = random.integers(0, 4000, (14, 2)), random.integers(1, 15, 14)
    covers = np.unique(cdist(np.mgrid[:4000:20, :4000:20].reshape(2, -1).T, point_m) <= 808.7, axis=0)
    best = ((covers[:, None, None] | covers[:, None] | covers) @ people).max()
    table = pd.DataFrame({"x": point_m[:, 0], "y": point_m[:, 1], "people": people})
    assert plan(site(table.to_csv(index=False)), "--uavs 3").served >= best


@pytest.mark.maps
def test_the_files_agree_with_each_other_and_with_the_simulator(plan):
    planned = plan(EXAMPLE, "--service 0.95")
    table, served = planned.users, planned.users.query("people_served > 0")
    assert planned.fleet["people"].sum() == served["people"].sum() == planned.served and "terrain" in planned.printed

    class Hover:
        def act(self, observations):
            return np.zeros((*observations.shape[:2], 3 + 2 * table["people"].sum()))

    changes = {"slots": 2, "channel": {"shadowing_db": 0}}
    seen, flown = uav_marl.record("out/scenario.yaml", Hover(), env_config=changes)
    first = seen[seen["slot"] == 0].groupby(np.repeat(table.index, table["people"])).first()
    assert first["snr_db"].tolist() == pytest.approx(table["snr_db"].tolist(), abs=0.02)
    simulated_m = np.concatenate([flown[flown["slot"] == 1][["x_m", "y_m"]], first[["x_m", "y_m"]]])
    degrees = np.array([one["geometry"]["coordinates"] for one in planned.uavs + planned.places])
    np.testing.assert_allclose(degrees[len(planned.uavs) :], table[["longitude", "latitude"]], atol=1e-6)
    for index in range(len(degrees)):
        geodesic_m = pyproj.Geod(ellps="WGS84").inv(*np.broadcast_to(degrees[index], degrees.shape).T, *degrees.T)[2]
        np.testing.assert_allclose(np.linalg.norm(simulated_m - simulated_m[index], axis=1), geodesic_m, atol=0.1)
    assert all(plan(EXAMPLE, f"--uavs {fewer}").ratio < 0.95 for fewer in range(1, len(planned.uavs)))


@pytest.mark.maps
def test_a_crowd_is_shared_among_uavs_that_each_give_the_rate(plan):
    # 10 MHz carry at most 88 people at 500 kbit/s, and 85% have demand.
    (row,) = plan(site("x,y,people\n0,0,280\n"), "--uavs 1 --min-rate-kbps 500").users.itertuples()
    assert 95 <= row.people_served <= 104 and not row.enough and 500 <= row.rate_p5_kbps < 550
    planned = plan("a.csv", "--service 0.99 --min-rate-kbps 500")
    assert len(planned.uavs) == 3 and planned.users["enough"].all() and "They take 3 bands" in planned.printed
    assert pdist(planned.fleet[["x_m", "y_m"]]).min() >= 5


def test_uavs_that_would_add_nothing_are_spare(plan):
    planned = plan(site("x,y,people\n0,0,20\n5000,0,30\n"), "--uavs 5")
    assert len(planned.uavs) == 2 and "3 UAVs of the 5 can stay on the ground as spare" in planned.printed


@pytest.mark.parametrize("bands", [1, 2, None])
def test_cells_that_overlap_have_different_bands(plan, bands):
    rows = "".join(f"{x},{y},500\n" for x, y in itertools.product(range(0, 3000, 700), repeat=2))
    planned = plan(site(f"x,y,people\n{rows}"), "--uavs 12" + f" --bands {bands}" * bool(bands))
    fleet, used = planned.fleet, planned.fleet["band"].nunique()
    assert (pdist(fleet[["x_m", "y_m"]])[pdist(fleet[["band"]]) == 0] >= 2 * fleet["reach_m"][0]).all()
    assert f"They take {used} band" in planned.printed and len(fleet) >= 4 * (bands or 3)
    if bands:
        assert used == bands
    else:
        assert plan("a.csv", f"--uavs 12 --bands {used}").served >= planned.served


def test_a_large_sites_scenario_draws_a_sample(plan):
    plan(INPUTS / "big-camp.csv", "--uavs 2")
    assert open_scenario("out/scenario.yaml").config.users.count == 100_000


def test_a_column_that_may_count_people_must_be_settled(plan):
    assert "'beds' could count them" in plan(site("x,y,beds\n0,0,20\n50,0,30\n"), status=2)
    assert plan("a.csv", "--uavs 1 --people-per-row 4").everyone == 8
    assert plan("a.csv", "--uavs 1 --column people=beds").everyone == 50


@pytest.mark.maps
def test_text_stays_text(plan):
    names = ['=HYPERLINK("x")', 'a "b", <i>c</i> $\\x$', "@x", "007"]
    pd.DataFrame(
        {"=name": names, "name": names, "uav": "mine", "lat": -33.9, "lon": [18.4, 18.41, 18.42, 18.43]}
    ).to_csv("a.csv", index=False)
    planned = plan("a.csv", "--uavs 4")
    table = pd.read_csv("out/users.csv", dtype=str)
    assert table["'=name"].tolist() == ["'" + names[0], names[1], "'@x", "007"]
    assert table.loc[0, ["input_uav", "lat"]].tolist() == ["mine", "-33.9"]
    assert [one["properties"]["=name"] for one in planned.places] == names


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "either --uavs or --service"),
        ("--service 95", "such as 0.95"),
        ("--uavs 1 --column people=Evacuees", "no column for 'Evacuees'. Its columns are: name, latitude"),
        ("--uavs 1 --set radio.noise_dbm=-30", "nobody is in reach"),
        ("--uavs 1 --min-rate-kbps 1e6", "cannot give one person"),
        ("--service 0.9 --min-rate-kbps 40000", "cannot be reached: 256 UAVs"),
        ("--service 1", "shadowing still cuts links"),
        ("--service 0.9 --min-rate-kbps 500 --bands 1", "no room for more was found with --bands"),
        ("--uavs 1 --set radio.spectrum=shared", "a band of its own"),
        ("--uavs 1 --people-per-row 1000000", "at most 100,000 and 10,000,000"),
    ],
)
def test_what_stands_in_the_way(plan, flags, message):
    assert message in plan(EXAMPLE, flags, status=2)


def test_numbers_are_numbers_in_the_geojson(plan):
    Path("s.csv").write_text(
        "name;lat;lon;people;beds;code;cost\n12;43.3;16.1;1 200;7;007;1.000\n13;43.301;16.1;5;;8;2"
    )
    first, second = (one["properties"] for one in plan("s.csv", "--uavs 1 --column people=people").places)
    wanted = {"name": "12", "lat": 43.3, "people": 1200, "beds": 7, "code": "007", "cost": "1.000"}
    assert {key: first[key] for key in wanted} == wanted and second["beds"] is None
