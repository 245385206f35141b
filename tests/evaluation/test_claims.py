import numpy as np
import pandas as pd
import pytest

from uav_marl.config.errors import InputError
from uav_marl.experiments.studies.study import Study
from uav_marl.experiments.studies.tables import claim_table

NOISE = np.tile([-1, 1], 50)  # half of the interval of its mean is 0.2 wide
METHODS = {name: {"policy": "random"} for name in ("ours", "a", "b")}


@pytest.mark.parametrize("bound", [{"above": 0}, {"below": 0}])
@pytest.mark.parametrize(
    ("a", "b", "verdict", "worst"),
    [
        ((1, 1), (2, 20), "unclear", "b"),  # a is the nearer rival, but only b's interval holds 0
        ((1, 1), (2, 8), "holds", "b"),
        ((-1, 1), (-2, 20), "does not hold", "a"),
        ((1, 1), (np.nan, 1), "unclear", "b"),
    ],
)
def test_a_claim_is_judged_on_its_worst_interval(bound, a, b, verdict, worst):
    claim = {"text": "", "paper": "", "method": "ours", "against": ["a", "b"], **bound}
    study = Study.parse({"title": "", "env": "coverage_v0", "methods": METHODS, "claims": [claim]})
    sign = -1 if "above" in bound else 1
    episodes = {
        ("main", "base", None, name): {None: pd.DataFrame({"reward": sign * (lead + spread * NOISE)})}
        for name, (lead, spread) in {"ours": (0, 0), "a": a, "b": b}.items()
    }
    row = claim_table(study, episodes).iloc[0]
    assert (row["verdict"], row["worst_case"]) == (verdict, f"against {worst}")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seeds": [0, 1, 0]}, "seeds: has 0 twice"),
        ({"sweeps": {"s": {"key": "slots", "values": [2], "retrain": ["a"]}}}, "'a' has no `experiment`"),
        ({"sweeps": {"s": {"key": "slots", "values": [2], "config": {"lr": 1}}}}, "config: is for the methods in"),
        ({"sweeps": {"base": {"key": "slots", "values": [2]}}}, "choose another name"),
        ({"figures": {"f": {"kind": "bars", "method": "a"}}}, "method: has no effect"),
        ({"keep_layout": True, "methods": {"a": {"policy": ["x", "y"]}}}, "must be one policy"),
        ({"claims": [{"text": "", "paper": "", "method": "a", "above": 0, "reason": {"kept": ""}}]}, "'kept' is not"),
        ({"cases": {"main": {"env": "coverage_v0", "methods": METHODS}}}, "cases.main"),
    ],
)
def test_a_study_refuses_what_would_have_no_effect(change, message):
    with pytest.raises(InputError, match=message):
        Study.parse({"title": "", "env": "coverage_v0", "methods": METHODS, **change})
