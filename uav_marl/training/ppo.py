"""The PPO rule as RLlib's algorithms: SPOR, and MAPPO for teams."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.optim.lr_scheduler import CosineAnnealingWarmRestarts

from uav_marl.networks.base import ActorCritic
from uav_marl.networks.distributions import Noise
from uav_marl.training.rllib.algorithm import ColumnarAlgorithm
from uav_marl.training.rllib.config import ColumnarConfig
from uav_marl.training.rllib.learner import ColumnarLearner
from uav_marl.training.rllib.module import TeamModule
from uav_marl.training.rules import ppo
from uav_marl.training.rules.rollout import Rollout, Rows
from uav_marl.training.rules.settings import MAPPOSettings, SPORSettings, value_at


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
        loss, terms = ppo.loss(self.rule, batch, fwd_out)
        self.report(**terms)
        return loss

    def learn(self, rows: Rows, timesteps: dict[str, int], generator: torch.Generator) -> int:
        self.report(default_optimizer_learning_rate=torch.tensor(self.schedule(timesteps["before"])))
        columns, count = self.tensors(rows), len(rows["inputs"])
        for _ in range(self.rule.num_epochs):
            order = torch.randperm(count, generator=generator).to(self.device)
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
        return ppo.training_rows(self.rule, rollouts, self.reward_scale, self.env_runner.module.network.immediate)


class MAPPOConfig(SPORConfig):
    Settings = MAPPOSettings

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class or MAPPO)


class MAPPO(SPOR):
    """SPOR's rule with one actor for all agents, and a critic of its own that sees the state."""

    @classmethod
    def get_default_config(cls) -> MAPPOConfig:
        return MAPPOConfig(cls)
