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
def plan(call, request):  # noqa: F811
    """The maps take longer than a small plan, so only tests marked ``maps`` draw them."""

    def plan(file, flags="--uavs 1", *more, status=0):
        with pytest.MonkeyPatch.context() as patch:
            for writer in () if request.node.get_closest_marker("maps") else ("maps.draw_map", "page.write_page"):
                patch.setattr(f"uav_marl.deployment.{writer}", lambda _, path: None)
            printed = call("plan", file, *flags.split(), *more, "--out", "out", status=status)
        return printed if status else Planned(printed)

    return plan
