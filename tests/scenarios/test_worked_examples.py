"""Whole steps against an independent scalar implementation."""

import json
from pathlib import Path

import numpy as np
import pytest

from uav_marl.envs.pettingzoo_views import ParallelView

CASES = [
    pytest.param(path.stem, case, id=f"{path.stem}: {case['name']}")
    for path in sorted(Path(__file__).with_name("vectors").glob("*.jsonl"))
    for case in map(json.loads, path.read_text().splitlines())
]


def assert_close(actual, expected, what):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, err_msg=what)


def test_all_cases_are_found():
    assert len(CASES) == 21


@pytest.mark.parametrize(("scenario", "case"), CASES)
def test_worked_example(scenario, case):
    env = ParallelView(scenario, **case["env_config"])
    observations, _ = env.reset(seed=7)
    assert_close(list(observations.values()), case["observations"], "observations after reset")
    for step in case["steps"]:
        observations, rewards, _, _, infos = env.step(dict(zip(env.agents, step["actions"], strict=True)))
        assert_close(list(observations.values()), step["observations"], "observations")
        for agent in env.possible_agents:
            assert_close(rewards[agent], step["reward"], "reward")
            assert infos[agent].keys() == step["metrics"].keys()
            for name, expected in step["metrics"].items():
                assert_close(infos[agent][name], expected, name)
