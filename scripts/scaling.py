"""How soon one and two workers reach a reward: ``python scripts/scaling.py OUT_FOLDER``.

They run on two Ray nodes of one core each, on this machine.
"""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import pandas as pd
from commands import CORES, progress, start, train

import uav_marl
from uav_marl.config.files import prepare_folder, write_csv
from uav_marl.experiments.stopping import STEPS
from uav_marl.policies.folders import checkpoints

SEEDS = 0, 1, 2


class Job(NamedTuple):
    file: str
    env: str
    round_steps: int
    rounds: int
    sgdr_period_steps: int
    episodes: int  # on which each round's policy is scored


JOBS = {
    "SPOR": Job("coverage/spor.yaml", "coverage_v0", 20_000, 30, 200_000, 300),
    "relay's mappo-set": Job("relay/mappo-set.yaml", "relay_v0", 15_360, 25, 384_000, 64),
}


def trained(job: Job, folder: Path, config: dict[str, Any], *flags: Any) -> Path:
    """With a checkpoint after each round."""
    config = {**config, "sgdr_period_steps": job.sgdr_period_steps}
    flags += "--stop", f"{{{STEPS}: {job.rounds * job.round_steps}}}", "--checkpoint-freq", 1
    return train(CORES, job.file, folder, config, *flags, "--keep-checkpoints-num", job.rounds)[1]


def curve(job: Job, trial: Path) -> pd.DataFrame:
    """Each round's reward on unseen episodes, and the seconds of training up to it."""
    evaluate = joblib.delayed(uav_marl.evaluate)
    tables = joblib.Parallel(len(CORES))(evaluate(job.env, one, job.episodes) for one in checkpoints(trial))
    rewards = [table["reward"].mean() for table in tables]
    return pd.DataFrame({"round": range(1, job.rounds + 1), "s": progress(trial)["time_total_s"], "reward": rewards})


@contextlib.contextmanager
def two_nodes() -> Iterator[str]:
    """Yields the head's address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    with contextlib.ExitStack() as stack:
        for core, role in zip(CORES, (["--head", "--port", port], ["--address", f"127.0.0.1:{port}"]), strict=True):
            options = "--node-ip-address", "127.0.0.1", "--num-cpus", 1, "--object-store-memory", 500_000_000
            node = stack.enter_context(start([core], "node", *role, *options, "--block", stdout=subprocess.PIPE))
            stack.callback(node.terminate)
            assert node.stdout is not None
            next(line for line in node.stdout if b"block forever" in line)
        yield f"127.0.0.1:{port}"


def curves(scratch: Path) -> pd.DataFrame:
    runs = [(name, workers, seed) for name in JOBS for seed in SEEDS for workers in (1, 2)]
    with two_nodes() as address:
        trials = [
            trained(JOBS[name], scratch / str(index), {"workers": workers, "seed": seed}, "--ray-address", address)
            for index, (name, workers, seed) in enumerate(runs)
        ]
    return pd.concat(
        curve(JOBS[name], trial).assign(job=name, workers=workers, seed=seed)
        for (name, workers, seed), trial in zip(runs, trials, strict=True)
    )


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """The goal is the best reward that both one and two workers end with, in the mean over the seeds."""
    rows = []
    for name, own in table.groupby("job", sort=False):
        means = {workers: runs.groupby("round")[["s", "reward"]].mean() for workers, runs in own.groupby("workers")}
        goal = min(mean["reward"].iloc[-1] for mean in means.values())
        reached = {workers: mean[mean["reward"] >= goal].iloc[0] for workers, mean in means.items()}
        for workers, mean in means.items():
            last, first = mean.iloc[-1], reached[workers]
            rows.append(
                [name, workers, last["reward"], last["s"], first.name, first["s"], reached[1]["s"] / first["s"]]
            )
    columns = ["job", "workers", "last reward", "after (s)", "goal in iteration", "at (s)", "times as soon"]
    return pd.DataFrame(rows, columns=columns)


if __name__ == "__main__":
    prepare_folder(out := Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as folder:
        write_csv(curves(Path(folder)), out / "nodes-curves.csv", digits=5)
    write_csv(result := summary(pd.read_csv(out / "nodes-curves.csv")), out / "nodes.csv", digits=4)
    print(result.to_string(index=False))
