"""Settings and housekeeping for a process that runs a model."""

import atexit
import contextlib
import ctypes
import gc
import os
from pathlib import Path

_DEFAULTS = {
    # OpenMP's threads spin for milliseconds between operations. When the page and a worker share
    # two cores, each then spends its time waiting for a thread that the other keeps off a core.
    "GOMP_SPINCOUNT": "5000",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TRL_EXPERIMENTAL_SILENCE": "1",
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_KEPT_BY_GLIBC = {-1: 2**30, -3: 2**25}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, in bytes


def prepare() -> None:
    """Call it before PyTorch is imported."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    if cores := allowed_cores():  # or PyTorch starts a thread for each of the host's
        os.environ.setdefault("OMP_NUM_THREADS", str(min(cores, os.cpu_count() or cores)))


def allowed_cores(quota: Path = Path("/sys/fs/cgroup/cpu.max")) -> int | None:
    """What a Space says that it has, or else a container's quota. None where there is no limit."""
    if (said := os.environ.get("CPU_CORES", "")).isdecimal():
        return int(said)
    with contextlib.suppress(OSError, ValueError):
        microseconds, period = map(int, quota.read_text().split())
        return max(1, microseconds // period)
    return None


def collect_less_often() -> None:
    """For a process of our own. It takes about a quarter off the time to start and end.

    PyTorch and Gradio make a million lasting objects as they load, and by default the garbage
    collector walks them over and over, and once more at exit.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def keep_freed_memory() -> None:
    """While learning, glibc would hand each step's buffers back, and fault them in anew."""
    with contextlib.suppress(AttributeError, OSError, TypeError):  # another C library
        for option, size in _KEPT_BY_GLIBC.items():
            ctypes.CDLL(None).mallopt(option, size)


def release_memory() -> None:
    """glibc keeps what a backward pass has freed, and a large cache would come on top of that."""
    with contextlib.suppress(AttributeError, OSError, TypeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)
