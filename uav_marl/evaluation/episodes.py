"""Playing policies on the same seeded episodes."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from uav_marl.config.errors import InputError
from uav_marl.physics.arrays import FloatArray
from uav_marl.policies.loading import load_policy
from uav_marl.policies.protocol import Policy
from uav_marl.scenarios.files import Scenario, open_scenario
from uav_marl.world.episode_means import EpisodeMeans
from uav_marl.world.rules import Rules
from uav_marl.world.settings import WorldSettings
from uav_marl.world.simulator import Simulator, Step
from uav_marl.world.streams import checked_seed

AnyPolicy = str | os.PathLike[str] | Policy

BATCH_LINKS = 16_384  # a batch of this size stays in the cache, also inside a policy
MAX_RECORDED_ROWS = 50_000_000


def as_policy(policy: AnyPolicy, config: WorldSettings) -> Policy:
    if isinstance(policy, type) and issubclass(policy, Policy):
        return policy(config)
    return policy if isinstance(policy, Policy) else load_policy(policy, config)


def seed_range(episodes: int, seed: int) -> range:
    if isinstance(episodes, bool) or not isinstance(episodes, int | np.integer) or not 1 <= episodes <= 10_000_000:
        raise InputError(f"episodes: must be a whole number from 1 to 10,000,000, not {episodes!r}")
    return range(checked_seed(seed), checked_seed(int(seed) + int(episodes) - 1) + 1)


def in_batches(config: WorldSettings, seeds: range) -> list[range]:
    """The seeds in shares of a bounded size."""
    worlds = max(1, BATCH_LINKS // config.links)
    return [seeds[start : start + worlds] for start in range(0, len(seeds), worlds)]


def batches(config: WorldSettings, seeds: range) -> Iterator[tuple[Simulator[Any], range]]:
    """Simulators, each with its share of the seeds."""
    return ((Rules.of(config).batch(len(share)), share) for share in in_batches(config, seeds))


def play(simulator: Simulator[Any], policy: Policy, seeds: Sequence[int]) -> Iterator[Step]:
    """Starts an episode in each world, and returns its steps."""
    first = simulator.reset(seeds)
    if hasattr(policy, "reset"):
        policy.reset(seeds)

    def steps(observations: FloatArray) -> Iterator[Step]:
        for _ in range(simulator.config.slots):
            step = simulator.step(policy.act(observations))
            observations = step.observations
            yield step

    return steps(first)


def _labelled(policies: Any) -> dict[str, AnyPolicy]:
    if not isinstance(policies, Mapping):
        listed = list(policies) if isinstance(policies, list | tuple) else [policies]
        labels = [
            os.fspath(one) if isinstance(one, str | os.PathLike) else getattr(one, "__name__", type(one).__name__)
            for one in listed
        ]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"the policy {repeated[0]!r} is named twice; give each once, or a mapping of labels")
        policies = dict(zip(labels, listed, strict=True))
    if not policies:
        raise InputError("no policy was given")
    return dict(policies)


def evaluate(
    scenario: Scenario,
    policies: AnyPolicy | Sequence[AnyPolicy] | Mapping[str, AnyPolicy],
    episodes: int = 100,
    seed: int = 0,
    env_config: Mapping[str, Any] | None = None,
    *,
    progress: Callable[[float], None] | None = None,
) -> pd.DataFrame:
    """A row for each policy and episode: ``policy``, ``seed``, and the mean per slot of ``reward`` and each metric.

    Episode i has seed ``seed + i`` for every policy. ``progress`` is called with the share that is done.
    """
    seeds = seed_range(episodes, seed)
    config = open_scenario(scenario, env_config).config
    loaded = {label: as_policy(policy, config) for label, policy in _labelled(policies).items()}
    tables = []
    steps, all_steps = 0, len(loaded) * len(seeds) * config.slots
    for label, policy in loaded.items():
        for simulator, share in batches(config, seeds):
            means = EpisodeMeans(simulator.counted_if)
            for step in play(simulator, policy, share):
                means.add(step.team_rewards, step.metrics)
                steps += len(share)
                if progress:
                    progress(steps / all_steps)
            tables.append(pd.DataFrame({"policy": label, "seed": list(share), **means.means()}))
    return pd.concat(tables, ignore_index=True)


def record(
    scenario: Scenario,
    policy: AnyPolicy,
    episodes: int = 1,
    seed: int = 0,
    env_config: Mapping[str, Any] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every slot's ``last_slot`` as two tidy tables: a row for each seed, slot and user, and likewise for UAVs.

    A UAV's ``x_m``, ``y_m`` and ``h_m`` are after the slot's flight, and ``start_x_m`` and so on are before it.
    """
    seeds = seed_range(episodes, seed)
    config = open_scenario(scenario, env_config).config
    rows = len(seeds) * config.slots * (config.users.count + config.uavs.count)
    if rows > MAX_RECORDED_ROWS:
        raise InputError(f"episodes: that would record {rows:,} rows, and the limit is {MAX_RECORDED_ROWS:,}")
    loaded = as_policy(policy, config)
    users, uavs = [], []
    for simulator, share in batches(config, seeds):
        steps, start_m = play(simulator, loaded, share), simulator.state.uav_m
        slots = [simulator.last_slot for _ in steps]
        users.append(_tidy(slots, "user", share))
        flown_m = [start_m, *(slot["uav_position_m"] for slot in slots[:-1])]
        from_m = np.stack(flown_m, 1).reshape(-1, 3).T
        uavs.append(_tidy(slots, "uav", share).assign(start_x_m=from_m[0], start_y_m=from_m[1], start_h_m=from_m[2]))
    return pd.concat(users, ignore_index=True), pd.concat(uavs, ignore_index=True)


def _tidy(slots: list[dict[str, FloatArray]], who: str, seeds: range) -> pd.DataFrame:
    names = [name for name in slots[0] if name.startswith(f"{who}_")]
    columns = {name.removeprefix(f"{who}_"): np.stack([slot[name] for slot in slots], 1) for name in names}
    position_m = columns.pop("position_m")
    columns = {**dict(zip(("x_m", "y_m", "h_m"), np.moveaxis(position_m, -1, 0), strict=False)), **columns}
    index = pd.MultiIndex.from_product([seeds, *map(range, position_m.shape[1:3])], names=["seed", "slot", who])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()
