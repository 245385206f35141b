"""The random streams of a run. Each follows from the run's seed and from counters, so a checkpoint needs none."""

import secrets

import numpy as np
import torch

EVALUATION_SEED = 2**61  # where evaluation during training starts: far from the small seeds that people report
SEARCH_SEED = 2**60  # where the episodes that score a search start

_EPISODES, _EXPLORATION, _LEARNING = range(3)


def fresh_seed() -> int:
    """For a run that was given none. Checkpoints record it, so that this run too can be repeated."""
    return secrets.randbits(30)


def _sequence(seed: int, *key: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=key)


def _generator(seed: int, *key: int, device: torch.device | None = None) -> torch.Generator:
    return torch.Generator(device or "cpu").manual_seed(int(_sequence(seed, *key).generate_state(1, np.uint64)[0]))


def episode_seeds(seed: int, runner: int, iteration: int, episode: int, worlds: int) -> list[int]:
    """In [2**62, 2**63), so that training never meets an evaluation episode."""
    words = _sequence(seed, _EPISODES, runner, iteration, episode).generate_state(worlds, np.uint64)
    return [2**62 | word >> 2 for word in words.tolist()]


def exploration_generator(
    seed: int, runner: int, iteration: int, device: torch.device | None = None
) -> torch.Generator:
    return _generator(seed, _EXPLORATION, runner, iteration, device=device)


def learning_generator(seed: int, learner: int, env_steps: int) -> torch.Generator:
    return _generator(seed, _LEARNING, learner, env_steps)
