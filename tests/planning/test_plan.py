import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import pytest

import uav_marl
from tests.cli.conftest import ROOT, call  # noqa: F401

# ruff: noqa: F811
EXAMPLE = ROOT / "examples/shelters.csv"
REACH_ONLY = "--set", "radio.noise_dbm=-105", "--margin-db", 0, "--min-rate-kbps", 0


def users():
    return pd.read_csv("out/users.csv")


def features(role):
    return [
        one for one in json.loads(Path("out/plan.geojson").read_text())["features"] if one["properties"]["role"] == role
    ]


def test_it_finds_the_best_placement_where_greed_does_not(call):
    # The reach is 947 m. The two middle points are the best single pair, but two UAVs can take all four.
    Path("a.csv").write_text("x,y,people\n0,0,20\n1800,0,30\n3600,0,30\n5400,0,20\n")
    assert "100 of 100 people" in call("plan", "a.csv", "--uavs", 2, *REACH_ONLY, "--out", "out")
    assert sorted(one["properties"]["x_m"] - 100 for one in features("uav")) == pytest.approx([900, 4500], abs=0.5)


def test_the_defaults_are_cautious_and_the_files_agree_with_the_simulator(call):
    printed = call("plan", EXAMPLE, "--service", 0.95, "--out", "out")
    assert "noise -97 dBm" in printed and "margin 1.64 dB" in printed and "terrain" in printed
    table, uavs = users(), features("uav")
    served = table[table["uav"].notna()]
    assert served["enough"].all() and (served["rate_p5_kbps"] >= 64).all()
    assert sum(one["properties"]["people"] for one in uavs) == served["people"].sum()

    class Hover:
        def act(self, observations):
            return np.zeros((*observations.shape[:2], 3 + 2 * table["people"].sum()))

    seen, flown = uav_marl.record("out/scenario.yaml", Hover(), seed=5, env_config={"slots": 100})
    seen["row"] = np.repeat(table.index, table["people"])[seen["user"]]
    demanding = seen[seen["demand"]]
    assert (demanding["uav"] >= 0).mean() >= 0.95
    assert (demanding.groupby("row")["rate_mbps"].quantile(0.05)[served.index] >= 0.064).all()

    first = seen[seen["slot"] == 0].groupby("row").first()
    simulated_m = np.concatenate([flown[flown["slot"] == 99][["x_m", "y_m"]], first[["x_m", "y_m"]]])
    degrees = np.array([one["geometry"]["coordinates"] for one in uavs + features("users")])
    np.testing.assert_allclose(degrees[len(uavs) :], table[["longitude", "latitude"]], atol=1e-6)
    for index in range(len(degrees)):
        geodesic_m = pyproj.Geod(ellps="WGS84").inv(*np.broadcast_to(degrees[index], degrees.shape).T, *degrees.T)[2]
        np.testing.assert_allclose(np.linalg.norm(simulated_m - simulated_m[index], axis=1), geodesic_m, atol=0.1)

    assert len(uavs) > 1
    call("plan", EXAMPLE, "--uavs", len(uavs) - 1, "--out", "out")
    assert users()["people_served"].sum() < 0.95 * table["people"].sum()


def test_a_crowd_is_shared_among_uavs_that_each_give_the_rate(call):
    Path("a.csv").write_text("x,y,people\n0,0,900\n")
    call("plan", "a.csv", "--uavs", 1, "--min-rate-kbps", 500, "--out", "out")
    (row,) = users().itertuples()
    assert 250 < row.people_served < 400 and not row.enough and 500 <= row.rate_p5_kbps < 650
    call("plan", "a.csv", "--service", 0.99, "--min-rate-kbps", 500, "--out", "out")
    assert len(features("uav")) == 3 and users()["enough"].all() and users()["rate_p5_kbps"].min() >= 500


def test_text_stays_text(call):
    names = ['=HYPERLINK("x")', 'a "b", <i>c</i>', "@x", "007"]
    pd.DataFrame({"=name": names, "uav": "mine", "lat": -33.9, "lon": [18.4, 18.401, 18.402, 18.403]}).to_csv(
        "a.csv", index=False
    )
    call("plan", "a.csv", "--uavs", 1, "--out", "out")
    table = pd.read_csv("out/users.csv", dtype=str)
    assert table["'=name"].tolist() == ["'" + names[0], names[1], "'@x", "007"]
    assert table.loc[0, ["input_uav", "uav", "lat"]].tolist() == ["mine", "uav_0", "-33.9"]
    assert [one["properties"]["=name"] for one in features("users")] == names


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "either --uavs or --service"),
        ("--service 95", "such as 0.95"),
        ("--uavs 1 --column people=Evacuees", "no column for 'Evacuees'. Its columns are: name, latitude"),
        ("--uavs 1 --set radio.noise_dbm=-30", "nobody is in reach"),
        ("--uavs 1 --min-rate-kbps 1e6", "cannot give one person"),
        ("--service 0.9 --min-rate-kbps 40000", "cannot be reached: 256 UAVs"),
        ("--uavs 1 --set radio.spectrum=shared", "a band of its own"),
    ],
)
def test_what_stands_in_the_way(call, arguments, message):
    assert message in call("plan", EXAMPLE, *arguments.split(), "--out", "out", status=2)


def test_the_input_is_never_overwritten(call):
    Path("users.csv").write_text("x,y\n1,1\n")
    assert "would overwrite" in call("plan", "users.csv", "--uavs", 1, "--out", ".", status=2)
