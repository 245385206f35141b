"""``worlds_on_device``, on the CPU's tensors."""

import numpy as np
import pytest
import torch

from tests.training.conftest import SMALL
from tests.training.test_algorithms import BOTH_RULES, arrays, same, trained
from tests.training.toys import Echo
from uav_marl.config.errors import InputError
from uav_marl.networks.flat import FlatNetwork
from uav_marl.training.rules.rollout import Rollout
from uav_marl.world.on_torch import WithoutNumPy

CASES = [
    ("SPOR", "coverage_v0", {}),
    ("SPOR", "coverage_v0", {"network": "set"}),
    ("MAPPO", "offloading_v0", {"network": "set", "worlds_per_seed": 4, "twin_worlds": True}),
    ("MAPPO", "relay_v0", {"network": "set"}),
    (
        "MAPPO",
        "relay_v0",
        {
            "env_config": {**SMALL, "interface": {"sensing_m": 900, "actions": "discrete", "reward": "own"}},
            "model_config": {"fcnet_hiddens": [8], "memory": "gru", "max_seq_len": 4},
        },
    ),
    ("MADRLZX", "offloading_v0", {"twin_q": True, "target_noise": 0.1}),
]


@pytest.mark.parametrize(("name", "env", "settings"), CASES)
def test_a_round_stays_on_the_learners_device(build, name, env, settings):
    algorithm = build(name, env, worlds_on_device=True, **settings)
    algorithm.train()
    before = arrays(algorithm)
    with torch.device("meta"), WithoutNumPy():  # a tensor that is made on no stated device now holds no numbers
        algorithm.training_step()
    assert all(not np.array_equal(before[key], arrays(algorithm)[key]) for key in before if key.endswith("0.weight"))
    for replay in algorithm.local_learner.replays.values():
        assert isinstance(replay.sample(np.zeros(1))[1]["inputs"], torch.Tensor)
    assert same(algorithm.get_module().get_state(), algorithm.local_learner.team.get_state(inference_only=True))


@pytest.mark.parametrize(("name", "env", "settings"), CASES)
def test_it_learns_from_the_same_rows_as_on_numpy(build, name, env, settings):
    on_numpy, on_torch = (build(name, env, worlds_on_device=flag, **settings) for flag in (False, True))
    sample = on_torch.env_runner.sample()
    episodes = on_numpy.env_runner.sample().episodes[0]
    assert sample.episodes[0]["reward"] == pytest.approx(episodes["reward"], rel=1e-3)

    columns, *rest = vars(sample.rollouts[0]).values()
    copy = Rollout(
        {key: one.numpy() for key, one in columns.items()}, *(one if one is None else one.numpy() for one in rest)
    )
    expected, rows = on_numpy.training_rows([copy]), on_torch.training_rows(sample.rollouts)
    assert rows.keys() == expected.keys()
    for key, values in rows.items():
        np.testing.assert_allclose(values.numpy(), expected[key], 1e-4, 1e-4, strict=True)


@BOTH_RULES
def test_a_restored_run_goes_on_as_if_unbroken(build, name, tmp_path):
    unbroken = trained(build(name, worlds_on_device=True, workers=2, num_worker_processes=1), 2)
    restored = build(name, worlds_on_device=True, workers=2, num_worker_processes=1)
    restored.restore_from_path(unbroken.save_to_path(tmp_path))
    assert same(arrays(trained(unbroken, 2)), arrays(trained(restored, 2)))


class InNumPy(FlatNetwork):
    def encode(self, observations):
        return np.tanh(observations)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": Echo}, "needs a scenario"),
        ({"network": InNumPy}, "InNumPy runs on NumPy, but not on torch"),
        ({"num_env_runners": 1}, "leave out num_env_runners"),
    ],
)
def test_what_cannot_run_there_is_refused(build, settings, message):
    with pytest.raises(InputError, match=f"config.worlds_on_device: .*{message}"):
        build("SPOR", worlds_on_device=True, **settings)
