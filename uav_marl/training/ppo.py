"""The PPO rule: SPOR, and MAPPO for teams."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.lr_scheduler import CosineAnnealingWarmRestarts

from uav_marl.networks.base import ActorCritic
from uav_marl.networks.distributions import Noise
from uav_marl.training.advantages import against_siblings, gae
from uav_marl.training.algorithm import ColumnarAlgorithm
from uav_marl.training.config import ColumnarConfig
from uav_marl.training.learner import ColumnarLearner
from uav_marl.training.module import TeamModule
from uav_marl.training.rollout import Rollout, Rows, joined
from uav_marl.training.settings import MAPPOSettings, SPORSettings, value_at

REWARD_SCALE_WEIGHT = 0.1  # of each batch in the running scale


class PPOModule(TeamModule):
    def explore(self, inputs: Tensor, generator: torch.Generator) -> dict[str, Tensor]:
        distribution, value = self.network(inputs)
        choice = distribution.sample(Noise(generator, self.rule.twin_worlds, self.network.immediate))
        return {"choice": choice, "log_prob": distribution.log_prob(choice), "value": value}

    def forward(self, batch: dict[str, Tensor], **kwargs: Any) -> dict[str, Tensor]:
        distribution, value = self.network(batch["inputs"])
        return {"log_prob": distribution.log_prob(batch["choice"]), "entropy": distribution.entropy(), "value": value}


class PPOLearner(ColumnarLearner):
    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        rule = self.rule
        self.optimizer = self.add_adam("default_optimizer", self.team.parameters(), value_at(rule.lr, 0))
        self._sgdr = rule.sgdr_period_steps and CosineAnnealingWarmRestarts(
            self.optimizer, rule.sgdr_period_steps, rule.sgdr_period_factor, rule.sgdr_min_lr
        )

    def schedule(self, env_steps: int) -> float:
        """Sets the learning rate, which is a function of the steps sampled and needs no state of its own."""
        group = self.optimizer.param_groups[0]
        if isinstance(self.rule.lr, tuple):
            group["lr"] = value_at(self.rule.lr, env_steps)
        elif self._sgdr:
            self._sgdr.step(env_steps)
        return group["lr"]

    def compute_loss_for_module(self, *, batch: dict[str, Tensor], fwd_out: dict[str, Tensor], **kwargs: Any) -> Tensor:
        """Each agent's ratio, and each part's, is clipped by itself."""
        rule, advantages = self.rule, batch["advantage"].unsqueeze(1)
        ratio = (fwd_out["log_prob"] - batch["log_prob"]).clamp(max=20).exp()  # beyond, it would overflow
        clipped = ratio.clamp(1 - rule.clip_param, 1 + rule.clip_param)
        policy_loss = -torch.minimum(ratio * advantages, clipped * advantages).mean()
        vf_loss = torch.nn.functional.mse_loss(fwd_out["value"], batch["value_target"])
        self.report(policy_loss=policy_loss, vf_loss=vf_loss, entropy=fwd_out["entropy"])
        return policy_loss + rule.vf_loss_coeff * vf_loss - rule.entropy_coeff * fwd_out["entropy"]

    def learn(self, rows: Rows, timesteps: dict[str, int], generator: torch.Generator) -> int:
        self.report(default_optimizer_learning_rate=torch.tensor(self.schedule(timesteps["before"])))
        columns, count = self.tensors(rows), len(rows["inputs"])
        for _ in range(self.rule.num_epochs):
            order = torch.randperm(count, generator=generator).to(self._device)
            for index in order.tensor_split(math.ceil(count / self.rule.minibatch_size)):
                batch = {name: values.index_select(0, index) for name, values in columns.items()}
                self.descend(batch, self.wrapped(batch), self.optimizer)
        return count


class SPORConfig(ColumnarConfig):
    Settings = SPORSettings
    network_base = ActorCritic
    module_class = PPOModule

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class or SPOR)

    def get_default_learner_class(self) -> type:
        return PPOLearner


class SPOR(ColumnarAlgorithm):
    """PPO with one trunk for actor and critic, and a learning rate with warm restarts."""

    @classmethod
    def get_default_config(cls) -> SPORConfig:
        return SPORConfig(cls)

    def fragment_slots(self, worlds: int) -> int:
        return math.ceil(self.rule.train_batch_size / worlds)

    def training_rows(self, rollouts: list[Rollout]) -> Rows:
        self.reward_scale.follow(np.concatenate([one.rewards[one.live] for one in rollouts]), REWARD_SCALE_WEIGHT)
        rows = joined([self._with_advantages(rollout) for rollout in rollouts])
        advantages = rows["advantage"]
        return {**rows, "advantage": (advantages - advantages.mean(0)) / (advantages.std(0) + 1e-8)}

    def _with_advantages(self, rollout: Rollout) -> Rows:
        immediate = np.array(self.env_runner.module.network.immediate)
        gamma = self.rule.gamma * ~immediate
        columns = {name: values[:-1] for name, values in rollout.columns.items()}
        live, terminated = rollout.live[..., None], rollout.terminated[..., None]
        rewards = self.reward_scale.apply(rollout.rewards[..., None], terminated, gamma, self.rule.value_scale)
        advantages = gae(rewards, rollout.columns["value"], live, terminated, gamma, self.rule.lambda_)
        columns["value_target"] = advantages + columns.pop("value")
        if self.rule.worlds_per_seed > 1:
            advantages = against_siblings(advantages, live, self.rule.worlds_per_seed)
        if self.rule.twin_worlds:  # twins fly alike, so what is between them is due to the immediate parts alone
            advantages = np.where(immediate, against_siblings(advantages, live, 2), advantages)
        return rollout.rows({**columns, "advantage": advantages})


class MAPPOConfig(SPORConfig):
    Settings = MAPPOSettings

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class or MAPPO)


class MAPPO(SPOR):
    """SPOR's rule with one actor for all agents, and a critic of its own that sees the state."""

    @classmethod
    def get_default_config(cls) -> MAPPOConfig:
        return MAPPOConfig(cls)
