"""The environments as RLlib meets them: batches for the columnar runner, and registered ones for its own runners."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Dict
from ray.rllib.env.env_context import EnvContext
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.tune.registry import register_env

from uav_marl.config.names import import_class, is_class_path
from uav_marl.envs.parallel_batch import ParallelBatch
from uav_marl.envs.pettingzoo_views import ParallelView
from uav_marl.scenarios import SCENARIOS, is_scenario, new_batch
from uav_marl.training import patches
from uav_marl.world.episode_means import EpisodeMeans
from uav_marl.world.simulator import Simulator
from uav_marl.world.task import Task

EPISODE_MEANS = "episode_means"  # in the last info of an episode

Batch = Simulator[Any] | ParallelBatch


def make_batch(env: Any, env_config: Mapping[str, Any], worlds: int, runner: int = 0, device: Any = None) -> Batch:
    """From a scenario, a variant, or the registered name or class of a ``ParallelEnv``."""
    if not is_scenario(env) and (creator := _creator(env)):

        def make_env() -> Any:
            made = creator(EnvContext(dict(env_config), runner))
            return getattr(made, "par_env", made)  # RLlib's own wrapper, which people register out of habit

        return ParallelBatch(make_env, worlds)
    return new_batch(env, worlds, env_config, device)


@contextlib.contextmanager
def opened_batch(env: Any, env_config: Mapping[str, Any], worlds: int) -> Iterator[Batch]:
    batch = make_batch(env, env_config, worlds)
    try:
        yield batch
    finally:
        if isinstance(batch, ParallelBatch):
            batch.close()


def _creator(env: Any) -> Callable[[EnvContext], Any] | None:
    if isinstance(env, str) and (registered := patches.registered_env(env)):
        return registered
    return import_class(env) if is_class_path(env) else env if callable(env) else None


def task_of(batch: Batch) -> Task:
    return batch.task if isinstance(batch, ParallelBatch) else Task.of(batch.rules)


class MultiAgentView(MultiAgentEnv):
    """The PettingZoo form for RLlib's own algorithms. RLlib's wrapper would lose the agents' order, and the state."""

    def __init__(self, scenario: str | type, env_config: Mapping[str, Any]) -> None:
        super().__init__()
        self.par_env = ParallelView(scenario, **env_config)
        self.possible_agents = self.agents = self.par_env.possible_agents
        self.observation_spaces, self.action_spaces = self.par_env.observation_spaces, self.par_env.action_spaces
        self.observation_space, self.action_space = Dict({**self.observation_spaces}), Dict({**self.action_spaces})

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, ...]:
        self._means = EpisodeMeans(self.par_env.simulator.counted_if)
        return self.par_env.reset(seed, options)

    def step(self, action_dict: Mapping[str, np.ndarray]) -> tuple[Any, ...]:
        observations, rewards, terminated, truncated, infos = self.par_env.step(action_dict)
        first = self.possible_agents[0]
        own = self.par_env.config.interface.reward == "own"
        self._means.add(np.array([sum(rewards.values()) if own else rewards[first]]), infos[first])
        if over := not self.par_env.agents:
            means = {name: mean.item() for name, mean in self._means.means().items() if not np.isnan(mean)}
            infos = {agent: {**info, EPISODE_MEANS: means} for agent, info in infos.items()}
        return observations, rewards, {**terminated, "__all__": False}, {**truncated, "__all__": over}, infos

    def state(self) -> np.ndarray:
        return self.par_env.state()

    def render(self) -> np.ndarray | None:
        return self.par_env.render()

    def close(self) -> None:
        self.par_env.close()


def register_scenario(name: str, scenario: str | type) -> None:
    """Makes a scenario's name, or a variant's ``"package.module:Class"``, known to RLlib's own algorithms."""
    register_env(name, partial(MultiAgentView, scenario))


patches.keep_agents_in_order()
for _name in SCENARIOS:
    register_scenario(_name, _name)
