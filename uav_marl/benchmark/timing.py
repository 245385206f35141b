"""The list of what is timed, and the timing."""

import multiprocessing
import os
import platform
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from uav_marl.benchmark import terrain, workloads
from uav_marl.benchmark.workloads import Work
from uav_marl.config.compiler import cpp_compiler
from uav_marl.policies.loading import shipped_policies
from uav_marl.scenarios import SCENARIOS, simulator_class

# Short iterations, with updates from the first: the rate is the same as in a long run.
_DDPG = {"num_envs_per_env_runner": 2, "num_steps_sampled_before_learning_starts": 0}
_SET = {
    "network": "set",
    "num_envs_per_env_runner": 16,
    "train_batch_size": 640,
    "minibatch_size": 128,
    "num_epochs": 1,
}
TRAINING: dict[str, dict[str, tuple[str, dict[str, Any]]]] = {
    "coverage_v0": {"SPOR": ("SPOR", {}), "SPOR, set": ("SPOR", _SET)},
    "offloading_v0": {
        "MAPPO": ("MAPPO", {}),
        "MAPPO, set": ("MAPPO", _SET),
        **{run: (run, _DDPG) for run in ("MADRL-ZX", "MADDPG", "DDPG")},
    },
    "relay_v0": {"MAPPO": ("MAPPO", {"num_envs_per_env_runner": 16}), "MAPPO, set": ("MAPPO", _SET)},
}


class Case(NamedTuple):
    scenario: str
    size: str
    what: str
    make: Callable[[], Work]


def cases() -> Iterator[Case]:
    yield Case(
        "",
        "",
        "start: uav-marl --help",
        partial(
            workloads.start_up,
            "import sys; sys.argv[1:] = ['--help']; from uav_marl.cli.main import uav_marl; uav_marl()",
        ),
    )
    yield Case(
        "",
        "",
        "start: import an environment",
        partial(workloads.start_up, "from uav_marl.envs import coverage_v0; coverage_v0.parallel_env()"),
    )
    yield Case("", "", "terrain: paths of a coverage map", terrain.coverage_map)
    can_compile = shutil.which(cpp_compiler())
    for scenario in SCENARIOS:
        config = simulator_class(scenario)().config
        sizes: dict[str, dict[str, Any]] = {
            "default": {},
            "users × 10": {"users": {"count": 10 * config.users.count}},
            "UAVs × 10": {"uavs": {"count": 10 * config.uavs.count}},
        }
        for size, settings in sizes.items():
            makers: dict[str, Callable[..., Work]] = {
                "PettingZoo parallel": workloads.parallel,
                "PettingZoo AEC": workloads.aec,
                "Gymnasium": workloads.gymnasium,
                "Gymnasium vector, 64": partial(workloads.gymnasium, worlds=64),
                **{f"batch, {worlds:,}": partial(workloads.batch, worlds=worlds) for worlds in (1, 64, 1024)},
                **({"compiled batch, 1,024": partial(workloads.compiled_batch, worlds=1024)} if can_compile else {}),
                "evaluate random": workloads.evaluation,
                "frames": workloads.frames,
            }
            shipped = [name for name in shipped_policies(scenario) if name.endswith("-set") or not settings]
            makers |= {f"act: {name}": partial(workloads.decisions, name=name) for name in ["planner", *shipped]}
            for name, (run, own) in TRAINING.get(scenario, {}).items():
                makers[f"train: {name}"] = partial(workloads.training, run=run, config=own)
            yield from (Case(scenario, size, what, partial(make, scenario, settings)) for what, make in makers.items())
        large = {"slots": 20, "users": {"count": 10_000}, "uavs": {"count": 20}}
        yield Case(
            scenario, "10,000 users, 20 UAVs", "PettingZoo parallel", partial(workloads.parallel, scenario, large)
        )


def rate_per_s(work: Work, seconds: float) -> float:
    """The best of the calls that fit in ``seconds``, since noise only slows."""
    rates: list[float] = []
    end = time.perf_counter() + seconds
    while not rates or time.perf_counter() < end:
        start = time.perf_counter()
        rates.append(work() / (time.perf_counter() - start))
    return max(rates)


def _measure(make: Callable[[], Work], seconds: float, cores: int) -> tuple[float, float]:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    rate = rate_per_s(make(), seconds)
    return rate, _peak_mb()


def _peak_mb() -> float:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e6
    import resource  # which Windows lacks

    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure(make: Callable[[], Work], seconds: float, cores: int = 1) -> tuple[float, float]:
    """The rate, and the peak memory in MB, in a process of its own."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, make, seconds, cores).result()


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    names = (
        [line for line in cpuinfo.read_text("utf-8").splitlines() if "model name" in line] if cpuinfo.exists() else []
    )
    processor = names[0].partition(":")[2].strip() if names else platform.machine()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "torch", "ray"))
    return f"{processor}, {os.cpu_count()} cores; {platform.system()}; Python {platform.python_version()}, {libraries}"
