"""Which of RLlib's settings take effect, on this package's algorithms and on its own. All others are refused.

RLlib accepts any key, and keeps those of its old stack, which nothing reads. The lists follow Ray 2.61's source.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.utils import force_list

from uav_marl.config.errors import InputError
from uav_marl.config.names import import_object, is_class_path, suggest
from uav_marl.training import patches


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These take effect on every algorithm.
COMMON = names("""
    env env_config seed gamma grad_clip train_batch_size _train_batch_size_per_learner _model_config _learner_class
    learner_config_dict env_runner_cls num_env_runners num_envs_per_env_runner rollout_fragment_length
    num_cpus_per_env_runner custom_resources_per_env_runner num_learners num_cpus_per_learner num_gpus_per_learner
    custom_resources_per_learner local_gpu_idx torch_ddp_kwargs num_cpus_for_main_process
    custom_resources_for_main_process placement_strategy restart_failed_env_runners ignore_env_runner_failures
    max_num_env_runner_restarts env_runner_health_probe_timeout_s env_runner_restore_timeout_s
    evaluation_interval evaluation_duration evaluation_config custom_evaluation_function min_time_s_per_iteration
    min_sample_timesteps_per_iteration min_train_timesteps_per_iteration log_level log_sys_usage callbacks_class
""")
ALGORITHM_EVENTS = names("""
    on_algorithm_init on_train_result on_evaluate_start on_evaluate_end on_checkpoint_loaded on_env_runners_recreated
""")

# These cannot be changed, but may be given with the value that holds anyway.
FIXED: Mapping[str, Any] = {
    "framework_str": "torch",
    "enable_rl_module_and_learner": True,
    "enable_env_runner_and_connector_v2": True,
    "observation_filter": "NoFilter",
    "clip_rewards": None,
    "render_env": False,
}

INSTEAD = {
    "framework_str": "only torch is supported",
    "enable_rl_module_and_learner": "only the new API stack is supported",
    "enable_env_runner_and_connector_v2": "only the new API stack is supported",
    "model": "use model_config",
    "q_model_config": "use model_config",
    "policy_model_config": "use model_config",
    "hiddens": "use model_config.head_fcnet_hiddens",
    "num_gpus": "use num_gpus_per_learner",
    "observation_filter": "use env_config.interface.normalize, or a connector with RLlib's own algorithms",
    "clip_rewards": "clip them in a variant's reward()",
    "render_env": "use uav-marl render, or rllib evaluate --render",
    "horizon": "use env_config.slots",
    "use_gae": "it is always used, and lambda_ 1 gives plain returns",
}
_PUBLIC = {"framework_str": "framework", "input_": "input", "callbacks_class": "callbacks"}
_PRIVATE = names("""
    model_config train_batch_size_per_learner learner_class rl_module_spec env_to_module_connector
    module_to_env_connector learner_connector
""")
_CODE = names("""
    custom_evaluation_function policy_mapping_fn env_runner_cls _learner_class _env_to_module_connector
    _module_to_env_connector _learner_connector
""")


def event_keys(events: Iterable[str]) -> frozenset[str]:
    return frozenset(f"callbacks_{event}" for event in events)


def public(name: str) -> str:
    return _PUBLIC.get(name, name.lstrip("_"))


def by_attribute(given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings under the names of the config's attributes, with code that is named as text imported."""
    settings: dict[str, Any] = {}
    for key, value in given.items():
        name = f"_{key}" if key in _PRIVATE else patches.attribute_of_key(str(key))
        if name in _CODE or name.startswith("callbacks_"):
            value = _imported(value)
        if name in settings and settings[name] != value:
            raise InputError(f"config.{key}: {public(name)} is given twice, under two of its names")
        settings[name] = value
    return settings


def _imported(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_imported, value))
    return import_object(value) if isinstance(value, str) and (is_class_path(value) or "." in value) else value


def refusal(name: str, accepted: Collection[str], known: bool, instead: Mapping[str, str], where: str) -> InputError:
    if known or name in INSTEAD:
        advice = {**INSTEAD, **instead}.get(name, "leave it out")
        return InputError(f"{where}.{public(name)}: has no effect on this algorithm; {advice}")
    return InputError(f"{where}.{name}: unknown key. {suggest(name, sorted(map(public, accepted)))}")


def check(
    settings: Mapping[str, Any],
    config: AlgorithmConfig,
    accepted: Collection[str],
    fixed: Mapping[str, Any] = FIXED,
    instead: Mapping[str, str] | None = None,
    where: str = "config",
) -> None:
    """Refuses any of the ``settings``, by attribute, that would not take effect. ``instead`` has advice for some."""
    for name, value in settings.items():
        if name not in accepted and not (name in fixed and fixed[name] == value):
            raise refusal(name, accepted, name in vars(config), instead or {}, where)
        if name.startswith("callbacks_") and not all(map(callable, force_list(value))):
            raise InputError(f"{where}.{public(name)}: must be code, such as package.module:name; not {value!r:.60}")
    sizes: Any = settings.get("train_batch_size"), settings.get("_train_batch_size_per_learner")
    learners = settings.get("num_learners", config.num_learners)
    if all(isinstance(one, int) for one in (*sizes, learners)) and sizes[0] != sizes[1] * max(1, learners):
        raise InputError(f"{where}.train_batch_size: has no effect beside train_batch_size_per_learner; give only one")


def check_events(callbacks: Any, events: Collection[str], advice: str) -> None:
    """Refuses a callback class with a method that would never be called."""
    for cls in force_list(callbacks):
        for event in dir(cls) if isinstance(cls, type) else ():
            overridden = getattr(cls, event) is not getattr(RLlibCallback, event, None)
            if event.startswith("on_") and overridden and hasattr(RLlibCallback, event) and event not in events:
                raise InputError(f"config.callbacks: {cls.__name__}.{event} would never be called; {advice}")
