"""The algorithms: their learning rules, RLlib's adapters for them, and Ray's start.

Its names load on first use, so that a command can refuse bad input before it pays for importing Ray and torch.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from uav_marl.training.stored_names import StoredNames

if TYPE_CHECKING:
    from uav_marl.training.cluster.ray_start import start_ray
    from uav_marl.training.ddpg import DDPG, MADDPG, MADRLZX, DDPGConfig, DDPGLearner, MADDPGConfig, MADRLZXConfig
    from uav_marl.training.ppo import MAPPO, SPOR, MAPPOConfig, PPOLearner, SPORConfig

__all__ = [
    "DDPG", "MADDPG", "MADRLZX", "MAPPO", "SPOR", "DDPGConfig", "DDPGLearner", "MADDPGConfig", "MADRLZXConfig",
    "MAPPOConfig", "PPOLearner", "SPORConfig", "start_ray",
]  # fmt: skip

sys.meta_path.append(StoredNames())


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = next(module for module in map(_load, ("cluster.ray_start", "ppo", "ddpg")) if hasattr(module, name))
    return getattr(module, name)


def _load(module: str) -> Any:
    return importlib.import_module(f"{__name__}.{module}")
