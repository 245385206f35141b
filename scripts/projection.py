"""Projects what more workers would gain: ``python scripts/projection.py OUT_FOLDER``.

The workers take turns in this one process. That shows how many rounds they need, what a turn and a merge take, and
what they would send. Rounds that the folder already has are not played again.
"""

import math
import statistics
import sys
import timeit
from pathlib import Path
from typing import Any

import pandas as pd
from commands import TUNING
from scaling import JOBS, SEEDS, Job

import uav_marl
from uav_marl.config.files import prepare_folder, write_csv
from uav_marl.config.yaml_files import read_yaml
from uav_marl.experiments.building import build
from uav_marl.experiments.trials import Trial
from uav_marl.networks.base import Acting
from uav_marl.training.rllib.workers import Turn
from uav_marl.training.rules.merging import merged_arrays

WORKERS = 1, 2, 8, 64
MOST_SHARES = 8  # further workers get as much work as each of these, since a smaller share takes nearly as long
GOAL_ROUNDS = 4  # the goal is one worker's reward after so many
LINK_BYTES_PER_S = 1e9 / 8
SIZES = {"SPOR": (96, 400), "relay's mappo-set": (128, 5120)}  # worlds that eight can share, and the batch


def algorithm(name: str, workers: int, seed: int) -> Any:
    job, times = JOBS[name], max(1, workers // MOST_SHARES)
    (experiment,) = read_yaml(TUNING / job.file).values()
    config = {**experiment["config"], "env": job.env, "seed": seed, "workers": workers, "num_worker_processes": 1}
    config["num_envs_per_env_runner"], config["train_batch_size"] = (times * size for size in SIZES[name])
    config["sgdr_period_steps"] = times * job.sgdr_period_steps
    return build(Trial(experiment["run"], config, {}, name))


def next_reward(job: Job, run: Any) -> float:
    run.train()
    return uav_marl.evaluate(job.env, Acting(run.get_module().network), job.episodes)["reward"].mean()


def curve(name: str, workers: int, goal: float) -> pd.DataFrame:
    """The mean reward after each round, up to the goal. The most workers have one seed, to save time."""
    runs = [algorithm(name, workers, seed) for seed in (SEEDS if workers <= MOST_SHARES else SEEDS[:1])]
    rewards = [statistics.mean(next_reward(JOBS[name], run) for run in runs)]
    while rewards[-1] < goal and len(rewards) < (GOAL_ROUNDS if workers == 1 else JOBS[name].rounds):
        rewards.append(statistics.mean(next_reward(JOBS[name], run) for run in runs))
    for run in runs:
        run.stop()
    return pd.DataFrame({"job": name, "workers": workers, "round": range(1, len(rewards) + 1), "reward": rewards})


def curves(file: Path) -> pd.DataFrame:
    table = pd.read_csv(file) if file.exists() else pd.DataFrame(columns=["job", "workers", "round", "reward"])
    for name in JOBS:
        for workers in WORKERS:
            own = table[table["job"] == name]
            if workers not in set(own["workers"]):
                goal = own.query("workers == 1")["reward"].max() if workers > 1 else math.inf
                write_csv(pd.concat([table, curve(name, workers, goal)]).infer_objects(), file, digits=5)
                table = pd.read_csv(file)
    return table


def costs(name: str, workers: int) -> tuple[float, float, float]:
    """A turn's seconds, a merge's, and the bytes of a message."""
    run = algorithm(name, workers, SEEDS[0])
    turn = Turn(0, run.local_learner.get_arrays(), run.counters, run.reward_scale)
    arrays = run.play_turn(turn).arrays
    weights = {key for key in arrays if key.startswith("module/")}
    turn_s, merge_s = (
        min(timeit.repeat(work, number=1, repeat=3))
        for work in (lambda: run.play_turn(turn), lambda: merged_arrays(arrays, [arrays] * workers, weights, 1))
    )
    run.stop()
    return turn_s, merge_s * (workers > 1), sum(values.nbytes for values in arrays.values())


def projection(table: pd.DataFrame) -> pd.DataFrame:
    """Every other worker gets one message and sends one, all through the trial's own link."""
    rows = []
    for name, own in table.groupby("job", sort=False):
        goal, times_s = own.query("workers == 1")["reward"].max(), []
        for workers, run in own.groupby("workers"):
            rounds = run.loc[run["reward"] >= goal, "round"].min()
            turn_s, merge_s, message_bytes = costs(name, workers)
            exchange_s = merge_s + 2 * (workers - 1) * message_bytes / LINK_BYTES_PER_S
            times_s.append(rounds * (turn_s + exchange_s))
            rows.append(
                [name, workers, goal, rounds, turn_s, message_bytes / 1e6, exchange_s, times_s[0] / times_s[-1]]
            )
    columns = ["job", "workers", "goal", "iterations", "turn (s)", "message (MB)", "exchange (s)", "times as soon"]
    return pd.DataFrame(rows, columns=columns)


if __name__ == "__main__":
    prepare_folder(out := Path(sys.argv[1]))
    write_csv(result := projection(curves(out / "projection-curves.csv")), out / "projection.csv", digits=4)
    print(result.to_string(index=False))
