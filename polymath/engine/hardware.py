"""What this machine offers a model: its device, its fastest kernels, and its memory."""

import contextlib
import logging
import os
import threading
from functools import cache
from typing import Any, Literal

import torch

from polymath.errors import first_line

Kernel = Literal["float32", "bfloat16", "int8"]  # of the products with frozen weights

# What a CPU spends on one backward pass, and on the keys and values of one batch of replies.
ACTIVATION_BYTES = 900_000_000
CACHE_BYTES = 1_200_000_000
_SHARE_OF_FREE_MEMORY = 0.4  # what a GPU spends on either
_METAL = threading.RLock()
_LOG = logging.getLogger(__name__)


def best_device() -> str:
    """CUDA, then MPS, then the CPU, unless `POLYMATH_DEVICE` says which."""
    if chosen := os.environ.get("POLYMATH_DEVICE"):
        return chosen
    if torch.cuda.is_available() and _works("cuda"):
        return "cuda"
    return "mps" if torch.backends.mps.is_available() and _works("mps") else "cpu"


@cache
def _works(device: str) -> bool:
    """PyTorch calls a card available even if its build has no kernels for it."""
    try:
        square = torch.ones(2, 2, device=device)
        (square @ square).sum().item()
    except (AssertionError, RuntimeError) as error:
        _LOG.warning("PyTorch cannot use %s (%s), so the CPU is used.", device, first_line(error))
        return False
    return True


def stock_dtype(device: str) -> torch.dtype:
    half = device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if half else torch.float32


def processor(device: torch.device) -> str:
    """Its name, with the instructions that decide how it rounds."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    has = torch.cpu.get_capabilities()
    sets = ("avx2", "avx512_f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_bf16", "bf16")
    found = [name for name in sets if has.get(name)] if device.type == "cpu" else [device.type]
    return f"{has['cpu_name']} ({', '.join([has['architecture'], *found])})"


def best_kernel(device: str) -> Kernel:
    if device != "cpu":
        return "bfloat16" if stock_dtype(device) == torch.bfloat16 else "float32"
    has = torch.cpu.get_capabilities()
    if has.get("avx2"):
        return "int8"
    return "bfloat16" if has.get("bf16") and torch.backends.mkldnn.is_available() else "float32"


def spendable_bytes(device: torch.device, on_cpu: int) -> int:
    """A CPU gets a fixed sum, so that a run's batches are the same when it resumes."""
    if device.type == "cuda":
        unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + unused
    elif device.type == "mps":
        free = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    else:
        return on_cpu
    return int(_SHARE_OF_FREE_MEMORY * free)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA raises a kind of its own."""
    return isinstance(error, torch.OutOfMemoryError) or "backend out of memory" in str(error)


def alone_on(device: torch.device | str) -> contextlib.AbstractContextManager[Any]:
    """Two threads that use MPS at once can crash the process."""
    return _METAL if torch.device(device).type == "mps" else contextlib.nullcontext()
