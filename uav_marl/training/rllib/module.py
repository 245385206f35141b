"""A network as an ``RLModule``. One module holds the whole team, and its batches are ``[batch, agent, …]``."""

from abc import abstractmethod
from typing import Any

import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor

from uav_marl.config.errors import InputError


class TeamModule(TorchRLModule):
    """``model_config`` has the ``task``, the ``network`` class with its ``network_settings``, and the ``rule``'s."""

    def setup(self) -> None:
        self.rule = self.model_config["rule"]
        self.network = self.model_config["network"](self.model_config["task"], self.model_config["network_settings"])
        config = self.network.task.config
        if config and config.interface.reward == "own" and not self.network.own_values:
            raise InputError(
                "config.env_config.interface.reward: own has no effect, as this network learns one team reward; use "
                "SPOR or MAPPO with model_config.own_values"
            )

    @abstractmethod
    def explore(self, seen: dict[str, Tensor], generator: torch.Generator) -> dict[str, Tensor]:
        """A random ``choice`` and whatever else the rule records with it, and the ``next_memory`` if there is one.

        ``seen`` has the network's ``inputs`` and, if it takes them, the ``state`` and its ``memory``.
        """

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        if self.network.memory_size:
            raise InputError("a network with a memory acts through uav_marl.load_policy, which keeps that memory")
        observations = torch.as_tensor(batch[Columns.OBS], dtype=torch.float32).numpy()
        return {Columns.ACTIONS: torch.from_numpy(self.network.act(observations))}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> Any:
        return self(batch)

    def get_state(self, *args: Any, inference_only: bool = False, **kwargs: Any) -> dict[str, Any]:
        weights = self.network.state_dict(prefix="network.") if inference_only else self.state_dict()
        return {name: values.numpy(force=True).copy() for name, values in weights.items()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.load_state_dict({name: torch.tensor(values, device="cpu") for name, values in state.items()}, strict=False)
