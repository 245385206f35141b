"""The ``AlgorithmConfig`` that both learning rules build on."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Box
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from uav_marl.envs.parallel_batch import ParallelBatch
from uav_marl.errors import InputError
from uav_marl.names import suggest
from uav_marl.networks.base import Network
from uav_marl.policies.trained import network_class
from uav_marl.training.environments import make_batch
from uav_marl.training.runner import ColumnarRunner
from uav_marl.training.settings import RuleSettings
from uav_marl.world.sections import merged
from uav_marl.world.simulator import simulator_for
from uav_marl.world.task import Task

# RLlib knows these, but they would have no effect on the columnar runner and learners.
_UNUSED = (
    "batch_mode", "explore", "exploration_config", "grad_clip_by", "model", "optimizer", "is_multi_agent",
    "normalize_actions", "clip_actions", "clip_rewards", "observation_filter", "num_gpus", "num_gpus_per_env_runner",
    "evaluation_num_env_runners", "evaluation_duration_unit", "evaluation_parallel_to_training",
    "create_local_env_runner", "lr", "minibatch_size", "num_epochs", "framework_str", "_rl_module_spec",
    "_env_to_module_connector", "_module_to_env_connector", "_learner_connector",
)  # fmt: skip


def update_strictly(config: AlgorithmConfig, given: Mapping[str, Any]) -> None:
    """``update_from_dict``, but a key that the config does not have is refused, where RLlib would say nothing."""
    given = dict(given)
    known = [*vars(config), "model_config", "train_batch_size_per_learner", "rl_module_spec", "multiagent", "class"]
    for key in given:
        name = config._translate_special_keys(key, warn_deprecated=False)
        if name not in known and not str(key).startswith("__"):  # Tune adds some, such as __trial_info__
            public = [one for one in known if not one.startswith("_")]
            raise InputError(f"config.{key}: unknown key. {suggest(key, public)}")
    if "model_config" in given:
        given["_model_config"] = given.pop("model_config")
    AlgorithmConfig.update_from_dict(config, given)


def spaces_of(task: Task) -> tuple[Box, Box]:
    """The whole team's observations and actions."""
    return Box(-np.inf, np.inf, (task.agents, task.observation_size)), Box(-1, 1, (task.agents, task.action_size))


class ColumnarConfig(AlgorithmConfig):
    """The fields of `Settings` are its attributes, and `training` sets them."""

    Settings: ClassVar[type[RuleSettings]]
    network_base: ClassVar[type[Network]]
    module_class: ClassVar[type]

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class=algo_class)
        for key, value in self.Settings.parse({}).model_dump().items():
            setattr(self, key, value)
        self.env_runner_cls = ColumnarRunner
        self._dont_auto_sync_env_runner_states = True  # the weights travel with each request for a sample
        self.rollout_fragment_length = "auto"
        self.evaluation_duration = 100
        self.env_runner_health_probe_timeout_s = 0.1  # each iteration waits this long for a runner that is down

    def training(self, **settings: Any) -> Self:
        own = {key: settings.pop(key) for key in list(settings) if key in self.Settings.model_fields}
        return super().training(**settings).update_from_dict(own)

    def update_from_dict(self, config_dict: Mapping[str, Any]) -> Self:
        # A section is laid over what is there. RLlib's own setter for the replay's is for its own buffers.
        sections = {
            key: config_dict[key] for key in self.Settings.model_fields if isinstance(config_dict.get(key), dict)
        }
        for key, section in sections.items():
            setattr(self, key, merged({key: getattr(self, key)}, {key: section})[key])
        update_strictly(self, {key: value for key, value in config_dict.items() if key not in sections})
        return self

    def rule(self) -> Any:
        """The algorithm's own settings, validated."""
        values = {key: getattr(self, key) for key in self.Settings.model_fields}
        if self._train_batch_size_per_learner is not None:
            values["train_batch_size"] = self.total_train_batch_size
        return self.Settings.parse(values, "config")

    def validate(self) -> None:
        self.rule()
        default = type(self)()
        for key in () if self.in_evaluation else _UNUSED:
            if key not in self.Settings.model_fields and getattr(self, key) != getattr(default, key):
                own = ", ".join(["model_config", *self.Settings.model_fields])
                raise InputError(f"config.{key.lstrip('_')}: has no effect on this algorithm, whose settings are {own}")
        super().validate()

    def module_spec(self, task: Task, inference_only: bool = False) -> RLModuleSpec:
        rule = self.rule()
        network = network_class(rule.network, task)
        if not issubclass(network, self.network_base):
            raise InputError(f"config.network: this algorithm needs a subclass of {self.network_base.__name__}")
        defaults = rule.network_defaults if rule.network == self.Settings.model_fields["network"].default else {}
        settings = network.Settings.parse({**defaults, **self.model_config}, "config.model_config")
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
        batch = make_batch(self.env, self.env_config, 1)
        if isinstance(batch, ParallelBatch):
            batch.close()
            return batch.task, None
        return Task.of(simulator_for(batch.config, self.num_envs_per_env_runner)), batch.config.slots
