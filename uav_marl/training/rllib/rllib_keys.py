"""The settings that each of RLlib's own algorithms reads, beyond those in `keys`."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

from uav_marl.config.errors import InputError
from uav_marl.training import patches
from uav_marl.training.rllib import keys
from uav_marl.training.rllib.keys import names

_EVENTS = keys.ALGORITHM_EVENTS | names("""
    on_environment_created on_episode_created on_episode_start on_episode_step on_episode_end on_sample_end
""")
_OFFLINE_EVENTS = names("on_evaluate_offline_start on_evaluate_offline_end on_offline_eval_runners_recreated")

# What a runner reads, and so what `evaluation_config` can change.
_RUNNER = keys.event_keys(_EVENTS - keys.ALGORITHM_EVENTS) | names("""
    env env_config seed explore callbacks_class env_runner_cls num_envs_per_env_runner gym_env_vectorize_mode
    num_cpus_per_env_runner num_gpus_per_env_runner custom_resources_per_env_runner normalize_actions clip_actions
    disable_env_checking episodes_to_numpy episode_lookback_horizon policy_mapping_fn _env_to_module_connector
    _module_to_env_connector add_default_connectors_to_env_to_module_pipeline
    add_default_connectors_to_module_to_env_pipeline metrics_num_episodes_for_smoothing restart_failed_sub_environments
""")
_ALL = names("""
    observation_space action_space batch_mode sample_timeout_s create_local_env_runner create_env_on_local_worker
    max_requests_in_flight_per_env_runner validate_env_runners_after_construction merge_env_runner_states
    broadcast_env_runner_states delay_between_env_runner_restarts_s num_consecutive_env_runner_failures_tolerance
    grad_clip_by log_gradients never_skip_update torch_skip_nan_gradients torch_compile_learner
    torch_compile_learner_what_to_compile torch_compile_learner_dynamo_backend torch_compile_learner_dynamo_mode
    _torch_grad_scaler_class _torch_lr_scheduler_classes _learner_connector add_default_connectors_to_learner_pipeline
    _rl_module_spec algorithm_config_overrides_per_module policies policies_to_train count_steps_by stats_cls_lookup
    evaluation_duration_unit evaluation_num_env_runners evaluation_parallel_to_training evaluation_sample_timeout_s
    evaluation_force_reset_envs_before_iteration evaluation_auto_duration_min_env_steps_per_sample
    evaluation_auto_duration_max_env_steps_per_sample evaluation_unhealthy_workers_timeout_s
    evaluation_error_after_n_consecutive_skips _validate_config _use_msgpack_checkpoints
""")
_EPOCHS = "lr num_epochs minibatch_size shuffle_batch_per_epoch vf_loss_coeff entropy_coeff"
_REPLAY = """
    replay_buffer_config store_buffer_in_checkpoints num_steps_sampled_before_learning_starts training_intensity n_step
    tau target_network_update_freq
"""
# By the config's class. A subclass has its parents' too.
_OWN = {
    "PPOConfig": names(f"{_EPOCHS} lambda_ clip_param vf_clip_param use_critic use_kl_loss kl_coeff kl_target"),
    "IMPALAConfig": names(f"""
        {_EPOCHS} vtrace_clip_rho_threshold vtrace_clip_pg_rho_threshold learner_queue_size broadcast_interval
        num_gpu_loader_threads timeout_s_sampler_manager timeout_s_aggregator_manager num_aggregator_actors_per_learner
        max_requests_in_flight_per_aggregator_actor max_requests_in_flight_per_learner use_env_runner_state_server
        env_runner_state_server_max_concurrency
    """),
    "APPOConfig": names("""
        clip_param use_kl_loss kl_coeff kl_target tau target_network_update_freq use_circular_buffer simple_queue_size
        circular_buffer_num_batches circular_buffer_iterations_per_batch
    """),
    "SACConfig": names(f"{_REPLAY} actor_lr critic_lr alpha_lr twin_q initial_alpha target_entropy"),
    "DQNConfig": names(f"{_REPLAY} lr epsilon num_atoms v_min v_max dueling double_q td_error_loss_fn burn_in_len"),
    "CQLConfig": names("bc_iters temperature num_actions min_q_weight deterministic_backup"),
    "MARWILConfig": names("""
        lr beta bc_logstd_coeff vf_coeff lambda_ burnin_len moving_average_sqd_adv_norm_update_rate
        moving_average_sqd_adv_norm_start
    """),
    "IQLConfig": names("expectile actor_lr critic_lr value_lr twin_q tau target_network_update_freq"),
    "DreamerV3Config": names("""
        replay_buffer_config model_size training_ratio world_model_lr actor_lr critic_lr batch_size_B batch_length_T
        horizon_H gae_lambda entropy_scale return_normalization_decay train_critic train_actor intrinsic_rewards_scale
        world_model_grad_clip_by_global_norm critic_grad_clip_by_global_norm actor_grad_clip_by_global_norm symlog_obs
        use_float16 use_curiosity report_individual_batch_item_stats report_dream_data report_images_and_videos
    """),
    "AlgorithmConfig": keys.COMMON | keys.event_keys(_EVENTS) | _RUNNER | _ALL,
}
_FIXED = {**keys.FIXED, "use_gae": True, "vtrace": True, "lr": None}
_INSTEAD = {"lr": "use the rate of each optimizer, such as actor_lr and critic_lr"}

# The keys for reading, and for recording, files of experience have one of these words in their names.
_READING = (
    "input_",
    "offline",
    "prelearner",
    "materialize",
    "_batches_",
    "dataset_",
    "final_observation",
    "shuffle_bu",
)
_RECORDING = ("output",)


def _lineage(config: AlgorithmConfig) -> list[type]:
    return [cls for cls in type(config).__mro__ if cls.__module__.startswith("ray.")]


def accepted(config: AlgorithmConfig, settings: Mapping[str, Any]) -> frozenset[str]:
    lineage = _lineage(config)
    own = frozenset().union(*(_OWN.get(cls.__name__, ()) for cls in lineage))
    own |= vars(config).keys() - vars(lineage[0]()).keys()  # what a user's subclass adds, it reads
    if lineage[0] is AlgorithmConfig:  # a user's own algorithm
        own |= names(_EPOCHS) & vars(config).keys()
    words = _READING * (settings.get("input_", "sampler") != "sampler") + _RECORDING * bool(settings.get("output"))
    return own | {name for name in vars(config) if any(word in name for word in words)}


def check(config: AlgorithmConfig, settings: Mapping[str, Any]) -> None:
    """Refuses any of the ``settings``, by attribute, that this config's algorithm would not read."""
    keys.check(settings, config, accepted(config, settings), _FIXED, _INSTEAD)
    events = _EVENTS | _OFFLINE_EVENTS if "input_" in settings else _EVENTS
    keys.check_events(settings.get("callbacks_class"), events, "only RLlib's old API stack had it")
    if isinstance(evaluation := settings.get("evaluation_config"), Mapping):
        keys.check(keys.by_attribute(evaluation), config, _RUNNER, _FIXED, where="config.evaluation_config")
    if "_model_config" in settings and not (
        settings.get("_rl_module_spec") or patches.was_given(config, "rl_module_spec")
    ):
        _check_model(config, settings["_model_config"])
    if isinstance(replay := settings.get("replay_buffer_config"), Mapping):
        changed = [key for key in replay if replay[key] != config.replay_buffer_config.get(key)]
        _check_replay({**config.replay_buffer_config, **replay}["type"], changed)


def _check_model(config: AlgorithmConfig, given: Any) -> None:
    """A module of the user's own reads what it likes. RLlib's default ones each read a part of `DefaultModelConfig`."""
    defaults = dataclasses.asdict(DefaultModelConfig())
    if isinstance(given, DefaultModelConfig):
        given = {key: value for key, value in dataclasses.asdict(given).items() if value != defaults[key]}
    if not isinstance(given, Mapping):
        raise InputError(f"config.model_config: must be a mapping, not {given!r:.60}")
    families = {cls.__name__ for cls in _lineage(config)}
    if families == {"AlgorithmConfig"} or type(config).get_default_rl_module_spec.__module__.partition(".")[0] != "ray":
        return
    parts = ["fcnet_", "conv_", "head_fcnet_hiddens", "head_fcnet_activation"]
    if "DQNConfig" in families:
        parts += ["head_fcnet_kernel", "head_fcnet_bias", "use_lstm"]
    elif "SACConfig" in families:
        parts += ["fusionnet_", "free_log_std", "log_std_clip_param"]
    else:
        parts += ["head_fcnet_use_layernorm", "free_log_std", "log_std_clip_param", "vf_share_layers", "use_lstm"]
    if given.get("use_lstm"):
        parts += ["max_seq_len", "lstm_cell_size", "lstm_kernel", "lstm_bias"]
    read = [key for key in defaults if key.startswith(tuple(parts)) and "DreamerV3Config" not in families]
    instead = dict.fromkeys(["max_seq_len", "lstm_cell_size"], "it needs use_lstm")
    for key, value in given.items():
        if key not in read and not (value is False and defaults.get(key) is False):
            raise keys.refusal(str(key), read, key in defaults, instead, "config.model_config")


def _check_replay(kind: Any, changed: list[str]) -> None:
    """RLlib's buffers swallow the arguments that they do not know. One of the user's own may take any."""
    if isinstance(kind, str) and "." not in kind:
        read = ["type", "capacity", *(["alpha", "beta"] if "Prioritized" in kind else [])]
        for key in changed:
            if key not in read:
                raise keys.refusal(
                    str(key), read, key in ("alpha", "beta", "epsilon"), {}, "config.replay_buffer_config"
                )
