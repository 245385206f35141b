import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.scenarios.recordings import CASES, played

EVERY_CASE = [(scenario, case) for scenario, cases in CASES.items() for case in cases]


def assert_as_recorded(scenario, case, tolerance, **options):
    with np.load(Path(__file__).with_name("recorded") / f"{scenario}.npz") as file:
        recorded = {key.removeprefix(f"{case}/"): file[key] for key in file if key.startswith(f"{case}/")}
    arrays = played(scenario, case, **options)
    assert arrays.keys() == recorded.keys()
    for name, values in recorded.items():
        assert arrays[name].dtype == values.dtype, name
        scale = max(1, np.abs(values, dtype=float).max()) / 10
        np.testing.assert_allclose(arrays[name], values, rtol=tolerance, atol=tolerance * scale, err_msg=name)


@pytest.mark.parametrize(("scenario", "case"), EVERY_CASE)
def test_on_numpy(scenario, case):
    assert_as_recorded(scenario, case, 2e-5)  # processors round exp and log differently


@pytest.mark.parametrize(("scenario", "case"), EVERY_CASE)
def test_on_torch(scenario, case):
    assert_as_recorded(scenario, case, 5e-5, device="cpu")


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
@pytest.mark.parametrize(("scenario", "case"), [("coverage_v0", "defaults"), ("offloading_v0", "crowded")])
def test_compiled(scenario, case):
    assert_as_recorded(scenario, case, 5e-5, device="cpu", compile=True)
