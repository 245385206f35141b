"""Where trials run: a private Ray on this machine, or a cluster. Either must have room for them."""

import logging
import os
import socket
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil
import ray
import torch

from uav_marl.config import reads
from uav_marl.config.errors import InputError
from uav_marl.training import patches
from uav_marl.training.cluster.ray_start import has_token, require_token, start_ray
from uav_marl.training.cluster.signals import sparing_ray

CONNECT_TIMEOUT_S = 5
LOAD_SAMPLE_S = 0.3


@dataclass(frozen=True)
class Cluster:
    address: str | None = None
    num_cpus: int | None = None
    num_gpus: int | None = None
    verbose: int = 0
    object_store_bytes: int | None = None

    def check_locally(self, needs: Sequence[Mapping[str, float]]) -> None:
        """What can be told before Ray starts."""
        if self.address in (None, "local"):
            cpus = {"CPU": patches.machine_cpus() if self.num_cpus is None else self.num_cpus}
            refuse_shortfall([{"CPU": one.get("CPU", 0)} for one in needs], cpus, "; --ray-num-cpus can claim more")
            gpus = {"GPU": torch.cuda.device_count() if self.num_gpus is None else self.num_gpus}
            hint = "; set num_gpus_per_learner (num_gpus in older files) to 0, to train without"
            refuse_shortfall([{"GPU": one.get("GPU", 0)} for one in needs], gpus, hint)
        elif (self.num_cpus, self.num_gpus, self.object_store_bytes) != (None, None, None):
            flags = "--ray-num-cpus, --ray-num-gpus and --ray-object-store-memory"
            raise InputError(f"{flags} are for a local Ray; they cannot go with --ray-address")
        elif self.address != "auto":
            check_reachable(str(self.address))

    def has_idle(self, cpus: int) -> bool:
        """Whether other programs leave so many cores free. A cluster, or a stated number of CPUs, is trusted."""
        if self.address not in (None, "local") or self.num_cpus is not None:
            return True
        loads = psutil.cpu_percent(LOAD_SAMPLE_S, percpu=True)
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(loads))
        return round(sum(1 - load / 100 for core, load in enumerate(loads) if core in allowed)) >= cpus

    def connect(self, needs: Iterable[Mapping[str, float]], class_paths: Iterable[str]) -> None:
        """Starts or joins Ray, which must be able to meet each of ``needs``."""
        options = {
            "log_to_driver": self.verbose > 0,
            "logging_level": logging.INFO if self.verbose > 1 else logging.ERROR,
        }
        with sparing_ray():
            if self.address in (None, "local"):
                start_ray(self.num_cpus, self.num_gpus, object_store_memory=self.object_store_bytes, **options)
            elif not ray.is_initialized():
                modules = _own_modules(class_paths)
                self._join(options | {"runtime_env": {"py_modules": modules} if modules else None})
        refuse_shortfall(needs, most_resources())

    def _join(self, options: Mapping[str, object]) -> None:
        if has_token():
            require_token()
        try:
            with patches.joining_once():
                ray.init(self.address, **options)
        except (ConnectionError, ray.exceptions.AuthenticationError) as error:
            hint = "Is RAY_AUTH_TOKEN the cluster's token, and is this machine one of its nodes?"
            raise InputError(f"cannot join Ray at {self.address}: {str(error).splitlines()[0]}\n{hint}") from None


def check_reachable(address: str) -> None:
    """Ray itself would try for minutes."""
    host, _, port = address.rpartition(":")
    if not host or "://" in host or not port.isdigit() or int(port) > 65535:
        raise InputError(f"a Ray address is the head's host:port, such as head:6379, or auto; not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT_S).close()
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {address}: {error.strerror or error}") from None


def most_resources() -> dict[str, float]:
    """What the cluster has, or could have if it has an autoscaler."""
    present, possible = ray.cluster_resources(), patches.autoscaled_resources()
    return {name: max(present.get(name, 0), possible.get(name, 0)) for name in {*present, *possible}}


def refuse_shortfall(needs: Iterable[Mapping[str, float]], available: Mapping[str, float], hint: str = "") -> None:
    """Tune would wait for ever, and say nothing."""
    for need in needs:
        for name, amount in need.items():
            if amount > available.get(name, 0):
                why = " (one for itself, and one for each runner and learner)" if name == "CPU" else ""
                raise InputError(f"a trial needs {amount:g} {name}s{why}, but Ray has {available.get(name, 0):g}{hint}")


def _own_modules(class_paths: Iterable[str]) -> list[str]:
    """The files and packages behind users' classes. Other nodes need them sent, unless they are installed."""
    files = set()
    for top in {path.partition(":")[0].partition(".")[0] for path in class_paths} - {"uav_marl"}:
        module = sys.modules.get(top)
        if place := next(iter(getattr(module, "__path__", [])), getattr(module, "__file__", None)):
            files.add(Path(place).resolve())
    return sorted(str(file) for file in files if not reads.is_library(file))
