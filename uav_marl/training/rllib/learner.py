"""What both rules' learners share: a batch as plain tensors, checked gradient steps, and state as plain arrays."""

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import ray
import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.utils.metrics import NUM_ENV_STEPS_SAMPLED_LIFETIME
from torch import Tensor, nn

from uav_marl.config.errors import TrainingError
from uav_marl.physics.arrays import to_numpy
from uav_marl.training import patches
from uav_marl.training.rllib.checkpoints import check_shapes, under
from uav_marl.training.rules import seeds
from uav_marl.training.rules.matmul import fast_matmul
from uav_marl.training.rules.replay import Replay
from uav_marl.training.rules.rollout import Rows


class ColumnarLearner(TorchLearner):
    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        if config.num_learners and config.num_cpus_per_learner != "auto":
            torch.set_num_threads(max(1, int(config.num_cpus_per_learner)))
        if config.num_learners and ray.util.get_node_ip_address() == "127.0.0.1":
            patches.learners_meet_on_loopback()

    def build(self) -> None:
        self.rule = self.config.worker_rule()
        self.share: int = self._learner_index  # of the run's work: this learner's number, or the present worker's
        self.replays: dict[int, Replay] = {}  # by share, of a rule that has a buffer
        self._reported: dict[str, list[Tensor]] = defaultdict(list)
        super().build()
        # RLlib's seeding switches this on. It is a debugging aid, and costs a pass over every new tensor.
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        # With several learners this is the DDP wrapper. Only what goes through it has its gradients averaged.
        self.wrapped = self.module[DEFAULT_MODULE_ID]
        groups = [group for _, one in self.get_optimizers_for_module(DEFAULT_MODULE_ID) for group in one.param_groups]
        self._weights = [values for group in groups for values in group["params"]]

    @property
    def team(self) -> Any:
        return self.module[DEFAULT_MODULE_ID].unwrapped()

    def add_adam(self, name: str, parameters: Iterable[nn.Parameter], lr: float) -> torch.optim.Adam:
        parameters = list(parameters)
        optimizer = torch.optim.Adam(parameters, lr, fused=True)
        self.register_optimizer(
            module_id=DEFAULT_MODULE_ID, optimizer_name=name, optimizer=optimizer, params=parameters
        )
        return optimizer

    def update(self, *, training_data: Any, timesteps: dict[str, int], **kwargs: Any) -> dict[str, float]:
        """Learns from the rows of a batch, and returns the losses. RLlib's own loop costs more than the update."""
        batch = training_data.batch[DEFAULT_MODULE_ID]
        generator = seeds.learning_generator(self.config.seed, self.share, timesteps[NUM_ENV_STEPS_SAMPLED_LIFETIME])
        self._reported = defaultdict(list)
        with fast_matmul():
            trained_steps = self.learn({name: batch[name] for name in batch}, timesteps, generator)
        figures = {name: torch.stack(values).mean().item() for name, values in self._reported.items()}
        broken = [name for name, value in figures.items() if not math.isfinite(value)]
        if broken or not nn.utils.get_total_norm(self._weights, foreach=True).isfinite():
            raise TrainingError(
                f"{broken[0] if broken else 'a weight'} turned NaN or infinite; try a lower learning rate"
            )
        return {**figures, "updates": len(self._reported["total_loss"]), "trained_steps": trained_steps}

    @abstractmethod
    def learn(self, rows: Rows, timesteps: dict[str, int], generator: torch.Generator) -> int:
        """Updates the weights, and returns how many steps it trained on."""

    def report(self, **figures: Tensor) -> None:
        """Adds numbers whose means over the update go into the result."""
        for name, value in figures.items():
            self._reported[name].append(value.detach())

    def tensors(self, rows: Rows) -> dict[str, Tensor]:
        # What comes from Ray's object store is read-only, which torch warns about.
        return {
            name: values
            if isinstance(values, Tensor)
            else torch.as_tensor(np.require(values, requirements="W"), device=self.device)
            for name, values in rows.items()
        }

    def descend(self, batch: dict[str, Tensor], fwd_out: dict[str, Tensor], *optimizers: torch.optim.Optimizer) -> None:
        """One backward pass for the one forward pass, as DDP needs, and a step of each optimizer."""
        loss = self.compute_loss_for_module(
            module_id=DEFAULT_MODULE_ID, config=self.config, batch=batch, fwd_out=fwd_out
        )
        self.report(total_loss=loss)
        for values in self._weights:
            values.grad = None
        loss.backward()
        for optimizer in optimizers:
            if self.rule.grad_clip is not None:
                nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], self.rule.grad_clip, foreach=True)
            optimizer.step()

    def get_arrays(self) -> Rows:
        """Everything that the next update depends on, but for a replay buffer. Names are a file format."""
        arrays = {f"module/{name}": values for name, values in self.team.get_state().items()}
        for name, values in self.team.named_parameters():
            for _, optimizer in self.get_optimizers_for_module(DEFAULT_MODULE_ID):
                for key, moment in optimizer.state.get(values, {}).items():
                    arrays[f"adam/{name}/{key}"] = to_numpy(moment).copy()
        return arrays

    def set_arrays(self, arrays: Rows) -> None:
        weights = under("module/", arrays)
        check_shapes(weights, self.team.state_dict(), "the checkpoint")
        self.team.set_state(weights)
        names = {values: name for name, values in self.team.named_parameters()}
        for _, optimizer in self.get_optimizers_for_module(DEFAULT_MODULE_ID):
            optimizer.state.clear()
            for values in optimizer.param_groups[0]["params"]:
                moments = under(f"adam/{names[values]}/", arrays)
                optimizer.state[values] = {key: torch.tensor(one, device=values.device) for key, one in moments.items()}

    def get_shards(self) -> list[Rows]:
        """`get_arrays`, with each share of the replay buffer that is kept here."""
        arrays, replays = self.get_arrays(), [replay.get_arrays() for replay in self.replays.values()]
        return [arrays | {f"replay/{name}": values for name, values in rows.items()} for rows in replays or [{}]]

    def set_shards(self, shards: list[Rows]) -> None:
        """Takes all the shards of a run, which may have had another number of them."""
        self.set_arrays(shards[0])
        for share, replay in self.replays.items():
            replay.set_arrays([under("replay/", shard) for shard in shards], share, self.config.shares)

    def warm_start(self, weights: dict[str, Tensor]) -> None:
        """Starts from a saved policy's weights."""
        self.team.network.load_state_dict(weights)
