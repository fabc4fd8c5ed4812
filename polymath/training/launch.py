"""What `accelerate launch` says about this process, read before PyTorch is imported."""

import contextlib
import os
import signal
from collections.abc import Iterator
from datetime import timedelta

# Under these, TRL would wrap the model for DDP and expect every process to be running the trainer.
_LAUNCHER_VARIABLES = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")
_PATIENCE = timedelta(days=7)  # a helper waits through the warm-up and every validation


@contextlib.contextmanager
def joined() -> Iterator[bool]:
    """Join the launcher's other processes, if there are any. Yields whether this one leads.

    Any other has by then helped the leader until it ended.
    """
    if os.environ.get("WORLD_SIZE", "1") == "1" or "MASTER_ADDR" not in os.environ:
        yield True
        return
    leads, local = os.environ["RANK"] == "0", int(os.environ.get("LOCAL_RANK", "0"))
    if not leads:  # a stop is the leader's to handle, and a helper ends when the leader has
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    own = [str(local)] if visible is None else visible.split(",")[local : local + 1]
    os.environ["CUDA_VISIBLE_DEVICES"] = "".join(own)
    from torch import distributed

    # Gloo even with GPUs: an adapter is only megabytes, and it notices a lost peer at once.
    distributed.init_process_group("gloo", timeout=_PATIENCE)
    for name in _LAUNCHER_VARIABLES:
        os.environ.pop(name, None)
    try:
        if not leads:
            from polymath.training.helper import help_the_leader

            help_the_leader()
        yield leads
    finally:
        distributed.destroy_process_group()
