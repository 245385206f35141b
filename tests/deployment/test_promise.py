"""A plan's figures, against a plain simulation of its promise that shares no code with the planner."""

import math
import random
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tests.deployment.conftest import EXAMPLE


def snr_db(horizontal_m, up_m):
    """0.5 W against −97 dBm, at 2 GHz among buildings of 20 m."""
    d, h, lg = math.hypot(horizontal_m, up_m - 1.5), 20, math.log10
    blocked = 161.04 - 7.1 * lg(20) + 7.5 * lg(h) - (24.37 - 3.7 * (h / up_m) ** 2) * lg(up_m)
    blocked += (43.42 - 3.1 * lg(up_m)) * (lg(d) - 3) + 20 * lg(2) - (3.2 * lg(11.75 * 1.5) ** 2 - 4.97)
    clear = 20 * lg(40 * math.pi * d * 2 / 3) + min(0.03 * h**1.72, 10) * lg(d) - min(0.044 * h**1.72, 14.77)
    return 10 * lg(500) + 97 - max(blocked, clear + 0.002 * d * lg(h))


def simulate(planned, rate_kbps, draws, extra_db=0):
    """Each row's chance of the rate."""
    users, fleet, rng = planned.users.set_index("row"), planned.fleet.set_index("uav"), random.Random(0)
    people = defaultdict(list)
    for row, uav, count in planned.assignments.itertuples(index=False):
        apart_m = math.dist(users.loc[row, ["x_m", "y_m"]], fleet.loc[uav, ["x_m", "y_m"]])
        people[uav] += [(snr_db(apart_m, fleet.loc[uav, "altitude_m"]) - extra_db, row)] * count
    asked, got = Counter(), Counter()
    for _ in range(draws):
        for own in people.values():
            links = [(mean_db + rng.gauss(0, 8), row) for mean_db, row in own if rng.random() < 5.5 / 6.5]
            left_khz = 10_000
            for link_db, row in sorted(links, reverse=True):
                left_khz -= rate_kbps / min(0.6 * math.log2(1 + 10 ** (link_db / 10)), 4.4)
                asked[row] += 1
                got[row] += link_db >= -5 and left_khz >= 0
    return users["people_served"] / users["people"] * [got[row] / max(1, asked[row]) for row in users.index]


def scattered(rows, side_m, people):
    rng = random.Random(1)
    lines = (f"{rng.randrange(side_m)},{rng.randrange(side_m)},{rng.randint(1, people)}\n" for _ in range(rows))
    Path("site.csv").write_text("x,y,people\n" + "".join(lines))
    return "site.csv"


@pytest.mark.parametrize(
    ("site", "flags", "rate_kbps", "draws"),
    [
        (lambda: EXAMPLE, "--service 0.95", 64, 100),
        (lambda: scattered(40, 7000, 30), "--uavs 6", 64, 400),
        (lambda: scattered(40, 9000, 30), "--uavs 5 --margin-db 0", 64, 400),
        (lambda: scattered(30, 2000, 400), "--service 0.95", 64, 40),
        (lambda: scattered(900, 1500, 4), "--uavs 3 --indoor", 64, 40),
        (lambda: scattered(12, 900, 4), "--uavs 4 --min-rate-kbps 8000", 8000, 4000),
    ],
    ids=["example", "sparse", "no margin", "crowded", "many rows, indoors", "a few fill a band"],
)
def test_the_printed_service_ratio_is_what_the_promise_gives(plan, site, flags, rate_kbps, draws):
    planned = plan(site(), flags)
    users, chance = planned.users, simulate(planned, rate_kbps, draws, 12 * ("--indoor" in flags))
    assert planned.ratio == pytest.approx(chance @ users["people"] / planned.everyone, abs=0.005)
    assert planned.assignments["people"].sum() == users["people_served"].sum() == planned.served
    well_drawn = users["people"] * draws >= 3000
    assert users["chance"][well_drawn].tolist() == pytest.approx(chance[well_drawn].tolist(), abs=0.03)
    assert (chance[users["enough"] & well_drawn] > 0.93).all()
    assert users["enough"].any() and (users["rate_p5_kbps"][users["enough"]] >= rate_kbps).all()
