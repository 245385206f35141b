"""A network as an ``RLModule``. One module holds the whole team, and its batches are ``[batch, agent, …]``."""

from abc import abstractmethod
from typing import Any

import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor


class TeamModule(TorchRLModule):
    """``model_config`` has the ``task``, the ``network`` class with its ``network_settings``, and the ``rule``'s."""

    def setup(self) -> None:
        self.rule = self.model_config["rule"]
        self.network = self.model_config["network"](self.model_config["task"], self.model_config["network_settings"])

    @abstractmethod
    def explore(self, inputs: Tensor, generator: torch.Generator) -> dict[str, Tensor]:
        """A random ``choice`` for the network's inputs, and whatever else the rule records with it."""

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        observations = torch.as_tensor(batch[Columns.OBS], dtype=torch.float32).numpy()
        return {Columns.ACTIONS: torch.from_numpy(self.network.act(observations))}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> Any:
        return self(batch)

    def get_state(self, *args: Any, inference_only: bool = False, **kwargs: Any) -> dict[str, Any]:
        weights = self.network.state_dict(prefix="network.") if inference_only else self.state_dict()
        return {name: values.cpu().numpy().copy() for name, values in weights.items()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.load_state_dict({name: torch.tensor(values) for name, values in state.items()}, strict=False)
