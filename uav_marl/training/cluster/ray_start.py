"""Starting Ray so that it contacts nothing and, on one machine, listens on loopback alone."""

import contextlib
import logging
import os
import secrets
import sys
from collections.abc import Iterator
from typing import Any

import ray

from uav_marl.config.errors import InputError
from uav_marl.training import patches

# A socket's path may have 107 bytes, or 103 on macOS, and Ray adds this much to the folder's.
MAX_TEMP_BYTES = (103 if sys.platform == "darwin" else 107) - len(
    "/ray/session_2000-01-01_00-00-00_000000_4194304/sockets/plasma_store.1"
)


@contextlib.contextmanager
def without_dashboard() -> Iterator[None]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with patches.without_api_server():
        yield


def has_token() -> bool:
    return bool(os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH"))


def require_token() -> None:
    os.environ["RAY_AUTH_MODE"] = "token"
    patches.reread_authentication()


def make_room_for_sockets() -> None:
    """Ray keeps its sockets below TMPDIR, and batch systems set one so long that their paths would pass the limit."""
    if sys.platform != "win32" and len(os.fsencode(patches.temp_folder())) > MAX_TEMP_BYTES:
        if "RAY_TMPDIR" in os.environ:
            raise InputError(f"RAY_TMPDIR: Ray's sockets need a path of at most {MAX_TEMP_BYTES} bytes")
        os.environ["RAY_TMPDIR"] = "/tmp"


def start_ray(num_cpus: int | None = None, num_gpus: int | None = None, **options: Any) -> None:
    """Starts a private Ray on this machine, unless Ray is running. ``options`` go to ``ray.init``.

    It has a token that only this process and its children know, so other users of the machine cannot run code in it.
    """
    if ray.is_initialized():
        return
    patches.stay_on_loopback()
    make_room_for_sockets()
    os.environ.setdefault("RAY_worker_niceness", "0")  # at Ray's 15, a run all but stops while other programs are busy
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
    make_room_for_sockets()
    with without_dashboard():
        start.main([*arguments, "--disable-usage-stats"], "uav-marl node")


def ensure_ray(entrypoint: str = "") -> None:
    """What Ray does when it is needed and not running, but guarded: join ``RAY_ADDRESS``, or start a private one."""
    if os.environ.get("RAY_ADDRESS", "local") == "local":
        start_ray()
    elif not ray.is_initialized():
        ray.init()
