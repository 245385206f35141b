import os
import signal
import time

import numpy as np
import pytest
import ray

from tests.training.test_algorithms import BOTH_RULES, same, trained
from uav_marl.config.errors import InputError, TrainingError
from uav_marl.scenarios.offloading import OffloadingSimulator
from uav_marl.training.rules.merging import merged_arrays
from uav_marl.training.rules.replay import Replay
from uav_marl.training.rules.settings import SPORSettings


def alike(first, second):
    shards = [algorithm.get_state()["learners"] for algorithm in (first, second)]
    return all(same(*pair) for pair in zip(*shards, strict=True)) and first.counters == second.counters


def started(algorithm):
    """Waits for its one other process, and returns that one's id."""
    deadline = time.monotonic() + 180
    while not algorithm._crew.ready():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return ray.get(algorithm._crew._remotes[0].actor.__ray_call__.remote(lambda _: os.getpid()))


def test_weights_move_by_the_gain_and_the_rest_take_the_mean():
    ends = [
        {"weight": np.float32([2]), "moment": np.float32(1), "count": np.array(7)},
        {"weight": np.float32([4]), "moment": np.float32(2), "count": np.array(7), "rare": np.float32([5])},
    ]
    merged = merged_arrays({"weight": np.float32([1])}, ends, {"weight"}, gain=1.5)
    assert {name: values.tolist() for name, values in merged.items()} == {
        "weight": [4],
        "moment": 1.5,
        "count": 7,
        "rare": [5],
    }
    assert merged["weight"].dtype == merged["moment"].dtype == np.float32


@pytest.mark.parametrize("counts", [[2], [3, 4], [4, 4, 4]])
def test_a_copy_of_a_replay_buffer_catches_up(counts):
    original, copy = (Replay(5, alpha=1, beta=0, epsilon=0) for _ in range(2))
    for start in 0, 100, 200:
        for count in counts:
            original.add({"row": start + count * np.arange(count)})
        original.update_priorities(np.array([1]), np.array([start + 2]))
        copy.catch_up(original.newest(sum(counts)))
        assert same(original.get_arrays(), copy.get_arrays())


@BOTH_RULES
def test_workers_share_out_the_episodes_and_the_updates_of_one(build, name):
    alone, two = build(name), build(name, workers=2, num_worker_processes=1)
    for algorithm in alone, two:
        assert trained(algorithm, 3).train()["num_env_steps_sampled_lifetime"] == 160
    assert len({*np.concatenate([episodes["reward"] for episodes in two._episodes])}) == 4
    assert two.counters.updates == pytest.approx(alone.counters.updates, abs=1)


@pytest.mark.parametrize(
    ("whole", "share"), [((5120, 256), (2560, 128)), ((400, 150), (200, 100)), ((41, 10), (41, 10))]
)
def test_batch_and_minibatch_are_shared_out_only_down_to_100_steps(whole, share):
    rule = SPORSettings.parse({"train_batch_size": whole[0], "minibatch_size": whole[1]}).shared_among(2)
    assert (rule.train_batch_size, rule.minibatch_size, rule.num_envs_per_env_runner) == (*share, 50)


@pytest.mark.parametrize(
    ("minibatch", "workers", "gain"), [(100, 2, 1), (256, 2, 2**0.5), (256, 4, 1.6), (900, 4, 1.7)]
)
def test_the_gain_makes_up_for_a_smaller_minibatch(minibatch, workers, gain):
    assert SPORSettings.parse({"minibatch_size": minibatch}).merge_gain(workers) == pytest.approx(gain)


def test_the_learning_rate_follows_all_workers_steps(build):
    algorithm = build("SPOR", workers=2, num_worker_processes=1, train_batch_size=10, lr=[[0, 0], [1000, 1e-3]])
    result = trained(algorithm, 1).train()
    assert result["learners"]["default_policy"]["default_optimizer_learning_rate"] == pytest.approx(60e-6)


@BOTH_RULES
def test_the_result_is_the_same_in_turn_apart_after_a_kill_and_restored(build, name, tmp_path):
    in_turn, apart = (build(name, workers=3, num_envs_per_env_runner=6, num_worker_processes=count) for count in (1, 2))
    here, play_turn = [], apart.play_turn
    apart.play_turn = lambda turn: here.append(turn.worker) or play_turn(turn)
    pid = started(apart)
    assert alike(trained(in_turn, 3), trained(apart, 3)) and here == [0, 2] * 3

    apart.restore_from_path(trained(in_turn, 1).save_to_path(tmp_path))
    assert alike(trained(in_turn, 1), trained(apart, 1)) and 1 not in here

    os.kill(pid, signal.SIGKILL)
    assert alike(trained(in_turn, 1), trained(apart, 1)) and here.count(1) == 1

    assert started(apart) != pid
    assert alike(trained(in_turn, 2), trained(apart, 2)) and here.count(1) == 1


class FailsElsewhere(OffloadingSimulator):
    def reward(self, metrics):
        return super().reward(metrics) * (np.nan if ray.get_runtime_context().get_actor_id() else 1)


def test_an_error_in_another_process_is_not_taken_for_a_death(build):
    algorithm = build("SPOR", FailsElsewhere, workers=2)
    started(algorithm)
    with pytest.raises(TrainingError, match="reward that is NaN"):
        algorithm.train()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"workers": 0}, "config.workers"),
        ({"workers": 2, "num_learners": 2}, "leave out num_env_runners and num_learners"),
        ({"workers": 2, "num_worker_processes": 3}, "no more than workers"),
        ({"workers": 4, "worlds_per_seed": 2}, "must divide num_envs_per_env_runner, 4, into multiples of 2"),
        ({"merge_gain": 1.2}, "no effect without workers"),
    ],
)
def test_bad_settings_are_refused(build, settings, message):
    with pytest.raises(InputError, match=message):
        build("SPOR", **settings)
