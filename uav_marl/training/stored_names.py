"""The modules that stored checkpoints name in RLlib's pickles, and where those are now."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# `ppo` and `ddpg` are named too, and stay where they are: a trial's folder has a digest of its algorithm's path.
IN_FORMAT_1 = {
    f"uav_marl.training.{name}": f"uav_marl.training.rllib.{name}"
    for name in ("algorithm", "runner", "rllib_algorithms")
}


class StoredNames(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in IN_FORMAT_1 else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(IN_FORMAT_1[module.__name__])
