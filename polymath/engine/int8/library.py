"""Compile the kernels for this processor, once, and load them.

The compiler is Zig's clang, which installs as a wheel. Compiling takes a few seconds, and the
result is kept in the user's cache.
"""

import contextlib
import ctypes
import hashlib
import os
import subprocess
import sys
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cffi
import platformdirs
import torch
from torch import Tensor

_SOURCES = Path(__file__).with_name("kernels")
_FLAGS = ("-O3", "-g0", "-shared", "-nostdlib", "-ffreestanding", "-fno-strict-aliasing")
# Zig's name for each target, fastest first, and what it needs of the processor.
TARGETS = {
    "x86_64_v4+avx512vnni-prefer_256_bit": ("avx512_bw", "avx512_vnni"),
    "x86_64_v4-prefer_256_bit": ("avx512_bw",),
    "x86_64_v3+avxvnni": ("avx2", "avx_vnni"),
    "x86_64_v3": ("avx2",),
}

ffi: Any = cffi.FFI()
ffi.cdef((_SOURCES / "kernels.h").read_text("utf-8"))


class Int8Error(Exception):
    """Why a model cannot run in int8."""


def targets() -> list[str]:
    """Those that this processor runs."""
    has = torch.cpu.get_capabilities()
    return [name for name, needs in TARGETS.items() if all(map(has.get, needs))]


def load() -> Any:
    torch.get_num_threads()  # tells OpenMP the count, if this thread is new
    return _load(targets()[0])


def address(tensor: Tensor | None, kind: str = "float *") -> Any:
    """The caller keeps the tensor alive."""
    assert tensor is None or tensor.is_contiguous()
    return ffi.cast(kind, 0 if tensor is None else tensor.data_ptr())


@cache
def _load(target: str) -> Any:
    made_of = [repr((target, _FLAGS, sys.platform, version("ziglang"))).encode()]
    made_of += [file.read_bytes() for file in sorted(_SOURCES.glob("*.[ch]"))]
    name = f"kernels-{hashlib.sha256(b''.join(made_of)).hexdigest()[:16]}.so"
    kept = platformdirs.user_cache_path("polymath") / name
    try:
        pytorch = ctypes.CDLL(torch._C.__file__)  # its OpenMP library is searched too
        openmp = pytorch.GOMP_parallel, pytorch.omp_get_max_threads
        library = _open(kept, target)
    except (AttributeError, OSError, subprocess.CalledProcessError) as error:
        cause = (getattr(error, "stderr", None) or str(error)).partition("\n")[0]
        raise Int8Error(f"This model's int8 kernels could not be built ({cause})") from error
    library.use_openmp(*(ffi.cast("void *", ctypes.cast(f, ctypes.c_void_p).value) for f in openmp))
    return library


def _open(kept: Path, target: str) -> Any:
    with contextlib.suppress(OSError):
        return ffi.dlopen(str(kept))
    with contextlib.suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            return ffi.dlopen(str(_compile(target, folder).replace(kept)))
    with tempfile.TemporaryDirectory() as folder:  # with no cache to write to, for this process
        return ffi.dlopen(str(_compile(target, folder)))


def _compile(target: str, folder: str) -> Path:
    made = Path(folder) / "kernels.so"
    command = [sys.executable, "-m", "ziglang", "cc", *_FLAGS, f"-mcpu={target}"]
    subprocess.run(
        [*command, _SOURCES / "kernels.c", "-o", made],
        env={**os.environ, "ZIG_GLOBAL_CACHE_DIR": folder, "ZIG_LOCAL_CACHE_DIR": folder},
        capture_output=True,
        text=True,
        check=True,
    )
    return made
