import numpy as np
import pandas as pd
import pytest

import uav_marl
from tests.helpers import batch
from uav_marl.config.errors import InputError
from uav_marl.config.files import write_csv
from uav_marl.evaluation import episodes
from uav_marl.evaluation.statistics import Estimate, estimate, estimate_over_runs, percent_change, summarize
from uav_marl.experiments.studies.snapshots import snapshot_table


class Hover:
    def __init__(self, config):
        self.entries = 3 + 2 * config.users.count

    def act(self, observations):
        return np.zeros((*observations.shape[:2], self.entries))


def test_a_row_is_its_seeds_mean_without_the_slots_that_have_no_demand():
    settings = {"users": {"count": 2}, "demand": {"probability": 0.05}, "area_m": [900, 900]}
    row = uav_marl.evaluate("coverage_v0", {"hover": Hover}, 3, seed=5, env_config=settings).iloc[2]
    simulator = batch("coverage_v0", **settings)
    simulator.reset(7)
    steps = [simulator.step(np.zeros((1, 1, 7))) for _ in range(200)]
    slots = pd.DataFrame(
        {"reward": step.rewards[0], **{key: one[0] for key, one in step.metrics.items()}} for step in steps
    )
    assert (row["policy"], row["seed"]) == ("hover", 7)
    assert 0 < (slots["demanding"] > 0).mean() < 1
    assert row[["reward", "served"]].tolist() == pytest.approx(slots[["reward", "served"]].mean().tolist())
    conditional = ["rate", "service_ratio", "distance_m", "rate_fairness"]
    assert row[conditional].tolist() == pytest.approx(slots[slots["demanding"] > 0][conditional].mean().tolist())


def test_an_episode_does_not_depend_on_its_batch(scenario, monkeypatch):
    whole = uav_marl.evaluate(scenario, ["random", "planner"], 5, 0, {"slots": 10})
    monkeypatch.setattr(episodes, "BATCH_LINKS", 1)
    later = uav_marl.evaluate(scenario, ["random", "planner"], 2, 3, {"slots": 10})
    pd.testing.assert_frame_equal(whole[whole["seed"] >= 3].reset_index(drop=True), later, rtol=1e-4)


def test_records_add_up_to_the_metrics():
    users, uavs = uav_marl.record("offloading_v0", "planner", episodes=2, seed=3)
    means = uav_marl.evaluate("offloading_v0", "planner", episodes=2, seed=3)
    assert (len(users), len(uavs)) == (2 * 40 * 30, 2 * 40 * 3)
    assert (users.groupby("seed")["delay_s"].sum() / 40).tolist() == pytest.approx(means["total_delay_s"].tolist())
    spent_j = 5e5 - uavs[uavs["slot"] == 39].set_index("seed")["battery_j"]
    energy_j = spent_j.groupby("seed").sum() + users.groupby("seed")["energy_j"].sum()
    assert (energy_j / 40).tolist() == pytest.approx(means["energy_j"].tolist(), rel=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policies": "planer"}, "Did you mean 'planner'"),
        ({"policies": ["fixed", "fixed"]}, "named twice"),
        ({"policies": []}, "no policy"),
        ({"episodes": 0}, "episodes: must be"),
        ({"seed": -1}, "a seed must be"),
        ({"env_config": {"worlds": 3}}, "worlds: unknown key"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        uav_marl.evaluate(**{"scenario": "coverage_v0", "policies": "fixed", **arguments})


def test_intervals():
    assert estimate([1, 2, 3, np.nan]) == pytest.approx((2, 2.484138))
    assert str(Estimate(-11.319, 0.0942)) == "-11.319 ± 0.094"
    table = pd.DataFrame({"policy": list("aaabbb"), "seed": [0, 1, 2, 2, 1, 0], "reward": [0, 10, 20, 23, 12, 1]})
    assert summarize(table)["reward − first"] == {"b": pytest.approx((2, 2.484138))}


def test_intervals_over_runs_cover_the_truth():
    rng = np.random.default_rng(0)
    tables = rng.normal(0, 1, (1000, 3, 1)) + rng.normal(0, 3, (1000, 1, 50)) + rng.normal(0, 1, (1000, 3, 50))
    assert 0.92 < np.mean([abs(mean) < half for mean, half in map(estimate_over_runs, tables)]) < 0.98
    assert percent_change(np.array([[1.0, 2, 3]]), np.array([[4.0, 8, 12]])) == pytest.approx((-75, 0))


def test_text_stays_text_in_a_csv(tmp_path):
    cells = ["=1+1", " =1", "+A1", "-2+3", "@SUM(1)", "-3.5", 'say "a, b"', "-", "plain"]
    write_csv(pd.DataFrame({"=head": cells}), tmp_path / "a.csv")
    back = pd.read_csv(tmp_path / "a.csv", dtype=str)
    assert back["'=head"].tolist() == [
        "'=1+1",
        "' =1",
        "'+A1",
        "'-2+3",
        "'@SUM(1)",
        "-3.5",
        'say "a, b"',
        "'-",
        "plain",
    ]


def test_records_and_snapshots_begin_at_the_start():
    uavs = uav_marl.record("offloading_v0", "planner", 2)[1].set_index(["slot", "seed", "uav"])
    assert uavs.loc[0, "start_x_m"].tolist() == [20, 50, 100] * 2
    assert (
        uavs.loc[6, ["start_x_m", "start_y_m", "start_h_m"]].values == uavs.loc[5, ["x_m", "y_m", "h_m"]].values
    ).all()
    simulator = batch("offloading_v0")
    trails = snapshot_table(simulator.rules, uav_marl.load_policy("planner", simulator.config)).query("role == 'uav'")
    assert trails.groupby("index")[["x_m", "y_m"]].first().values.tolist() == [[20, 100], [50, 100], [100, 100]]
