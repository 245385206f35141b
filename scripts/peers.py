"""Times this package beside its alternatives, in one run on one core: ``python scripts/peers.py OUT_FOLDER``.

The peer simulators are installed from PyPI into an environment of their own, ``.venv/peers``.
"""

import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import plain_maddpg
import torch

from uav_marl.benchmark import terrain, workloads
from uav_marl.benchmark.timing import measure
from uav_marl.config.files import prepare_folder, write_csv
from uav_marl.training.rules.settings import MADRLZXSettings, SPORSettings

TORCH = torch.__version__.partition("+")[0]
PEERS = ["mobile-env==2.1.0", "mpe2==1.2.0", "pycraf==2.1.0", "vmas==1.5.2", "jaxmarl==0.2.0", f"torch=={TORCH}"]
HERE = Path(__file__).parent
PYTHON = HERE.parent / ".venv/peers/bin/python"
SIMULATOR_S, TRAINING_S = 2, 4
COVERAGE, OFFLOADING = "coverage_v0", "offloading_v0"


def peer(name: str, *options: Path | str) -> float:
    command = [PYTHON, HERE / "peer_workloads.py", name, str(SIMULATOR_S), *options]
    return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1])


def ours(make: Callable[..., workloads.Work], scenario: str, seconds: float = SIMULATOR_S, **options: Any) -> float:
    return measure(partial(make, scenario, {}, **options), seconds)[0]


def trains(scenario: str, run: str, **config: Any) -> float:
    return ours(workloads.training, scenario, TRAINING_S, run=run, config=config)


def rllib_ppo(scenario: str, agents: int, envs: int) -> float:
    """With SPOR's network, batch and epochs. One agent uses the Gymnasium form, on which RLlib is faster."""
    rule = SPORSettings.parse({})
    model = {"fcnet_hiddens": [256, 256], "head_fcnet_hiddens": [128], "fcnet_activation": "relu", "free_log_std": True}
    return trains(
        scenario if agents > 1 else "uav_marl/Coverage-v0",
        "PPO",
        num_envs_per_env_runner=envs,
        train_batch_size_per_learner=rule.train_batch_size,
        minibatch_size=agents * rule.minibatch_size,  # RLlib counts agents' rows
        num_epochs=rule.num_epochs,
        use_kl_loss=False,
        model_config={**model, "vf_share_layers": agents == 1},
    )


def coverage_maps() -> tuple[str, float, str, float]:
    """Both read the same SRTM tile, which is made up."""
    with tempfile.TemporaryDirectory() as folder:
        terrain.mountains_m(terrain.CELLS_PER_DEG + 1).astype(">i2").tofile(tile := Path(folder, "N45E010.hgt"))
        own = measure(partial(terrain.coverage_map, tile), SIMULATOR_S)[0]
        return "coverage map over terrain (paths/s)", own, "pycraf", peer("pycraf", tile)


def batches() -> list[tuple[str, float, str, float]]:
    """Offloading's batch beside the batched peers, at the best size of each and at 1,024 worlds."""
    sizes = {"VMAS": (1024, 4096, 16_384, 65_536), "JaxMARL": (8, 32, 128, 512)}
    theirs = {name: {worlds: peer(name, str(worlds)) for worlds in tried} for name, tried in sizes.items()}
    best = {name: max(rates, key=rates.__getitem__) for name, rates in theirs.items()}
    rivals = [(f"{name} at its best, {worlds:,} worlds", theirs[name][worlds]) for name, worlds in best.items()]
    rows = []
    for what, make in ("", workloads.batch), (", compiled", workloads.compiled_batch):
        own = f"offloading, 1,024 worlds{what} (steps/s)", ours(make, OFFLOADING, worlds=1024)
        rows += [(*own, *rival) for rival in [("VMAS, 1,024 worlds", theirs["VMAS"][1024]), *rivals]]
    return rows


def comparisons() -> list[tuple[str, float, str, float]]:
    rule = MADRLZXSettings.parse({})
    updates_per_step = rule.training_intensity / rule.train_batch_size
    mobile_env, simple_spread = peer("mobile-env"), peer("mpe2")
    single = {envs: rllib_ppo(COVERAGE, 1, envs) for envs in (8, 32, 125)}
    multi = {envs: rllib_ppo(OFFLOADING, 3, envs) for envs in (4, 20, 100)}
    best_single, best_multi = (max(rates, key=rates.__getitem__) for rates in (single, multi))
    spor = trains(COVERAGE, "SPOR")
    return [
        ("coverage, PettingZoo (steps/s)", ours(workloads.parallel, COVERAGE), "mobile-env", mobile_env),
        ("coverage, 1,024 worlds (steps/s)", ours(workloads.batch, COVERAGE, worlds=1024), "mobile-env", mobile_env),
        ("offloading, PettingZoo (steps/s)", ours(workloads.parallel, OFFLOADING), "mpe2", simple_spread),
        *batches(),
        ("SPOR training (steps/s)", spor, f"RLlib's PPO at its best, {best_single} environments", single[best_single]),
        (
            "MAPPO training, 3 UAVs (steps/s)",
            trains(OFFLOADING, "MAPPO"),
            f"RLlib's multi-agent PPO at its best, {best_multi} environments",
            multi[best_multi],
        ),
        (
            "MADRL-ZX (updates/s)",
            updates_per_step * trains(OFFLOADING, "MADRL-ZX", num_steps_sampled_before_learning_starts=0),
            "plain torch, agent by agent",
            measure(plain_maddpg.updates, TRAINING_S)[0],
        ),
        ("coverage (frames/s)", ours(workloads.frames, COVERAGE), "mobile-env", peer("mobile-env frames")),
        coverage_maps(),
    ]


if __name__ == "__main__":
    out = Path(sys.argv[1])
    prepare_folder(out)
    if not PYTHON.exists():
        venv.create(PYTHON.parents[1], with_pip=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", *PEERS], check=True)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    table = pd.DataFrame(comparisons(), columns=["what", "ours", "against", "theirs"])
    table["ratio"] = table["ours"] / table["theirs"]
    write_csv(table, out / "peers.csv", digits=4)
    print(table.round(1).to_string(index=False))
