"""Drones that restore communications after a disaster: environments, policies and their evaluation.

Importing this package registers the environments. It loads neither Ray nor torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from uav_marl.envs.registration import register_environments
from uav_marl.version import __version__

if TYPE_CHECKING:
    from uav_marl.evaluation.episodes import evaluate, record
    from uav_marl.policies.loading import load_policy

__all__ = ["__version__", "evaluate", "load_policy", "record"]

_LAZY = {"evaluate": "evaluation.episodes", "record": "evaluation.episodes", "load_policy": "policies.loading"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


register_environments()
