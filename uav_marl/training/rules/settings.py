"""Each algorithm's own settings, with its paper's values as defaults. They can be checked without importing Ray."""

import itertools
import math
from numbers import Real
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from pydantic import Field

from uav_marl.config import memory
from uav_marl.config.errors import InputError
from uav_marl.config.sections import NUMBER, Count, Flag, NonNegative, Positive, Section, SettingError, Share
from uav_marl.networks import gains
from uav_marl.world.task import Task

BUDGET_EPISODES = 3000  # the SPOR paper's
MAX_WORKERS = 256
MOST_GAIN = 1.7  # from 2 up, a merge overshoots by more than it mends
LEAST_MINIBATCH = 100  # a smaller one takes nearly as long

Whole = Annotated[int, Field(ge=0), NUMBER]
Discount = Annotated[float, Field(ge=0, lt=1), NUMBER]
Rate = Annotated[float, Field(ge=0), NUMBER]


def _name_or_class(value: Any) -> Any:
    if not isinstance(value, str | type):
        raise ValueError(f"must be flat, set or package.module:Class, not {value!r}")
    return value


Network = Annotated[Any, pydantic.AfterValidator(_name_or_class)]


def _as_schedule(value: Any) -> Any:
    if isinstance(value, str | bool) or (isinstance(value, Real) and not float(value) >= 0):
        raise ValueError(f"must be a number from 0 up, or a list of [steps, value]; not {value!r}")
    return value if isinstance(value, list | tuple) else [(0, value)]


def _in_order(points: tuple[tuple[int, float], ...]) -> Any:
    if any(earlier[0] >= later[0] for earlier, later in itertools.pairwise(points)):
        raise ValueError("a schedule is a list of [steps, value], in the order of the steps")
    return points if len(points) > 1 else points[0][1]


# One number, or as in RLlib a list of [steps sampled, value], between which the value runs in straight lines.
Schedule = Annotated[
    tuple[tuple[Whole, Rate], ...],
    Field(min_length=1),
    pydantic.BeforeValidator(_as_schedule),
    pydantic.AfterValidator(_in_order),
    pydantic.PlainSerializer(lambda value: value),
]


def value_at(schedule: Any, env_steps: int) -> float:
    steps, values = np.transpose(_as_schedule(schedule))
    return float(np.interp(env_steps, steps, values))


class WorkerSettings(Section):
    """How the work of either rule is shared out."""

    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS), NUMBER] = 1
    merge_gain: Positive | None = None
    num_worker_processes: Count | None = None
    worlds_on_device: Flag = False


class RuleSettings(Section):
    """What both learning rules have. Names are RLlib's wherever it has one."""

    network_defaults: ClassVar[dict[str, Any]] = {}
    """The ``model_config`` of the rule's default network."""
    budget_episodes: ClassVar[dict[str, int]] = {}
    """By scenario, where a run with no ``stop`` is not to have `BUDGET_EPISODES`."""

    network: Network
    initial_policy: str | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31), NUMBER] | None = None
    gamma: Discount
    value_scale: Positive = 10
    grad_clip: Positive | None = None
    train_batch_size: Count
    num_envs_per_env_runner: Count
    num_env_runners: Whole = 0
    num_learners: Whole = 0

    def default_model_config(self, task: Task) -> dict[str, Any]:
        """`network_defaults`, less what does not apply to this network or environment."""
        defaults = dict(self.network_defaults) if self.network == type(self).model_fields["network"].default else {}
        if task.discrete:
            defaults.pop("initial_std", None)
        if not gains.has_fields(task):
            return {key: value for key, value in defaults.items() if key not in gains.NEED_FIELDS}
        if task.config and not task.config.interface.normalize:  # as in NOZX, raw inputs are to stay raw
            defaults |= {key: raw for key, raw in (("position_gain", 1), ("centre_inputs", False)) if key in defaults}
        return defaults

    def check_memory(self, task: Task, slots: int | None) -> None:
        """Refuses what cannot fit. ``slots`` is the length of an episode, if that is known."""
        steps = self.steps_held(slots or 1)
        needed_bytes = steps * 4 * task.agents * (2 * task.observation_size + task.action_size)
        memory.require(needed_bytes, f"{self.memory_key()}: {steps:,} steps of this size")

    def shared_among(self, workers: int) -> Self:
        """The settings of each of so many workers."""
        if self.num_envs_per_env_runner % (workers * (siblings := getattr(self, "worlds_per_seed", 1))):
            worlds = f"num_envs_per_env_runner, {self.num_envs_per_env_runner}"
            raise InputError(
                f"config.workers: must divide {worlds}" + f", into multiples of {siblings}" * (siblings > 1)
            )
        return self.model_copy(update={"num_envs_per_env_runner": self.num_envs_per_env_runner // workers})

    def merge_gain(self, workers: int) -> float:
        """What makes the mean of the workers' changes as large as one learner's would have been."""
        return 1

    def steps_held(self, slots: int) -> int:
        return max(self.train_batch_size, self.num_envs_per_env_runner)

    def memory_key(self) -> str:
        return "train_batch_size"


class SPORSettings(RuleSettings):
    network_defaults: ClassVar[dict[str, Any]] = {
        "initial_std": 0.5,
        "position_gain": 10,
        "own_values": True,
        "critic_sees_state": True,
    }

    network: Network = "flat"
    gamma: Discount = 0.99
    lambda_: Share = 0.95
    clip_param: Positive = 0.2
    vf_loss_coeff: NonNegative = 0.5
    entropy_coeff: NonNegative = 0.01
    grad_clip: Positive | None = 0.5
    lr: Schedule = 3e-4  # type: ignore[assignment]
    sgdr_period_steps: Count | None = 200_000
    sgdr_period_factor: Count = 2
    sgdr_min_lr: Rate = 0
    train_batch_size: Count = 400
    minibatch_size: Count = 100
    num_epochs: Count = 2
    num_envs_per_env_runner: Count = 100
    worlds_per_seed: Count = 1
    twin_worlds: Flag = False

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.num_envs_per_env_runner % self.worlds_per_seed:
            raise SettingError(
                "worlds_per_seed", f"must divide num_envs_per_env_runner, {self.num_envs_per_env_runner}"
            )
        if self.twin_worlds and self.worlds_per_seed % 4:
            raise SettingError("twin_worlds", "needs a worlds_per_seed that is a multiple of 4")
        return self

    def shared_among(self, workers: int) -> Self:
        sizes = {
            key: max(math.ceil(size / workers), min(size, LEAST_MINIBATCH))
            for key, size in (("train_batch_size", self.train_batch_size), ("minibatch_size", self.minibatch_size))
        }
        return super().shared_among(workers).model_copy(update=sizes)

    def merge_gain(self, workers: int) -> float:
        # Adam divides by the gradient's noise, so with 1/k of a minibatch it goes 1/√k as far.
        return min(math.sqrt(self.minibatch_size / self.shared_among(workers).minibatch_size), MOST_GAIN)


class MAPPOSettings(SPORSettings):
    network_defaults: ClassVar[dict[str, Any]] = {**SPORSettings.network_defaults, "vf_share_layers": False}


class ReplaySettings(Section):
    capacity: Count = 20_000
    alpha: Share = 0  # the exponent of the priorities; 0 samples uniformly
    beta: Share = 0.4  # the exponent of the loss weights
    epsilon: Positive = 1e-4


class MADDPGSettings(RuleSettings):
    network_defaults: ClassVar[dict[str, Any]] = {
        "fcnet_hiddens": (64, 64),
        "layer_norm": True,
        "centre_inputs": True,
        "position_gain": 10,
        "motion_gain": 10,
        "motion_noise_share": 0.5,
        "velocity_output": True,
    }
    budget_episodes: ClassVar[dict[str, int]] = {"offloading_v0": 25_000}  # the MADRL-ZX paper gives none

    network: Network = "actors"
    gamma: Discount = 0.95
    value_scale: Positive = 2
    actor_lr: Rate = 1e-4
    critic_lr: Rate = 2e-4
    tau: Share = 0.001
    train_batch_size: Count = 64
    training_intensity: Positive = 2
    num_steps_sampled_before_learning_starts: Whole = 2000
    replay_buffer_config: ReplaySettings = ReplaySettings()
    exploration_std: NonNegative = 0.3
    action_penalty: NonNegative = 0.06
    twin_q: Flag = False
    policy_delay: Count = 1
    target_noise: NonNegative = 0
    num_envs_per_env_runner: Count = 20

    def steps_held(self, slots: int) -> int:
        return self.replay_buffer_config.capacity + self.num_envs_per_env_runner * slots

    def memory_key(self) -> str:
        return "replay_buffer_config.capacity"


class MADRLZXSettings(MADDPGSettings):
    defaults: ClassVar[dict[str, Any]] = {"replay_buffer_config": {"alpha": 0.6}}


class DDPGSettings(MADDPGSettings):
    network_defaults: ClassVar[dict[str, Any]] = {**MADDPGSettings.network_defaults, "single_controller": True}


# By the name that `run:` takes: the algorithm's class, and its settings.
ALGORITHMS: dict[str, tuple[str, type[RuleSettings]]] = {
    "SPOR": ("uav_marl.training.ppo:SPOR", SPORSettings),
    "MAPPO": ("uav_marl.training.ppo:MAPPO", MAPPOSettings),
    "DDPG": ("uav_marl.training.ddpg:DDPG", DDPGSettings),
    "MADDPG": ("uav_marl.training.ddpg:MADDPG", MADDPGSettings),
    "MADRL-ZX": ("uav_marl.training.ddpg:MADRLZX", MADRLZXSettings),
}
