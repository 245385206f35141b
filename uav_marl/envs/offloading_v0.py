"""The offloading scenario's PettingZoo forms and its batch. All take its settings as keyword arguments."""

from functools import partial

from uav_marl.envs.pettingzoo_views import AECView, ParallelView
from uav_marl.scenarios.offloading import OffloadingSimulator

parallel_env = partial(ParallelView, OffloadingSimulator.name)
env = raw_env = partial(AECView, OffloadingSimulator.name)
batch_env = OffloadingSimulator
