"""Settings and housekeeping for a process that runs a model."""

import contextlib
import ctypes
import os

_DEFAULTS = {
    # OpenMP's threads spin for milliseconds between operations. When the page and a worker share
    # two cores, each then spends its time waiting for a thread that the other keeps off a core.
    "GOMP_SPINCOUNT": "5000",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TRL_EXPERIMENTAL_SILENCE": "1",
}


def prepare() -> None:
    """Call it before PyTorch is imported."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


def release_memory() -> None:
    """glibc keeps what a backward pass has freed, and a large cache would come on top of that."""
    with contextlib.suppress(AttributeError, OSError, TypeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)
