import random
import tracemalloc

import numpy as np
import pytest
import torch
from scipy import stats

from tests.helpers import batch, constant_actions, random_actions
from uav_marl.world import streams

GROUND = ["user_xy", "demand", "task_cycles", "task_bits", "user_cpu", "blocked"]


def episode(simulator, seed, action_seed=0):
    """Observations [slot, world, uav, feature] and rewards, under actions that are the same in every world."""
    rng = np.random.default_rng(action_seed)
    observations, rewards = [simulator.reset(seed)], []
    for _ in range(simulator.config.slots):
        action = rng.uniform(-1, 1, (len(simulator.agents), simulator.action_fields.size))
        step = simulator.step(np.tile(action, (simulator.worlds, 1, 1)))
        observations.append(step.observations)
        rewards.append(step.rewards)
    return np.array(observations), np.array(rewards)


def ground(simulator, seed, action_seed=0):
    values = episode(simulator, seed, action_seed)[0] * simulator.observation_fields.divisor
    fields = simulator.observation_fields
    return np.concatenate([values[:, :, 0, fields[name]] for name in GROUND if name in fields], -1)


def test_the_ground_depends_on_the_seed_alone(scenario):
    expected = ground(batch(scenario), 3)
    np.testing.assert_array_equal(ground(batch(scenario), 3, action_seed=1), expected)
    np.testing.assert_array_equal(ground(batch(scenario, uavs={"count": 5, "max_speed_mps": 3}), 3), expected)
    other_interface = {"normalize": False, "teammates": False, "control": "velocity"}
    np.testing.assert_allclose(ground(batch(scenario, interface=other_interface), 3), expected, rtol=1e-6)
    assert not np.array_equal(ground(batch(scenario), 4), expected)


def test_shadowing_does_not_depend_on_actions():
    snrs = []
    for bandwidth in 0, 1:
        simulator = batch("coverage_v0")
        simulator.reset(1)
        for slot in range(50):
            simulator.step(constant_actions(simulator, association=1 if slot == 49 else bandwidth - 0.5))
        snrs.append(simulator.last_slot["user_snr_db"])
    np.testing.assert_array_equal(*snrs)


def test_a_world_equals_the_single_environment_in_later_episodes_too(scenario):
    settings = {"uavs": {"count": 4, "start_m": None, "min_separation_m": 40}, "users": {"count": 7}}
    many, seeds = batch(scenario, 3, **settings), [11, 5, 11]
    together = [episode(many, seeds), episode(many, None)]
    assert not np.array_equal(together[0][0], together[1][0])
    for world, seed in enumerate(seeds):
        one = batch(scenario, **settings)
        for (observations, rewards), alone in zip(together, [episode(one, seed), episode(one, None)], strict=True):
            np.testing.assert_array_equal(observations[:, world], alone[0][:, 0])
            np.testing.assert_array_equal(rewards[:, world], alone[1][:, 0])


def test_the_next_episode_does_not_depend_on_how_far_the_last_was_played(scenario):
    played, cut = batch(scenario), batch(scenario)
    episode(played, 8)
    cut.reset(8)
    np.testing.assert_array_equal(played.reset(), cut.reset())


def test_results_do_not_depend_on_the_block_size(scenario, monkeypatch):
    expected = episode(batch(scenario, users={"count": 7}), 2)
    monkeypatch.setattr(streams, "BLOCK_VALUES", 50)
    for actual, wanted in zip(episode(batch(scenario, users={"count": 7}), 2), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)


def test_batches_seeded_1_and_2_share_no_world(scenario):
    worlds = np.concatenate([batch(scenario, 64).reset(seed) for seed in (1, 2)])
    assert len(np.unique(worlds, axis=0)) == 128


def test_unseeded_environments_differ_and_no_global_generator_is_touched(scenario):
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]  # noqa: NPY002
    assert not np.array_equal(episode(batch(scenario), None)[0], episode(batch(scenario), None)[0])
    assert before == (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2])  # noqa: NPY002


def test_memory_does_not_grow_with_slots(scenario):
    peaks = []
    for slots in 2_000, 100_000_000:
        simulator, rng = batch(scenario, slots=slots), np.random.default_rng(0)
        tracemalloc.start()
        simulator.reset(0)
        for _ in range(20):
            simulator.step(random_actions(simulator, rng))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0] < 5e6


@pytest.mark.parametrize("seed", [-1, 1.5, "1", [1, 2], True, 2**64])
def test_bad_seeds(seed):
    with pytest.raises(ValueError, match="seed"):
        batch("coverage_v0").reset(seed)


def test_the_hash_is_splitmix64():
    # The first outputs of the reference generator for the seed 1234567.
    state = 1234567 + streams._STEP * np.arange(1, 4)
    for words in torch.tensor(state), state:
        mixed = [word % 2**64 for word in streams._mix(words).tolist()]
        assert mixed == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_streams_are_uniform_normal_and_unrelated():
    root = streams.Stream.seeded(range(200), 200, slots=1)
    first, second = root.child("a").uniform(500), root.child("b").uniform(500)
    assert stats.kstest(first.ravel(), "uniform").pvalue > 0.01
    assert stats.kstest(root.child("c").normal(501).ravel(), "norm").pvalue > 0.01
    for one, other in (first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1]):
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.01
