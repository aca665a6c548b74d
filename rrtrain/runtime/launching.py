"""Running a function on every rank: in this process, in processes of our own, or under another launcher."""

import logging
import multiprocessing
import os
import pickle
import platform
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch.multiprocessing.spawn import ProcessExitedException, start_processes

from rrdata.loading import exit_with_parent
from rrdata.utils import InputError, rank_and_world_size, usable_cores
from rrtrain.runtime import hardware, signals
from rrtrain.runtime.cluster import launched_by_another
from rrtrain.runtime.ranks import Ranks, joined


def is_leader() -> bool:
    """Whether this process is the one that writes and prints: rank 0, or the launcher of our own ranks."""
    return not launched_by_another() or rank_and_world_size()[0] == 0


def world_size(devices: int | None, backend: str) -> int:
    """The number of ranks: another launcher's, or `devices`, or one for each visible GPU.

    Args:
        devices: what the user asked for, if anything.
        backend: the `run.backend` setting; only "gloo" lets ranks share a GPU.
    """
    gpus = hardware.usable_gpus(devices)
    if not launched_by_another():
        if 0 < gpus < (devices or 0) and backend != "gloo":
            raise InputError(f"{devices} devices were asked for, but the visible GPUs number {gpus}")
        return devices or max(gpus, 1)
    size = rank_and_world_size()[1]
    if size > 1 and not {"MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
        raise InputError(
            f"WORLD_SIZE is {size} but MASTER_ADDR or MASTER_PORT is not set; launch with torchrun or srun"
        )
    if devices not in (None, size, int(os.environ.get("LOCAL_WORLD_SIZE", size))):
        raise InputError(f"the launcher started {size} ranks, so --devices {devices} cannot apply")
    return size


def launch[T](work: Callable[[Ranks], T], size: int, backend: str) -> T:
    """Return this process's result, or rank 0's if the ranks are our children.

    Args:
        work: what each rank does. It and its result must pickle.
        size: the number of ranks, from `world_size`.
        backend: the `run.backend` setting.
    """
    if size == 1 or launched_by_another():
        with joined(size, backend) as ranks:
            return work(ranks)

    earlier = set(multiprocessing.active_children())

    def signal_ranks(number: int) -> None:
        # On Windows the console tells every process itself, and os.kill would end them unsaved.
        for child in set(multiprocessing.active_children()) - earlier:
            if child.pid and platform.system() != "Windows":
                with suppress(ProcessLookupError):
                    os.kill(child.pid, number)

    logging.getLogger(start_processes.__module__).setLevel(logging.ERROR)  # we report the cause ourselves
    # Not torch's elastic launcher, which kills the ranks 30 seconds after a signal, saved or not.
    with tempfile.TemporaryDirectory() as folder, signals.handled_by(signal_ranks):
        try:
            children = start_processes(_run_rank, (work, size, backend, Path(folder)), size, join=False)
            while not children.join(grace_period=1):
                pass
        except ProcessExitedException as error:
            raise _cause(error, Path(folder)) from None
        finally:
            for child in set(multiprocessing.active_children()) - earlier:
                child.kill()
                child.join()
        return pickle.loads(Path(folder, "0.result").read_bytes())


def _cause(ended: ProcessExitedException, folder: Path) -> Exception:
    """Why the first rank to end did so. The failures after it only echo it."""
    rank, code = ended.error_index, ended.exit_code
    if (failure := folder / f"{rank}.failure").exists():
        return pickle.loads(failure.read_bytes())
    if -code in signals.STOP_SIGNALS:
        return InputError("stopped before training began")
    how = f"was killed by {ended.signal_name}" if code < 0 else f"ended with status {code}"
    return InputError(
        f"rank {rank} {how}; if memory ran out, use fewer devices or workers. Run again to resume"
    )


def _run_rank(rank: int, work: Callable[[Ranks], Any], size: int, backend: str, folder: Path) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(size), LOCAL_WORLD_SIZE=str(size))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Loader workers start in the platform's usual way, not by the slow spawn that started this process.
    multiprocessing.set_start_method(None, force=True)
    torch.set_num_threads(max(min(usable_cores() // size, torch.get_num_threads()), 1))
    exit_with_parent()  # or it would train on, unseen and unlocked, after its launcher is killed
    try:
        with joined(size, backend, folder / "store") as ranks:
            (folder / f"{rank}.result").write_bytes(pickle.dumps(work(ranks)))
    except Exception as error:  # noqa: BLE001  # raised again by the parent
        plain = isinstance(error, InputError | OSError)
        failure = error if plain else RuntimeError(f"rank {rank} failed:\n{traceback.format_exc()}")
        (folder / f"{rank}.failure").write_bytes(pickle.dumps(failure))
        sys.stderr.flush()
        os._exit(1)  # at once, so that this rank ends before those that fail for want of it
