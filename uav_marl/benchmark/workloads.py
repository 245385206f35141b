"""The things that are timed. Each maker sets one up, and returns a function that does some work and says how much."""

import itertools
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from uav_marl.envs.gymnasium_views import SingleView, VectorView
from uav_marl.envs.pettingzoo_views import AECView, ParallelView
from uav_marl.scenarios import simulator_class

Work = Callable[[], float]
Settings = dict[str, Any]


def _actions(*shape: int) -> "itertools.cycle[Any]":
    """Random ones, drawn beforehand, so that the drawing is not timed."""
    return itertools.cycle(np.random.default_rng(0).uniform(-1, 1, (7, *shape)).astype(np.float32))


def _episodes(env: Any, step: Callable[[], Any], worlds: int = 1) -> Work:
    """Whole episodes, with their resets."""
    env.reset(seed=0)

    def work() -> float:
        env.reset()
        for _ in range(env.config.slots):
            step()
        return worlds * env.config.slots

    return work


def parallel(scenario: str, settings: Settings) -> Work:
    env = ParallelView(scenario, **settings)
    drawn = itertools.islice(_actions(env.config.uavs.count, env.action_fields.size), 7)
    actions = itertools.cycle([dict(zip(env.possible_agents, rows, strict=True)) for rows in drawn])
    return _episodes(env, lambda: env.step(next(actions)))


def aec(scenario: str, settings: Settings) -> Work:
    env = AECView(scenario, **settings)
    actions = _actions(env.action_fields.size)

    def turns() -> None:
        for _ in env.possible_agents:
            env.last()
            env.step(next(actions))

    return _episodes(env, turns)


def gymnasium(scenario: str, settings: Settings, worlds: int | None = None) -> Work:
    env: Any = VectorView(scenario, worlds, **settings) if worlds else SingleView(scenario, **settings)
    actions = _actions(*env.action_space.shape)
    return _episodes(env, lambda: env.step(next(actions)), worlds or 1)


def batch(scenario: str, settings: Settings, worlds: int) -> Work:
    env = simulator_class(scenario)(worlds, **settings)
    actions = _actions(worlds, len(env.agents), env.action_fields.size)
    return _episodes(env, lambda: env.step(next(actions)), worlds)


def compiled_batch(scenario: str, settings: Settings, worlds: int) -> Work:
    import torch

    env = simulator_class(scenario)(worlds, device="cpu", compile=True, **settings)
    drawn = itertools.islice(_actions(worlds, len(env.agents), env.action_fields.size), 7)
    actions: Any = itertools.cycle([torch.from_numpy(one) for one in drawn])
    env.try_out()  # compiling is not timed
    return _episodes(env, lambda: env.step(next(actions)), worlds)


def frames(scenario: str, settings: Settings) -> Work:
    env = ParallelView(scenario, "rgb_array", **settings)
    actions = _actions(env.config.uavs.count, env.action_fields.size)

    def step() -> None:
        env.step(dict(zip(env.agents, next(actions), strict=True)))
        env.render()

    return _episodes(env, step)


def decisions(scenario: str, settings: Settings, name: str, worlds: int = 64) -> Work:
    """A policy's ``act`` alone, on the first slots of some episodes. One that keeps a plan has made its first."""
    from uav_marl.policies.loading import load_policy

    env = simulator_class(scenario)(worlds, **settings)
    policy, hover = load_policy(name, env.config), np.zeros((worlds, len(env.agents), env.action_fields.size))
    slots = itertools.cycle([env.reset(0), *(env.step(hover).observations for _ in range(2))])
    policy.act(next(slots))
    return lambda: len(policy.act(next(slots)))


def evaluation(scenario: str, settings: Settings, episodes: int = 200) -> Work:
    from uav_marl.evaluation.episodes import evaluate

    slots = simulator_class(scenario)(1, **settings).config.slots
    return lambda: slots * len(evaluate(scenario, "random", episodes, 0, settings))


def training(scenario: str, settings: Settings, run: str, config: Settings) -> Work:
    """Iterations of an algorithm, in this process."""
    from uav_marl.experiments.building import build
    from uav_marl.experiments.stopping import STEPS
    from uav_marl.experiments.trials import Trial
    from uav_marl.training.cluster.ray_start import start_ray

    start_ray(num_cpus=1 + config.get("num_env_runners", 0))
    algorithm = build(Trial(run, {"seed": 0, **config, "env": scenario, "env_config": settings}, {}, run))
    sampled = [0]

    def work() -> float:
        sampled.append(algorithm.train()[STEPS])
        return sampled[-1] - sampled[-2]

    return work


def start_up(code: str) -> Work:
    """A new Python that runs ``code``."""

    def work() -> float:
        subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
        return 1

    return work
