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


def sequence_slots(network: Any) -> int:
    """How many consecutive steps are learnt from together; 0 for a network with no memory."""
    return network.settings.max_seq_len if network.memory_size else 0


class PPOModule(TeamModule):
    def explore(self, seen: dict[str, Tensor], generator: torch.Generator) -> dict[str, Tensor]:
        distribution, value, memory = self.network.unroll(**seen)
        choice = distribution.sample(Noise(generator, self.rule.twin_worlds, self.network.immediate))
        outputs = {"choice": choice, "log_prob": distribution.log_prob(choice), "value": value}
        return outputs if memory is None else {**outputs, "next_memory": memory}

    def forward(self, batch: dict[str, Tensor], **kwargs: Any) -> dict[str, Tensor]:
        distribution, value, _ = self.network.unroll(batch["inputs"], batch.get("state"), batch.get("memory"))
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
        self.report(default_optimizer_learning_rate=torch.tensor(self.schedule(timesteps["before"]), device="cpu"))
        columns, count = self.tensors(rows), len(rows["inputs"])
        slots = sequence_slots(self.team.network)
        for _ in range(self.rule.num_epochs):
            order = torch.randperm(count, generator=generator, device="cpu").to(self.device)
            # Every learner must take as many steps as the others, so void slots count here too.
            for index in order.tensor_split(min(count, math.ceil(count * (slots or 1) / self.rule.minibatch_size))):
                batch = {name: values.index_select(0, index) for name, values in columns.items()}
                if slots:
                    batch = {name: values.flatten(0, 1) for name, values in batch.items()} | {
                        "memory": batch["memory"][:, 0]
                    }
                self.descend(batch, self.wrapped(batch), self.optimizer)
        return int(rows["counts"].reshape(count, slots, -1).any(-1).sum()) if slots else count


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
        whole = sequence_slots(self.env_runner.module.network) or 1
        return whole * math.ceil(self.rule.train_batch_size / (worlds * whole))

    def training_rows(self, rollouts: list[Rollout]) -> Rows:
        network = self.env_runner.module.network
        return ppo.training_rows(self.rule, rollouts, self.reward_scale, network.immediate, sequence_slots(network))


class MAPPOConfig(SPORConfig):
    Settings = MAPPOSettings

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class or MAPPO)


class MAPPO(SPOR):
    """SPOR's rule with one actor for all agents, and a critic of its own that sees the state."""

    @classmethod
    def get_default_config(cls) -> MAPPOConfig:
        return MAPPOConfig(cls)
