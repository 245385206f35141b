"""When a trial stops."""

import difflib
from collections.abc import Iterable, Mapping

from uav_marl.config.errors import InputError
from uav_marl.config.names import suggest

STEPS = "num_env_steps_sampled_lifetime"
EPISODES = "env_runners/num_episodes_lifetime"
RETURN = "env_runners/episode_return_mean"

# Files written for earlier RLlibs stop on these. No result has them now, so such a run would go on for ever.
OLD_KEYS = {
    "timesteps_total": STEPS,
    "num_env_steps_sampled": STEPS,
    "episodes_total": EPISODES,
    "num_episodes_lifetime": EPISODES,
    "episode_reward_mean": RETURN,
    "sampler_results/episode_reward_mean": RETURN,
    "env_runners/episode_reward_mean": RETURN,
    "evaluation/sampler_results/episode_reward_mean": f"evaluation/{RETURN}",
}

_COUNTERS = [
    STEPS, EPISODES, f"env_runners/{STEPS}", "training_iteration", "time_total_s",
    "learners/__all_modules__/num_env_steps_trained_lifetime", "learners/__all_modules__/num_grad_updates_lifetime",
]  # fmt: skip
_PER_EPISODE = ["episode_return_mean", "episode_return_min", "episode_return_max", "episode_len_mean", "reward"]
_LOSSES = ["total_loss", "policy_loss", "vf_loss", "qf_loss", "entropy"]


def check_keys(keys: Iterable[str], metrics: Iterable[str] | None, evaluates: bool, complete: bool) -> None:
    """Refuses a key that no result will have.

    Where the algorithm's results are not all known (``complete``), a nested key that is no near miss is left for the
    trial to check.
    """
    of_episodes = [f"env_runners/{name}" for name in [*_PER_EPISODE, *(metrics or [])]]
    known = [*_COUNTERS, *of_episodes, *(f"learners/default_policy/{name}" for name in _LOSSES)]
    known += [f"evaluation/{key}" for key in of_episodes]
    for key in keys:
        if key.startswith("evaluation/") and not evaluates:
            raise InputError(f"stop.{key}: there are no evaluation results unless config.evaluation_interval is set")
        if key not in known and (complete or "/" not in key or difflib.get_close_matches(key, known, cutoff=0.93)):
            inner = [one for one in known if one.endswith(f"/{key}")][:1]
            hint = f"Did you mean {inner[0]!r}?" if inner else suggest(key, [*known, *OLD_KEYS])
            raise InputError(f"stop.{key}: no result has this key. {hint}")


def share_done(stop: Mapping[str, float], result: Mapping[str, float]) -> float:
    """1 once any criterion is met. Before that, how far the furthest counter has come."""
    if any(key in result and result[key] >= limit for key, limit in stop.items()):
        return 1
    return max((result.get(key, 0) / stop[key] for key in _COUNTERS if stop.get(key)), default=0)
