"""The ``AlgorithmConfig`` that both learning rules build on."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Box, MultiDiscrete, Space
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.utils.from_config import NotProvided

from uav_marl.config.errors import InputError
from uav_marl.config.sections import merged
from uav_marl.envs.parallel_batch import ParallelBatch
from uav_marl.networks.base import Network
from uav_marl.policies.trained import network_class
from uav_marl.training import patches
from uav_marl.training.environments import opened_batch
from uav_marl.training.rllib import keys
from uav_marl.training.rllib.old_keys import current_config
from uav_marl.training.rllib.runner import ColumnarRunner
from uav_marl.training.rules.settings import RuleSettings, WorkerSettings
from uav_marl.version import __version__
from uav_marl.world.task import Task

_FIXED = {
    **keys.FIXED,
    "explore": True,
    "normalize_actions": True,
    "use_gae": True,
    "evaluation_duration_unit": "episodes",
    "evaluation_num_env_runners": 0,
    "evaluation_parallel_to_training": False,
}
_NO_EPISODES = (
    "worlds are stepped in batches, with no episode objects; add a metric to a variant, or use on_train_result"
)
_EPISODE_EVENTS = (
    "on_environment_created on_episode_created on_episode_start on_episode_step on_episode_end on_sample_end"
)
_INSTEAD = {
    **dict.fromkeys(keys.event_keys(keys.names(_EPISODE_EVENTS)), _NO_EPISODES),
    **dict.fromkeys(["policies", "policies_to_train", "policy_mapping_fn"], "one module holds the whole team"),
    "explore": "training always explores, and evaluation takes the most likely action",
    "lr": "use actor_lr and critic_lr",
    "exploration_config": "use exploration_std, or for SPOR and MAPPO model_config.initial_std",
    "evaluation_duration_unit": "evaluation_duration counts episodes",
    "evaluation_num_env_runners": "evaluation runs in the trial's own process",
    "_rl_module_spec": "use network",
}
# RLlib and `ColumnarAlgorithm` fill these in.
_BOOKKEEPING = keys.names("""
    class algo_class _is_frozen _is_atari _per_module_overrides simple_optimizer observation_space action_space
    policies
""")


def spaces_of(task: Task) -> tuple[Box, Space[Any]]:
    """The whole team's observations and actions."""
    seen, choices = Box(-np.inf, np.inf, (task.agents, task.observation_size)), [task.action_size] * task.agents
    return seen, MultiDiscrete(choices) if task.discrete else Box(-1, 1, (task.agents, task.action_size))


class ColumnarConfig(AlgorithmConfig):
    """The fields of `Settings` are its attributes, and `training` sets them."""

    Settings: ClassVar[type[RuleSettings]]
    network_base: ClassVar[type[Network]]
    module_class: ClassVar[type]

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class=algo_class)
        for section in self.Settings, WorkerSettings:
            for key, value in section.parse({}).model_dump().items():
                setattr(self, key, value)
        self._made_by = __version__  # so that a pickled config tells whose defaults it left out
        self.env_runner_cls = ColumnarRunner
        self._dont_auto_sync_env_runner_states = True  # the weights travel with each request for a sample
        self.rollout_fragment_length = "auto"
        self.evaluation_duration = 100
        self.env_runner_health_probe_timeout_s = 0.1  # each iteration waits this long for a runner that is down

    def training(self, **settings: Any) -> Self:
        return self.update_from_dict({key: value for key, value in settings.items() if value is not NotProvided})

    def update_from_dict(self, config_dict: Mapping[str, Any]) -> Self:
        """Refuses a key that would have no effect, where RLlib would say nothing."""
        given = {key: value for key, value in config_dict.items() if not str(key).startswith("__")}  # Tune's own
        if "_is_online" in given:  # a whole config's `to_dict`, which has every key; `validate` judges its values
            settings = {patches.attribute_of_key(key): value for key, value in given.items()}
            self.model, self.optimizer = settings.pop("model"), settings.pop("optimizer")  # or RLlib calls `training`
        else:
            self._check(settings := keys.by_attribute(current_config(given)), vars(self))
            settings = {key: value for key, value in settings.items() if key in vars(self)}
        # A section is laid over what is there. RLlib's own setter for the replay's is for its own buffers.
        for key in self.Settings.model_fields:
            if isinstance(settings.get(key), dict):
                setattr(self, key, merged({key: getattr(self, key)}, {key: settings.pop(key)})[key])
        return super().update_from_dict(settings)

    def _check(self, settings: Mapping[str, Any], attributes: Mapping[str, Any]) -> None:
        added = attributes.keys() - vars(AlgorithmConfig()).keys()  # a subclass reads what it adds
        accepted = keys.COMMON | keys.event_keys(keys.ALGORITHM_EVENTS) | added | self.Settings.model_fields.keys()
        own = f"its own settings are {', '.join(['model_config', *self.Settings.model_fields])}"
        keys.check(settings, self, accepted, _FIXED, {**dict.fromkeys(vars(self), own), **keys.INSTEAD, **_INSTEAD})
        keys.check_events(settings.get("callbacks_class"), keys.ALGORITHM_EVENTS, _NO_EPISODES)
        if not isinstance(evaluation := settings.get("evaluation_config") or {}, Mapping):
            raise InputError("config.evaluation_config: must be a mapping with env or env_config")
        fixed, where = {"explore": False}, "config.evaluation_config"
        keys.check(keys.by_attribute(evaluation), self, ["env", "env_config"], fixed, _INSTEAD, where)

    def evaluation_environment(self) -> tuple[Any, dict[str, Any]]:
        """``env`` and ``env_config``, with ``evaluation_config`` laid over them."""
        changes = self.evaluation_config or {}
        return changes.get("env", self.env), merged(self.env_config, changes.get("env_config") or {})

    def get_evaluation_config_object(self) -> Self | None:
        if self.in_evaluation:
            return None
        config = self.copy(copy_frozen=False)
        config.env, config.env_config = self.evaluation_environment()
        config.in_evaluation, config.evaluation_config, config.num_env_runners = True, None, 0
        return config

    def rule(self) -> Any:
        """The algorithm's own settings, validated."""
        values = {key: getattr(self, key) for key in self.Settings.model_fields}
        if self._train_batch_size_per_learner is not None:
            values["train_batch_size"] = self.total_train_batch_size
        return self.Settings.parse(values, "config")

    def sharing(self) -> WorkerSettings:
        """The settings of its workers, validated."""
        sharing = WorkerSettings.parse({key: getattr(self, key) for key in WorkerSettings.model_fields}, "config")
        for key, used in ("workers", sharing.workers > 1), ("worlds_on_device", sharing.worlds_on_device):
            if used and (self.num_env_runners or self.num_learners):
                why = "a learner then plays its own worlds, so leave out num_env_runners and num_learners"
                raise InputError(f"config.{key}: {why}")
        if sharing.merge_gain and sharing.workers == 1:
            raise InputError("config.merge_gain: has no effect without workers")
        if (sharing.num_worker_processes or 1) > sharing.workers:
            raise InputError(f"config.num_worker_processes: can be no more than workers, {sharing.workers}")
        return sharing

    def worker_rule(self) -> Any:
        """`rule`, with one worker's share of the worlds and the batches."""
        return self.rule().shared_among(self.sharing().workers)

    @property
    def shares(self) -> int:
        """Into how many the work of learning is divided."""
        return max(self.workers, self.num_learners)

    def validate(self) -> None:
        self.worker_rule()
        if not self.in_evaluation:
            default = vars(type(self)())
            own = {key: value for key, value in vars(self).items() if key not in _BOOKKEEPING}
            self._check(
                {key: value for key, value in own.items() if key not in default or value != default[key]}, default
            )
            if self.is_multi_agent:
                self._check({"policies": self.policies}, default)
            if self.learner_config_dict and self.learner_class.__module__.startswith("uav_marl."):
                raise InputError("config.learner_config_dict: has no effect, unless a learner_class of yours reads it")
        super().validate()

    def module_spec(self, task: Task, inference_only: bool = False) -> RLModuleSpec:
        rule = self.rule()
        network = network_class(rule.network, task)
        if not issubclass(network, self.network_base):
            raise InputError(f"config.network: this algorithm needs a subclass of {self.network_base.__name__}")
        given = {**rule.default_model_config(task), **self.model_config}
        settings = network.Settings.parse(given, "config.model_config")
        return RLModuleSpec(
            self.module_class,
            *spaces_of(task),
            inference_only,
            model_config={"task": task, "rule": rule, "network": network, "network_settings": settings},
        )

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return self.module_spec(self.probe()[0]) if self.observation_space else RLModuleSpec(self.module_class)

    def probe(self) -> tuple[Task, int | None]:
        """The environment's sizes, and its episodes' length if that is known."""
        with opened_batch(self.env, self.env_config, 1) as batch:
            if isinstance(batch, ParallelBatch):
                return batch.task, None
        return Task.of(batch.rules.batch(self.num_envs_per_env_runner).rules), batch.config.slots
