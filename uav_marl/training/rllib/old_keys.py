"""Files written for earlier RLlibs: their keys, as today's."""

from collections.abc import Mapping
from typing import Any

from uav_marl.config.errors import InputError

PRIORITY_EXPONENT = 0.6  # what `prioritized_replay: true` meant

# Each old key, and the path of the one that does its job now.
_EXPERIMENT = {
    "local_dir": "storage_path",
    "checkpoint_freq": "checkpoint_config.checkpoint_frequency",
    "checkpoint_at_end": "checkpoint_config.checkpoint_at_end",
    "keep_checkpoints_num": "checkpoint_config.num_to_keep",
    "checkpoint_score_attr": "checkpoint_config.checkpoint_score_attribute",
}
_PRIORITIES = {
    "prioritized_replay_alpha": "alpha",
    "prioritized_replay_beta": "beta",
    "prioritized_replay_eps": "epsilon",
}
_CONFIG = {
    "num_rollout_workers": "num_env_runners",
    "num_envs_per_worker": "num_envs_per_env_runner",
    "num_cpus_per_worker": "num_cpus_per_env_runner",
    "num_gpus_per_worker": "num_gpus_per_env_runner",
    "custom_resources_per_worker": "custom_resources_per_env_runner",
    "num_cpus_for_local_worker": "num_cpus_for_main_process",
    "num_learner_workers": "num_learners",
    "num_cpus_per_learner_worker": "num_cpus_per_learner",
    "num_gpus_per_learner_worker": "num_gpus_per_learner",
    "recreate_failed_workers": "restart_failed_env_runners",
    "recreate_failed_env_runners": "restart_failed_env_runners",
    "ignore_worker_failures": "ignore_env_runner_failures",
    "num_sgd_iter": "num_epochs",
    "sgd_minibatch_size": "minibatch_size",
    "shuffle_sequences": "shuffle_batch_per_epoch",
    "replay_batch_size": "train_batch_size",
    "timesteps_per_iteration": "min_sample_timesteps_per_iteration",
    "min_sample_timesteps_per_reporting": "min_sample_timesteps_per_iteration",
    "min_train_timesteps_per_reporting": "min_train_timesteps_per_iteration",
    "min_iter_time_s": "min_time_s_per_iteration",
    "min_time_s_per_reporting": "min_time_s_per_iteration",
    "metrics_smoothing_episodes": "metrics_num_episodes_for_smoothing",
    "evaluation_num_episodes": "evaluation_duration",
    "evaluation_num_workers": "evaluation_num_env_runners",
    "vf_share_layers": "model_config.vf_share_layers",
    "model.post_fcnet_hiddens": "model_config.head_fcnet_hiddens",
    "model.post_fcnet_activation": "model_config.head_fcnet_activation",
    "optimization.actor_learning_rate": "actor_lr",
    "optimization.critic_learning_rate": "critic_lr",
    "optimization.entropy_learning_rate": "alpha_lr",
    "buffer_size": "replay_buffer_config.capacity",
    "learning_starts": "num_steps_sampled_before_learning_starts",
    "replay_buffer_config.learning_starts": "num_steps_sampled_before_learning_starts",
    "replay_buffer_config.replay_batch_size": "train_batch_size",
    "replay_buffer_config.prioritized_replay": "prioritized_replay",
    **{old: f"replay_buffer_config.{new}" for old, new in _PRIORITIES.items()},
    **{f"replay_buffer_config.{old}": f"replay_buffer_config.{new}" for old, new in _PRIORITIES.items()},
}
_SECTIONS = {"model": "model_config.", "multiagent": ""}  # whatever else these hold moves as it is
_BUFFERS = {"ReplayBuffer", "PrioritizedReplayBuffer", "MultiAgentReplayBuffer", "MultiAgentPrioritizedReplayBuffer"}


def _holder(settings: dict[str, Any], path: str) -> tuple[dict[str, Any], str]:
    """The section with the last key of ``path``. It is a copy of the caller's, and so may be changed."""
    section, _, key = path.rpartition(".")
    if not section:
        return settings, key
    if not isinstance(given := settings.get(section) or {}, Mapping):
        raise InputError(f"{section}: must be a mapping, not {given!r:.60}")
    settings[section] = dict(given)
    return settings[section], key


def _put(settings: dict[str, Any], path: str, value: Any, old: str) -> None:
    holder, key = _holder(settings, path)
    if holder.setdefault(key, value) != value:
        raise InputError(f"{old}: is the old form of {path}, and the two disagree; give only one")


def _renamed(given: Mapping[str, Any], names: Mapping[str, str], prefix: str = "") -> dict[str, Any]:
    settings = dict(given)
    for old, new in names.items():
        section, _, key = old.rpartition(".")
        if isinstance(holder := settings.get(section) if section else settings, Mapping) and key in holder:
            holder = _holder(settings, old)[0]
            _put(settings, new, holder.pop(key), prefix + old)
            if section and not settings[section]:
                del settings[section]
    return settings


def current_experiment(entry: Mapping[str, Any]) -> dict[str, Any]:
    settings = _renamed(entry, _EXPERIMENT)
    if isinstance(key := entry.get("checkpoint_score_attr"), str) and key.startswith("min-"):
        settings["checkpoint_config"] |= {"checkpoint_score_attribute": key[4:], "checkpoint_score_order": "min"}
    return settings


def current_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """An algorithm's settings. Names that RLlib still reads, such as ``num_workers``, are left as they are."""
    settings = _renamed(config, _CONFIG, "config.")
    for old, new in _SECTIONS.items():
        if isinstance(section := settings.get(old), Mapping):
            settings = _renamed(settings, {f"{old}.{key}": f"{new}{key}" for key in section}, "config.")
            settings.pop(old, None)
    for key in "lr", "entropy_coeff":
        if schedule := settings.pop(f"{key}_schedule", None):
            settings[key] = schedule  # it overrode the number then too
    if not _varies(settings.get("num_gpus")) and (gpus := settings.pop("num_gpus", None)):
        if isinstance(gpus, bool) or not isinstance(gpus, int | float):
            raise InputError(f"config.num_gpus: must be a number, not {gpus!r}; or give num_gpus_per_learner")
        _put(settings, "num_gpus_per_learner", min(gpus, 1), "config.num_gpus")
        if gpus > 1:
            _put(settings, "num_learners", int(gpus), "config.num_gpus")
    if not _varies(settings.get("prioritized_replay")):
        _set_priorities(settings)
    if isinstance(settings.get("evaluation_config"), Mapping):
        settings["evaluation_config"] = current_config(settings["evaluation_config"])
    return settings


def _varies(value: Any) -> bool:
    """A grid or a choice, which is translated once each trial has its own value."""
    return isinstance(value, Mapping)


def _set_priorities(settings: dict[str, Any]) -> None:
    """A flag or the buffer's class said whether to prioritize. Now the exponent does, and 0 samples uniformly."""
    wanted, replay = settings.pop("prioritized_replay", None), settings.get("replay_buffer_config")
    if isinstance(replay, Mapping) and str(replay.get("type")) in _BUFFERS:
        prioritized = "Prioritized" in _holder(settings, "replay_buffer_config.type")[0].pop("type")
        wanted = prioritized if wanted is None else wanted
    if not isinstance(wanted, bool | None):
        raise InputError(f"config.prioritized_replay: must be true or false, not {wanted!r}")
    if wanted:
        _holder(settings, "replay_buffer_config.alpha")[0].setdefault("alpha", PRIORITY_EXPONENT)
    elif wanted is not None:
        _put(settings, "replay_buffer_config.alpha", 0, "config.prioritized_replay")
