"""The relay scenario's PettingZoo forms and its batch. All take its settings as keyword arguments."""

from functools import partial

from uav_marl.envs.pettingzoo_views import AECView, ParallelView
from uav_marl.scenarios.relay import RelaySimulator

parallel_env = partial(ParallelView, RelaySimulator.name)
env = raw_env = partial(AECView, RelaySimulator.name)
batch_env = RelaySimulator
