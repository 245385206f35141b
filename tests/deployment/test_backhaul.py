import json
import pickle
import re
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import uav_marl
from tests.cli.conftest import ROOT
from tests.deployment.conftest import EXAMPLE
from tests.deployment.hills import PlainLoop, lat_lon, raster, ridge, site
from tests.deployment.test_terrain import hills
from uav_marl.deployment.endurance import Endurance
from uav_marl.deployment.plans import Planner
from uav_marl.deployment.request import Request
from uav_marl.deployment.site import radio_settings
from uav_marl.evaluation.episodes import play
from uav_marl.scenarios.files import open_scenario, self_contained


@pytest.fixture(autouse=True)
def few_sites(monkeypatch):
    """A coarser search is quicker, and only makes these tests harder."""
    monkeypatch.setattr("uav_marl.deployment.relay_sites.MOST_LINKS", 100_000)
    monkeypatch.setattr("uav_marl.deployment.chains.GREAT_EFFORT", 24)


def metres(rows):
    Path("s.csv").write_text("x,y,people\n" + "\n".join(",".join(map(str, row)) for row in rows))
    return "s.csv"


def with_role(role):
    features = json.loads(Path("out/plan.geojson").read_bytes())["features"]
    return [one for one in features if one["properties"]["role"] == role]


def test_a_chain_takes_no_more_uavs_than_its_length_needs(plan):
    made = plan(metres([(5000, 4550, 10)]), "--service 0.9 --base 0,0")  # three hops and a reach are 6,809 m
    assert made.fleet["parent"].tolist() == ["base_0", "uav_0", "uav_1"] and made.fleet["people"].tolist() == [0, 0, 10]
    assert max(one["properties"]["length_m"] for one in with_role("backhaul")) <= 2000
    assert "it takes a chain of 3" in plan("s.csv", "--uavs 2 --base 0,0", status=2)


def test_a_far_town_wins_over_near_hamlets_once_the_fleet_can_reach_it(plan):
    made = plan(metres([(1500, 1500, 5), (1500, -1500, 5), (0, 2500, 5), (-6000, 0, 200)]), "--uavs 3 --base 0,0")
    assert made.served >= 200


def test_no_link_carries_more_than_it_can(plan):
    made = plan(metres([(3500, 0, 300)]), "--uavs 5 --base 0,0 --backhaul-mbps 6.4 --bands 5")
    assert made.served == 200 and "1 UAV of the 5 can stay on the ground" in made.printed
    carried = made.fleet.set_index("uav")["people"].to_dict() | {"base_0": 0}
    for uav, parent in made.fleet[["uav", "parent"]].to_numpy()[::-1]:
        carried[parent] += carried[uav]
        assert carried[uav] <= 100


def test_a_solver_that_gives_up_leaves_a_sound_plan(plan, monkeypatch):
    monkeypatch.setattr("uav_marl.deployment.sharing.milp", lambda *_, **__: SimpleNamespace(x=None))
    assert plan(metres([(500, 0, 2000)]), "--uavs 2 --base 0,0").served == 2 * 799


def test_in_a_crowd_every_uav_is_full(plan):
    """So none may hang on another, whose link would leave it 763 people of its 799."""
    crowd = [(x_m, y_m, 2000) for x_m in range(-600, 601, 300) for y_m in range(-600, 601, 300)]
    assert plan(metres(crowd), "--uavs 16 --base 0,0").served == 16 * 799


@pytest.mark.maps
def test_each_village_hangs_on_its_own_base(plan):
    made = plan(metres([(1000, 0, 10), (29_000, 0, 20)]), "--uavs 2 --base 0,0 --base 30000,0 --base 15000,0")
    assert made.fleet["parent"].tolist() == ["base_1", "base_0"] and made.fleet["flight_min"].max() < 2
    assert "No UAV links to base_2" in made.printed and not Path("out/relay.yaml").exists()


def test_a_station_too_far_to_hold_is_chosen_only_with_a_tether(plan):
    assert "no station over 9.7 km" in plan(metres([(11_000, 0, 10)]), "--uavs 9 --base 0,0", status=2)
    assert "To order: 6 airframes, each with a tether" in plan("s.csv", "--uavs 6 --base 0,0 --tethered").printed


def test_the_rota_by_hand():
    """27 minutes aloft, less 10 each way, leave 7 on station, in a round of 29 for an airframe and 89 for a battery."""
    assert Endurance(15).rota(9000) == (10, 7, 5, 13)
    assert Endurance(10, 50, 5, 0).rota(600) == (1, 43, 2, 2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--backhaul-m 900", "no effect without --base"),
        ("--tethered", "no effect without --base"),
        ("--coarse-terrain", "no effect without --terrain"),
        ("--base 0,0 --tethered --swap-min 0", "no effect with --tethered"),
        ("--base 0,0 --backhaul-m 2", "must be from 100"),
        ("--base 0,0 --endurance-min nan", "--endurance-min: must be"),
        ("--base 0,0 --backhaul-mbps 0.01", "does not carry one person"),
        ("--terrain t.tif", "is in plain metres"),
    ],
)
def test_what_would_have_no_effect_is_refused(plan, flags, message):
    assert message in plan(metres([(500, 0, 10)]), f"--uavs 1 {flags}", status=2)


def test_a_base_that_nothing_can_reach_says_so(plan):
    raster("t.tif", lambda x, y: np.where(np.abs(x - 2000) < 100, np.nan, 0) + 0 * y)
    printed = plan(site("s.csv", [(3000, 3000, 5)]), f"--uavs 5 --terrain t.tif --base {lat_lon(1000, 3000)}", status=2)
    assert "no chain of UAVs from a base reaches anybody" in printed and "the terrain" in printed


@pytest.mark.parametrize(("seed", "bases"), [(1, 0), (1, 1), (5, 1)])
def test_plans_on_hills_are_as_good_as_the_best_of_all_placements(tmp_path, seed, bases):
    """Of two UAVs, on a grid of 100 m."""
    random, terrain = np.random.default_rng(seed), {"path": raster(tmp_path / "t.tif", hills(seed), (6000, 6000), 100)}
    rows = site(tmp_path / "s.csv", np.c_[random.uniform(1050, 4950, (14, 2)), random.integers(5, 40, 14)])
    reading, base = {"columns": {}, "skip_incomplete": False}, [lat_lon(1100, 1100)] * bases
    place, budget, air = Request(
        rows, reading, radio_settings({}, False), 0, None, terrain, None, base, {}, {}
    ).opened()
    grid_m = np.stack(np.meshgrid(*(np.arange(50, side, 100) for side in place.config.area_m)), -1).reshape(-1, 1, 2)
    far_m = budget.as_far_as_m(np.linalg.norm(grid_m - place.point_m, axis=-1), budget.hills_db(grid_m, place.point_m))
    covers = far_m <= budget.reach_m
    if air.mesh:
        ends = air.mesh.ends(grid_m[:, 0])
        direct = air.mesh.holds(air.mesh.ends(place.base_m, at_base=True), ends)
        pairs = [covers[one] | covers[direct | air.mesh.holds(ends[one], ends)] for one in np.flatnonzero(direct)]
    else:
        pairs = (distinct := np.unique(covers, axis=0))[:, None] | distinct
    best = max((pair @ place.people).max() for pair in pairs)
    assert Planner(place, budget, air, None, lambda *_: None).for_fleet(2).taken.sum() >= 0.98 * best > 0


@pytest.mark.maps
def test_the_example_holds_and_its_fleet_keeps_it_up(plan):
    hostile = "</script><script>alert(1)</script> & <b>\x0b"
    pd.read_csv(EXAMPLE).replace({"Sports hall": hostile}).to_csv("s.csv", index=False)
    terrain, zones = ROOT / "examples/hills.tif", ROOT / "examples/no-fly.geojson"
    made = plan("s.csv", "--service 0.95 --base 43.3005,16.099", "--terrain", terrain, "--no-fly", zones)
    assert made.ratio >= 0.95 and PlainLoop(terrain, 9).broken("out") == ([], [])
    assert [one["properties"]["base"] for one in with_role("base")] == ["base_0"]
    assert [one["geometry"]["coordinates"][0] for one in with_role("backhaul")] == [
        one["geometry"]["coordinates"] for one in made.uavs
    ]

    page = Path("out/plan.html").read_text(encoding="utf-8")
    assert (
        "<script>alert" not in page and "&lt;script&gt;alert(1)" in page and not re.search(r"<script[^>]* src=", page)
    )
    names = [one.text for one in ElementTree.parse("out/plan.kml").findall(".//{*}Placemark/{*}name")]
    assert {hostile.strip(), "uav_0", "base_0", "uav_0 to base_0"} <= set(names)

    env = open_scenario("out/relay.yaml", {"slots": 150}).batch()
    assert len(env.agents) == made.fleet["airframes"].sum()
    planner, static = (
        [step.rewards[0] for step in play(env, uav_marl.load_policy(name, env.config), [0])][15:]
        for name in ("planner", "static")
    )
    assert min(planner) >= made.served / made.everyone - 1e-6 > np.mean(static) + 0.05

    plan("s.csv", "--uavs 1")
    assert not Path("out/relay.yaml").exists(), "it belonged to the earlier plan"


def on_the_ridge(**settings):
    """A user in each valley, of whom the second is at x = 1,800 m in the scenario."""
    layout = {"kind": "file", "path": site("s.csv", [(3500, 3000, 1), (4500, 3000, 1)]), "margin_m": 800}
    users = {"layout": layout, "mobility": {"kind": "static"}}
    return {"users": users, "terrain": {"path": raster("t.tif", ridge)}, **settings}


def test_terrain_adds_its_loss_in_the_coverage_scenario(call):
    settings = on_the_ridge(uavs={"start_m": [[800, 800, 100]]}, channel={"shadowing_db": 0})
    snr_db = []
    for own in settings, {**settings, "terrain": None}:
        (env := open_scenario("coverage_v0", own).batch()).reset(0)
        env.step(np.zeros((1, 1, env.action_fields.size)))
        snr_db.append(env.last_slot["user_snr_db"][0])
    places = (tuple(map(float, lat_lon(x_m, 3000).split(",")[::-1])) for x_m in (3500, 4500))
    hills_db = PlainLoop("t.tif", 10).path(next(places), 100, next(places), 1.5, 2)[2]
    assert hills_db > 40 and snr_db[1] - snr_db[0] == pytest.approx([0, hills_db], abs=0.5)


@pytest.mark.parametrize(("relay_m", "antenna_m", "online"), [(300, 10, 0.5), (1300, 10, 1), (300, 900, 1)])
def test_a_ridge_cuts_the_backhaul_in_the_relay_scenario(call, relay_m, antenna_m, online):
    uavs = {"start_m": [[relay_m, 800], [1800, 800]], "mean_life_s": None}
    settings = on_the_ridge(uavs=uavs, base={"position_m": [300, 800], "antenna_m": antenna_m})
    (env := open_scenario("relay_v0", settings).batch(2)).reset(0)
    assert env.step(np.zeros((2, 2, 3))).rewards.tolist() == [online] * 2


def test_saved_settings_know_their_raster_and_take_it_along(call):
    saved = self_contained("coverage_v0", on_the_ridge())
    wanted, sent = uav_marl.evaluate("coverage_v0", "random", 1, 0, saved)["reward"].item(), pickle.dumps(saved)
    raster("t.tif", hills(0))
    with pytest.raises(ValueError, match="has changed since these settings were saved"):
        open_scenario("coverage_v0", json.loads(json.dumps(saved)))
    Path("t.tif").unlink()
    assert uav_marl.evaluate("coverage_v0", "random", 1, 0, pickle.loads(sent))["reward"].item() == wanted


def test_terrain_is_refused_where_it_could_not_work(call):
    with pytest.raises(ValueError, match="where on the earth"):
        open_scenario("coverage_v0", {"terrain": on_the_ridge()["terrain"]})
    with pytest.raises(ValueError, match="a projection in metres"):
        open_scenario("coverage_v0", {"terrain": {"path": "t.tif", "crs": "EPSG:4326"}})
    with pytest.raises(ValueError, match="NumPy alone"):
        open_scenario("coverage_v0").scenario(1, device="cpu", **on_the_ridge())
    settings = on_the_ridge()
    raster("t.tif", ridge, (4000, 6000))
    with pytest.raises(ValueError, match="no height for 1 of the users' places"):
        open_scenario("coverage_v0", settings)
    settings["users"]["layout"]["skip_incomplete"] = True
    assert open_scenario("coverage_v0", settings).config.users.count == 1
