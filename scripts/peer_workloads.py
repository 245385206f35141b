"""Times one peer. `peers.py` runs it in the peers' own environment: ``peer_workloads.py NAME SECONDS [TILE]``."""

import itertools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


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


if __name__ == "__main__":
    name, seconds, *tile = sys.argv[1:]
    if name == "pycraf":
        work = pycraf_map(Path(*tile))
    else:
        work = simple_spread() if name == "simple_spread" else mobile_env(render=name == "mobile-env frames")
    rates, end = [], time.perf_counter() + float(seconds)
    while time.perf_counter() < end:
        start = time.perf_counter()
        rates.append(work() / (time.perf_counter() - start))
    print(max(rates))
