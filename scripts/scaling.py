"""Steps/s with 0, 1 and 2 runners, and what each part of a step costs: ``python scripts/scaling.py OUT_FOLDER``."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from uav_marl.benchmark import workloads
from uav_marl.benchmark.timing import measure
from uav_marl.config.files import prepare_folder, write_csv

RUNS: dict[str, tuple[str, dict[str, Any]]] = {
    "SPOR": ("coverage_v0", {}),
    "MADRL-ZX": ("offloading_v0", {"num_steps_sampled_before_learning_starts": 0}),
}


def _best_s(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def costs_us(run: str, scenario: str, config: dict[str, Any]) -> list[float]:
    """For each step: sampling; a sample's and the weights' trip through Ray's object store; and learning."""
    import ray

    from uav_marl.experiments.building import build
    from uav_marl.experiments.trials import Trial

    algorithm = build(Trial(run, {**config, "env": scenario}, {}, run))
    runner = algorithm.env_runner
    play = partial(runner.sample, slots=algorithm.fragment_slots(algorithm.config.num_envs_per_env_runner))
    sample = play()
    parts = [
        play,
        lambda: ray.get([ray.put(sample), ray.put(runner.get_state())]),
        lambda: algorithm._learn(sample.rollouts),
    ]
    return [1e6 * _best_s(part) / sample.rollouts[0].steps for part in parts]


if __name__ == "__main__":
    out = Path(sys.argv[1])
    prepare_folder(out)
    rows = []
    for run, (scenario, config) in RUNS.items():
        makers = [
            partial(workloads.training, scenario, {}, run, {**config, "num_env_runners": count}) for count in range(3)
        ]
        rows.append([run, *(measure(make, seconds=4, cores=3)[0] for make in makers)])
    for row, (run, (scenario, config)) in zip(rows, RUNS.items(), strict=True):
        sampling, transfer, learning = costs_us(run, scenario, config)
        row += [sampling, transfer, learning, (sampling + learning) / (transfer + learning)]
    rates = [f"steps/s, {count} runner{'s' * (count != 1)}" for count in range(3)]
    table = pd.DataFrame(
        rows, columns=["algorithm", *rates, "sampling (µs)", "transfer (µs)", "learning (µs)", "greatest speed-up"]
    )
    write_csv(table, out / "scaling.csv", digits=4)
    print(table.to_string(index=False))
