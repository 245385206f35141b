"""The algorithms, and running experiments with them. This is the only package that imports Ray.

Its names load on first use, so that a command can refuse bad input before it pays for importing Ray and torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uav_marl.training.ddpg import DDPG, MADDPG, MADRLZX, DDPGConfig, DDPGLearner, MADDPGConfig, MADRLZXConfig
    from uav_marl.training.ppo import MAPPO, SPOR, MAPPOConfig, PPOLearner, SPORConfig
    from uav_marl.training.ray_start import start_ray

__all__ = [
    "DDPG", "MADDPG", "MADRLZX", "MAPPO", "SPOR", "DDPGConfig", "DDPGLearner", "MADDPGConfig", "MADRLZXConfig",
    "MAPPOConfig", "PPOLearner", "SPORConfig", "start_ray",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = next(module for module in map(_load, ("ray_start", "ppo", "ddpg")) if hasattr(module, name))
    return getattr(module, name)


def _load(module: str) -> Any:
    return importlib.import_module(f"{__name__}.{module}")
