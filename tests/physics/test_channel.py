import numpy as np
import pytest

from tests.helpers import batch
from uav_marl.physics.channel import of_other_uavs, sinr, spectral_efficiency
from uav_marl.physics.fairness import fair_total, jain_index
from uav_marl.world.channels import AirToGround


@pytest.mark.parametrize(
    ("environment", "published_deg"),
    [("suburban", 20.34), ("urban", 42.44), ("dense_urban", 54.62), ("high_rise", 75.52)],
)
def test_a_loss_budget_reaches_furthest_at_the_published_elevation(environment, published_deg):
    angle_rad = np.radians(np.arange(1, 89, 0.01))
    loss_1m_db = AirToGround(environment=environment).loss_db(np.cos(angle_rad), np.sin(angle_rad))
    radius_m = 10 ** ((110 - loss_1m_db) / 20) * np.cos(angle_rad)
    assert np.degrees(angle_rad[radius_m.argmax()]) == pytest.approx(published_deg, abs=0.02)


def test_default_link_budget():
    model = batch("coverage_v0").model
    assert model.best_snr_db == pytest.approx(58.54, abs=0.01)
    assert model.reach_m(np.float32([50, 75, 100])) == pytest.approx([911, 927, 947], abs=0.6)


def test_weak_interference_survives_beside_a_strong_signal():
    snr = np.float32([[1e8], [1.0]])
    heard = sinr(snr, of_other_uavs(snr))
    assert heard[:, 0] == pytest.approx([5e7, 1e-8], rel=1e-6)


def test_spectral_efficiency_keeps_tiny_ratios():
    assert spectral_efficiency(np.float32([3, 1e-12])) == pytest.approx([2, 1.442695e-12], rel=1e-6, abs=0)


def test_fairness():
    amounts = np.float32([[1, 1, 1], [3, 0, 0], [1, 3, 0], [0, 0, 0]])
    assert jain_index(amounts, 3) == pytest.approx([1, 1 / 3, 16 / 30, 0])
    assert fair_total(np.float32([[2, 8, 0], [0, 0, 0]]), np.array([[1, 1, 0], [0, 0, 0]])) == pytest.approx([8, 0])


@pytest.mark.parametrize(
    ("horizontal_m", "height_m", "environment", "carrier_ghz", "loss_db"),
    [
        (0, 100, "urban", 2, 81.67),
        (500, 100, "urban", 2, 108.24),
        (1000, 120, "suburban", 2, 114.82),
        (3000, 150, "rural", 0.8, 119.60),
        (800, 50, "dense_urban", 3.5, 130.96),
    ],
)
def test_the_3gpp_loss(horizontal_m, height_m, environment, carrier_ghz, loss_db):
    channel = {"kind": "3gpp", "environment": environment, "carrier_ghz": carrier_ghz}
    found_db = batch("coverage_v0", channel=channel).config.channel.loss_db(*np.float32([[horizontal_m], [height_m]]))
    assert found_db.dtype == np.float32 and found_db == pytest.approx(loss_db, abs=0.006)
