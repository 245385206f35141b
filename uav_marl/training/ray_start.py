"""Starting Ray so that it contacts nothing and, on one machine, listens on loopback alone."""

import contextlib
import logging
import os
import secrets
from collections.abc import Iterator
from typing import Any
from unittest import mock

import ray
from ray._private import ray_constants
from ray._private.node import Node

from uav_marl.errors import InputError


@contextlib.contextmanager
def without_dashboard() -> Iterator[None]:
    """Even when switched off, the dashboard's process runs, to ask cloud metadata addresses where it is."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with mock.patch.object(Node, "start_api_server"):
        yield


def has_token() -> bool:
    return bool(os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH"))


def require_token() -> None:
    os.environ["RAY_AUTH_MODE"] = "token"
    ray._raylet.Config.initialize("")  # Ray read the environment when it was imported
    ray._raylet.AuthenticationTokenLoader.instance().reset_cache()


def stay_on_loopback() -> None:
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"  # for the processes that Ray starts
    ray_constants.ENABLE_RAY_CLUSTER = False


def start_ray(num_cpus: int | None = None, num_gpus: int | None = None, **options: Any) -> None:
    """Starts a private Ray on this machine, unless Ray is running. ``options`` go to ``ray.init``.

    It has a token that only this process and its children know, so other users of the machine cannot run code in it.
    """
    if ray.is_initialized():
        return
    stay_on_loopback()
    if not has_token():
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    require_token()
    with without_dashboard():
        options = {"logging_level": logging.ERROR, **options}
        ray.init("local", num_cpus=num_cpus, num_gpus=num_gpus, include_dashboard=False, **options)


def start_node(arguments: list[str]) -> None:
    """``ray start`` with these arguments, but contacting nothing, and never without a token."""
    from ray.scripts.scripts import start

    if not has_token():
        how = "export RAY_AUTH_TOKEN=$(openssl rand -hex 32)"
        raise InputError(f"whoever reaches a Ray node can run code on it, so it needs a token, the same on all: {how}")
    require_token()
    with without_dashboard():
        start.main([*arguments, "--disable-usage-stats"], "uav-marl node")


def ensure_ray(entrypoint: str = "") -> None:
    """What Ray does when it is needed and not running, but guarded: join ``RAY_ADDRESS``, or start a private one."""
    if os.environ.get("RAY_ADDRESS", "local") == "local":
        start_ray()
    elif not ray.is_initialized():
        ray.init()
