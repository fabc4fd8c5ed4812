"""What `accelerate launch` says about this process, read before PyTorch is imported."""

import contextlib
import os
import signal
import socket
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import psutil

# Under these, TRL would wrap the model for DDP and expect every process to be running the trainer.
_LAUNCHER_VARIABLES = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")
_PATIENCE = timedelta(days=7)  # a helper waits while the leader scores or probes
_LOOPBACK = "127.0.0.1"


@contextlib.contextmanager
def joined() -> Iterator[bool]:
    """Join the launcher's other processes, if there are any. Yields whether this one leads.

    Any other has by then helped the leader until it ended.
    """
    if os.environ.get("WORLD_SIZE", "1") == "1" or "MASTER_ADDR" not in os.environ:
        yield True
        return
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    leads, local = rank == 0, int(os.environ.get("LOCAL_RANK", "0"))
    if not leads:  # a stop is the leader's to handle, and a helper ends when the leader has
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    own = [str(local)] if visible is None else visible.split(",")[local : local + 1]
    os.environ["CUDA_VISIBLE_DEVICES"] = "".join(own)
    from torch import distributed

    store = None
    if _on_one_machine():
        os.environ["GLOO_SOCKET_IFNAME"] = _loopback_interface()  # or it takes the host name's
        store = _local_store(leads, size)
    # Gloo even with GPUs: an adapter is only megabytes, and it notices a lost peer at once.
    distributed.init_process_group(
        "gloo", timeout=_PATIENCE, store=store, rank=rank, world_size=size
    )
    for name in _LAUNCHER_VARIABLES:
        os.environ.pop(name, None)
    try:
        if not leads:
            from polymath.training.helper import help_the_leader

            help_the_leader()
        yield leads
    finally:
        distributed.destroy_process_group()


def _on_one_machine() -> bool:
    if here := os.environ.get("LOCAL_WORLD_SIZE"):
        return here == os.environ["WORLD_SIZE"]
    return os.environ["MASTER_ADDR"] in (_LOOPBACK, "localhost", "::1")


def _loopback_interface() -> str:
    interfaces = psutil.net_if_addrs().items()
    return next(name for name, own in interfaces if any(a.address == _LOOPBACK for a in own))


def _local_store(leads: bool, size: int) -> Any:
    """Where the processes find each other. PyTorch's usual store is open on every interface."""
    from torch.distributed import FileStore, TCPStore  # type: ignore[attr-defined]

    if error_file := os.environ.get("TORCHELASTIC_ERROR_FILE"):
        # The launcher makes a private folder for each attempt, with a subfolder for each rank.
        return FileStore(str(Path(error_file).parents[1] / "rendezvous"), size)
    port = int(os.environ["MASTER_PORT"])
    hosts = leads and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True"
    listener = socket.create_server((_LOOPBACK, port)).detach() if hosts else None
    return TCPStore(_LOOPBACK, port, size, hosts, master_listen_fd=listener)
