"""Keeps learners that are all on one machine off the network."""

import os
import socket
import sys
from importlib import import_module
from typing import Any

from torch.distributed import TCPStore


def _store_on_own_address(host_name: str, port: int, is_master: bool, **kwargs: Any) -> TCPStore:
    if is_master:
        kwargs["master_listen_fd"] = socket.create_server((host_name, port)).detach()
    return TCPStore(host_name, port, is_master=is_master, **kwargs)


def meet_on_loopback() -> None:
    """torch's meeting point would listen on every interface, whatever its address, and gloo on the host name's."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    import_module("torch.distributed.rendezvous").TCPStore = _store_on_own_address  # type: ignore[attr-defined]
