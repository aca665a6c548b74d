"""What this machine's devices can do."""

import ctypes
import importlib.util
import os
import platform
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import torch

from rrdata.loading import Batch

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def default_device(local_rank: int = 0) -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", local_rank % torch.cuda.device_count())
    return torch.device("cpu")


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU (threads: {torch.get_num_threads()})"


def choose_precision(setting: str, device: torch.device) -> str:
    """For "auto": bf16 where the hardware has it, fp16 on older GPUs with tensor cores, or else fp32."""
    if setting != "auto":
        return setting
    if device.type == "cuda":
        generation = torch.cuda.get_device_capability(device)[0]
        return "bf16" if generation >= 8 else "fp16" if generation == 7 else "fp32"
    # Emulated bf16 is slower than fp32, and torch has no public test for the real thing in all our versions.
    return "bf16" if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else "fp32"


def autocast(device: torch.device, precision: str) -> torch.autocast:
    dtype = None if precision == "fp32" else _DTYPES[precision]
    # Without the cache, weights first used under no_grad cannot lose their gradient later in the step.
    return torch.autocast(device.type, dtype, enabled=dtype is not None, cache_enabled=False)


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA's failure has a class of its own; torch gives the CPU's as a RuntimeError."""
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)


def can_compile(device: torch.device) -> bool:
    """On a GPU, torch.compile needs Triton, a card that it supports, a C compiler and Python's headers."""
    return (
        device.type == "cuda"
        and torch.cuda.get_device_capability(device)[0] >= 8
        and importlib.util.find_spec("triton") is not None
        and any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))
        and Path(sysconfig.get_path("include"), "Python.h").is_file()
    )


def keep_freed_memory() -> None:
    """Have glibc reuse a CPU step's tensors, which it would hand back and each step would fault in anew."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**26)
        mallopt(_M_TRIM_THRESHOLD, 2**30)


def prefetched(batches: Iterator[Batch], device: torch.device) -> Iterator[Batch]:
    """Batches on the device. A GPU copies each on a side stream while it still computes the step before."""
    if device.type != "cuda":
        yield from batches
        return
    copying = torch.cuda.Stream(device)
    for batch in batches:
        with torch.cuda.stream(copying):
            moved = batch.to(device, non_blocking=True)
        computing = torch.cuda.current_stream(device)
        computing.wait_stream(copying)
        for tensor in vars(moved).values():
            if isinstance(tensor, torch.Tensor):
                tensor.record_stream(computing)  # or its memory could be reused while the step reads it
        yield moved
