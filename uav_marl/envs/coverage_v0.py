"""The coverage scenario's PettingZoo forms and its batch. All take its settings as keyword arguments."""

from functools import partial

from uav_marl.envs.pettingzoo_views import AECView, ParallelView
from uav_marl.scenarios.coverage import CoverageSimulator

parallel_env = partial(ParallelView, CoverageSimulator.name)
env = raw_env = partial(AECView, CoverageSimulator.name)
batch_env = CoverageSimulator
