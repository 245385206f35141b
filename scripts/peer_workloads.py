"""Times one peer. `peers.py` runs it in the peers' own environment: ``peer_workloads.py NAME SECONDS [OPTION]``."""

import itertools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

SPREAD_STEPS = 25  # in an episode of simple_spread


def mobile_env(render: bool) -> Callable[[], int]:
    from mobile_env.core.base import MComCore
    from mobile_env.core.entities import BaseStation, UserEquipment

    defaults = MComCore.default_config()
    users = [UserEquipment(index, **defaults["ue"]) for index in range(30)]
    env = MComCore([BaseStation(0, (100, 100), **defaults["bs"])], users, render_mode="rgb_array")
    actions = itertools.cycle([env.action_space.sample() for _ in range(7)])

    def work() -> int:
        env.reset()
        for steps in itertools.count(1):
            _, _, terminated, truncated, _ = env.step(next(actions))
            if render:
                env.render()
            if terminated or truncated or (render and steps == 5):
                break
        return steps

    return work


def simple_spread() -> Callable[[], int]:
    from mpe2 import simple_spread_v4

    env: Any = simple_spread_v4.parallel_env(N=3, continuous_actions=True)
    agents = env.possible_agents
    actions = itertools.cycle([{agent: env.action_space(agent).sample() for agent in agents} for _ in range(7)])

    def work() -> int:
        env.reset()
        steps = 0
        while env.agents:
            env.step(next(actions))
            steps += 1
        return steps

    return work


def vmas_spread(worlds: int) -> Callable[[], int]:
    import torch
    import vmas

    env = vmas.make_env("simple_spread", worlds, seed=0, n_agents=3)
    actions = itertools.cycle([env.get_random_actions() for _ in range(7)])

    @torch.no_grad()
    def work() -> int:
        env.reset()
        for _ in range(SPREAD_STEPS):
            env.step(next(actions))
        return worlds * SPREAD_STEPS

    return work


def jaxmarl_spread(worlds: int) -> Callable[[], int]:
    """With 30 landmarks, as offloading has 30 users. Each step is compiled, and returns what a policy would need."""
    import jax
    import jaxmarl

    env = jaxmarl.make("MPE_simple_spread_v3", num_agents=3, num_landmarks=30, action_type="Continuous")
    reset, step = jax.jit(jax.vmap(env.reset)), jax.jit(jax.vmap(env.step_env))  # `step` would also reset every time
    keys = jax.random.split(jax.random.key(0), worlds)
    drawn = jax.random.uniform(jax.random.key(1), (7, len(env.agents), worlds, 5))
    actions = itertools.cycle([dict(zip(env.agents, rows, strict=True)) for rows in drawn])

    def work() -> int:
        _, state = reset(keys)
        for _ in range(SPREAD_STEPS):
            _, state, *_ = outputs = step(keys, state, next(actions))
        jax.block_until_ready(outputs)
        return worlds * SPREAD_STEPS

    return work


def pycraf_map(tile: Path) -> Callable[[], int]:
    """Its fast way to a map of losses, which works out the profiles of rays and shares them among the cells."""
    from astropy import units
    from pycraf import pathprof

    pathprof.SrtmConf.set(srtm_dir=str(tile.parent), download="never")
    middle, side = (10.5 * units.deg, 45.5 * units.deg), 0.1 * units.deg
    weather, heights = (290 * units.K, 1013 * units.hPa), (100 * units.m, 1.5 * units.m)

    def work() -> int:
        profiles = pathprof.height_map_data(*middle, side, side, map_resolution=1 * units.arcsec)
        assert profiles["height_profs"].max() > 100, "the tile was not read"
        return pathprof.atten_map_fast(2 * units.GHz, *weather, *heights, 50 * units.percent, profiles)["L_b"].size

    return work


PEERS: dict[str, Callable[..., Callable[[], int]]] = {
    "mobile-env": lambda: mobile_env(render=False),
    "mobile-env frames": lambda: mobile_env(render=True),
    "mpe2": simple_spread,
    "VMAS": lambda worlds: vmas_spread(int(worlds)),
    "JaxMARL": lambda worlds: jaxmarl_spread(int(worlds)),
    "pycraf": lambda tile: pycraf_map(Path(tile)),
}

if __name__ == "__main__":
    name, seconds, *options = sys.argv[1:]
    work = PEERS[name](*options)
    work()  # compiling is not timed
    rates, end = [], time.perf_counter() + float(seconds)
    while time.perf_counter() < end:
        start = time.perf_counter()
        rates.append(work() / (time.perf_counter() - start))
    print(max(rates))
