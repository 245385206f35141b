"""The DDPG rule as RLlib's algorithms: MADDPG, and as settings of it MADRL-ZX, DDPG and TD3."""

import copy
from typing import Any

import torch
from ray.rllib.utils.metrics import NUM_ENV_STEPS_SAMPLED_LIFETIME
from torch import Tensor

from uav_marl.networks.deterministic import Actors, Critics
from uav_marl.networks.distributions import Noise
from uav_marl.physics.arrays import Constant, to_numpy
from uav_marl.training.rllib.algorithm import ColumnarAlgorithm
from uav_marl.training.rllib.config import ColumnarConfig
from uav_marl.training.rllib.learner import ColumnarLearner
from uav_marl.training.rllib.module import TeamModule
from uav_marl.training.rules import ddpg
from uav_marl.training.rules.replay import Replay
from uav_marl.training.rules.rollout import Rollout, Rows
from uav_marl.training.rules.settings import DDPGSettings, MADDPGSettings, MADRLZXSettings


class DDPGModule(TeamModule):
    def setup(self) -> None:
        super().setup()
        self._std = Constant(self.rule.exploration_std * self.network.noise_shares)
        if not self.inference_only:
            self.critics = Critics(self.network, copies=2 if self.rule.twin_q else 1)
            self.target_network = copy.deepcopy(self.network).requires_grad_(False)
            self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)

    def explore(self, seen: dict[str, Tensor], generator: torch.Generator) -> dict[str, Tensor]:
        best = self.network.best(seen["inputs"])
        return {"choice": (best + self._std.like(best) * Noise(generator).normal(best.shape)).clamp(-1, 1)}

    def forward(self, batch: dict[str, Tensor], with_actors: bool = True, **kwargs: Any) -> dict[str, Tensor]:
        """The critics' values of what was played, and of what each actor would play now."""
        first_layer = self.critics.first_layer(batch["inputs"], batch["choice"])
        outputs = {"q": self.critics.values(first_layer)}
        if with_actors:
            outputs["pre_tanh"] = self.network(batch["inputs"])
            outputs["own_q"] = self.critics.with_own_actions(first_layer, batch["choice"], outputs["pre_tanh"].tanh())[
                0
            ]
        return outputs


class DDPGLearner(ColumnarLearner):
    """Each learner or worker keeps its own share of the replay buffer, so that an update moves no data."""

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        team, replay = self.team, self.rule.replay_buffer_config
        self.actor_optimizer = self.add_adam("actor", team.network.parameters(), self.rule.actor_lr)
        self.critic_optimizer = self.add_adam("critic", team.critics.parameters(), self.rule.critic_lr)
        self._online = [*team.network.parameters(), *team.critics.parameters()]
        self._targets = [*team.target_network.parameters(), *team.target_critics.parameters()]
        capacity = -(-replay.capacity // self.config.shares)
        device = self.device if self.config.worlds_on_device else None
        for share in [self.share] if self.config.num_learners else range(self.config.shares):
            self.replays[share] = Replay(capacity, replay.alpha, replay.beta, replay.epsilon, device)

    @property
    def replay(self) -> Replay:
        return self.replays[self.share]

    def learn(self, rows: Rows, timesteps: dict[str, int], generator: torch.Generator) -> int:
        self.replay.add(rows)
        env_steps = timesteps["before"], timesteps[NUM_ENV_STEPS_SAMPLED_LIFETIME]
        # Workers share out the updates, and learners the rows of each.
        updates = range(*(ddpg.updates_by(self.rule, steps) // self.config.workers for steps in env_steps))
        size = max(1, self.rule.train_batch_size // max(1, self.config.num_learners))
        for update in updates:
            index, drawn = self.replay.sample(
                to_numpy(torch.rand(size, generator=generator, dtype=torch.float64, device="cpu"))
            )
            errors = self.update_once(self.tensors(drawn), update % self.rule.policy_delay == 0, generator)
            if self.replay.alpha:
                self.replay.update_priorities(index, to_numpy(errors.abs().mean((0, 1)).nan_to_num()))
        return len(updates) * size

    def update_once(self, batch: dict[str, Tensor], with_actors: bool, generator: torch.Generator) -> Tensor:
        """A step of the critics and, ``with_actors``, of the actors and all targets. Returns the TD errors."""
        team = self.team
        batch["target"] = ddpg.targets(self.rule, team.target_network, team.target_critics, batch, generator)
        fwd_out = self.wrapped(batch, with_actors=with_actors)
        if with_actors:
            self.descend(batch, fwd_out, self.critic_optimizer, self.actor_optimizer)
            with torch.no_grad():
                torch._foreach_lerp_(self._targets, self._online, self.rule.tau)
        else:
            self.descend(batch, fwd_out, self.critic_optimizer)
        return batch["target"] - fwd_out["q"].detach()

    def compute_loss_for_module(self, *, batch: dict[str, Tensor], fwd_out: dict[str, Tensor], **kwargs: Any) -> Tensor:
        loss, terms = ddpg.loss(self.rule, batch, fwd_out)
        self.report(**terms)
        return loss

    def warm_start(self, weights: dict[str, Tensor]) -> None:
        super().warm_start(weights)
        self.team.target_network.load_state_dict(weights)


class MADDPGConfig(ColumnarConfig):
    Settings = MADDPGSettings
    network_base = Actors
    module_class = DDPGModule

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class or MADDPG)
        self.torch_ddp_kwargs = {"find_unused_parameters": True}  # the actors sit out the updates that TD3 delays

    def get_default_learner_class(self) -> type:
        return DDPGLearner


class MADDPG(ColumnarAlgorithm):
    """Each agent has an actor on its own observation, and a critic on the state and all actions."""

    @classmethod
    def get_default_config(cls) -> MADDPGConfig:
        return MADDPGConfig(cls)

    def _create_local_replay_buffer_if_necessary(self, config: Any) -> None:
        """The learners keep the replay buffer."""

    def fragment_slots(self, worlds: int) -> None:
        return None

    def training_rows(self, rollouts: list[Rollout]) -> Rows:
        return ddpg.training_rows(self.rule, rollouts, self.reward_scale)


class MADRLZXConfig(MADDPGConfig):
    Settings = MADRLZXSettings

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class or MADRLZX)


class MADRLZX(MADDPG):
    """MADDPG with prioritized replay."""

    @classmethod
    def get_default_config(cls) -> MADRLZXConfig:
        return MADRLZXConfig(cls)


class DDPGConfig(MADDPGConfig):
    Settings = DDPGSettings

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class or DDPG)


class DDPG(MADDPG):
    """One controller for all agents."""

    @classmethod
    def get_default_config(cls) -> DDPGConfig:
        return DDPGConfig(cls)
