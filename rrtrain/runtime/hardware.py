"""What this machine's devices can do."""

import ctypes
import importlib.util
import os
import platform
import re
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import torch

from rrdata.loading import Batch
from rrdata.utils import InputError

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
_ARCHITECTURE = re.compile(r"(sm|compute)_(\d+)(\d)")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def usable_gpus(wanted: int | None = None) -> int:
    """The number of visible GPUs. It refuses if torch cannot drive them, or the first `wanted` of them."""
    count = torch.cuda.device_count()  # this asks the driver, and succeeds even where CUDA cannot start
    build = f"torch {torch.__version__}"
    otherwise = "(see pytorch.org/get-started). To use the CPU instead, set CUDA_VISIBLE_DEVICES=-1"
    if count and not torch.cuda.is_available():
        raise InputError(
            f"this machine has GPUs ({count}), but {build} cannot start CUDA {torch.version.cuda}; most "
            "often the driver is too old. Update it, or install a torch built for the CUDA version that "
            f"nvidia-smi shows {otherwise}"
        )
    built_for = [match for arch in torch.cuda.get_arch_list() if (match := _ARCHITECTURE.match(arch))]
    for index in range(min(count, wanted or count) if built_for else 0):  # ROCm's names do not match
        card = torch.cuda.get_device_capability(index)
        # Machine code (sm) runs on later cards of its generation, and PTX (compute) on all later cards.
        if not any(
            (int(arch[2]), int(arch[3])) <= card and (arch[1] == "compute" or int(arch[2]) == card[0])
            for arch in built_for
        ):
            raise InputError(
                f"{build} has no code for the {torch.cuda.get_device_name(index)} (sm_{card[0]}{card[1]}), "
                f"only for {', '.join(arch[0] for arch in built_for)}. Install a torch built for a CUDA "
                f"version that supports this card {otherwise}"
            )
    return count


def default_device(local_rank: int = 0) -> torch.device:
    """The GPU for the rank that is number `local_rank` on this machine, or the CPU if there is none."""
    if torch.cuda.is_available():
        return torch.device("cuda", local_rank % torch.cuda.device_count())
    return torch.device("cpu")


def describe(device: torch.device) -> str:
    """The `device`'s name, for the log."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU (threads: {torch.get_num_threads()})"


def choose_precision(setting: str, device: torch.device) -> str:
    """The `setting`; for "auto", bf16 if the `device` has it, fp16 on older tensor cores, or else fp32."""
    if setting != "auto":
        return setting
    if device.type == "cuda":
        generation = torch.cuda.get_device_capability(device)[0]
        return "bf16" if generation >= 8 else "fp16" if generation == 7 else "fp32"
    return "bf16" if device.type == "cpu" and _cpu_has_bf16() else "fp32"  # emulated, it is slower


def _cpu_has_bf16() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.cpu._is_avx512_bf16_supported()  # older torch has no public form


def autocast(device: torch.device, precision: str) -> torch.autocast:
    """A context in which `device` computes in `precision`: "bf16", "fp16" or "fp32"."""
    dtype = None if precision == "fp32" else _DTYPES[precision]
    # Without the cache, weights first used under no_grad cannot lose their gradient later in the step.
    return torch.autocast(device.type, dtype, enabled=dtype is not None, cache_enabled=False)


def is_out_of_memory(error: Exception) -> bool:
    """Whether `error` means that. Only CUDA's has a class of its own; the CPU's is a RuntimeError."""
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)


def can_compile(device: torch.device) -> bool:
    """Whether `device` is a GPU that Triton supports, with Triton, a C compiler and Python's headers."""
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
    """`batches` on `device`. A GPU copies each on a side stream while it still computes the step before."""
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
