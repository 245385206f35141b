"""What an iteration reports, under RLlib's names."""

import statistics
from dataclasses import dataclass
from typing import Any

import numpy as np

from uav_marl.physics.arrays import FloatArray


@dataclass
class Counters:
    rounds: int = 0  # of episodes, one in each training step
    env_steps: int = 0
    episodes: int = 0
    updates: int = 0
    trained_steps: int = 0

    def add(self, other: "Counters") -> None:
        """Adds a worker's part of a round."""
        self.env_steps += other.env_steps
        self.episodes += other.episodes
        self.updates += other.updates
        self.trained_steps += other.trained_steps

    def results(self, agents: int) -> dict[str, Any]:
        sampled = {"num_env_steps_sampled_lifetime": self.env_steps, "num_episodes_lifetime": self.episodes}
        trained = {"num_env_steps_trained_lifetime": self.trained_steps, "num_grad_updates_lifetime": self.updates}
        return {
            **sampled,
            "env_runners": {**sampled, "num_agent_steps_sampled_lifetime": {"default_agent": self.env_steps * agents}},
            "learners": {"__all_modules__": trained},
        }


def episode_figures(episodes: dict[str, FloatArray]) -> dict[str, float]:
    """Means over episodes. ``reward`` and the scenario's metrics are per slot."""
    means = dict(episodes)
    returns, lengths = means.pop("episode_return"), means.pop("episode_len")
    return {
        "num_episodes": len(returns),
        "episode_return_mean": float(returns.mean()),
        "episode_return_min": float(returns.min()),
        "episode_return_max": float(returns.max()),
        "episode_len_mean": float(lengths.mean()),
        **{name: float(np.nanmean(values)) for name, values in means.items() if not np.isnan(values).all()},
    }


def mean_figures(reports: list[dict[str, float]]) -> dict[str, float]:
    """Of several learners or workers, of which some may have had nothing to report."""
    names = dict.fromkeys(name for report in reports for name in report)
    return {name: statistics.fmean(report[name] for report in reports if name in report) for name in names}
