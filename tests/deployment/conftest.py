import json
import re
from pathlib import Path

import pandas as pd
import pytest

from tests.cli.conftest import ROOT, call  # noqa: F401

EXAMPLE, INPUTS = ROOT / "examples/shelters.csv", ROOT / "tests/geo/inputs"


class Planned:
    """What a plan printed and wrote."""

    def __init__(self, printed):
        self.printed = printed
        self.users, self.assignments = pd.read_csv("out/users.csv"), pd.read_csv("out/assignments.csv")
        features = json.loads(Path("out/plan.geojson").read_bytes())["features"]
        self.uavs, self.places = (
            [one for one in features if one["properties"]["role"] == role] for role in ("uav", "users")
        )
        self.fleet = pd.DataFrame([one["properties"] for one in self.uavs])
        self.served, self.everyone = (
            int(one.replace(",", "")) for one in re.search(r"([\d,]+) of ([\d,]+) people", printed).groups()
        )
        self.ratio = float(re.search(r"service ratio ([\d.]+\d)", printed)[1])


@pytest.fixture
def plan(call):  # noqa: F811
    def plan(file, flags="--uavs 1", *more, status=0):
        printed = call("plan", file, *flags.split(), *more, "--out", "out", status=status)
        return printed if status else Planned(printed)

    return plan
