"""Running a function on every rank: in this process, in processes of our own, or under torchrun."""

import multiprocessing
import os
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, TypeVar

import torch

from rrdata.utils import InputError, usable_cores
from rrtrain.runtime import signals
from rrtrain.runtime.ranks import Ranks, joined

T = TypeVar("T")


def under_torchrun() -> bool:
    """Or under any launcher that sets the same variables, as SLURM scripts do."""
    return "RANK" in os.environ and "WORLD_SIZE" in os.environ


def is_leader() -> bool:
    return not under_torchrun() or os.environ["RANK"] == "0"


def world_size(devices: int | None, backend: str) -> int:
    """The number of ranks: torchrun's, or `devices`, or one for each visible GPU."""
    gpus = torch.cuda.device_count()
    total = local = devices or max(gpus, 1)
    if under_torchrun():
        total, local = int(os.environ["WORLD_SIZE"]), int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        if total > 1 and not {"MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
            raise InputError(
                f"WORLD_SIZE is {total} but MASTER_ADDR or MASTER_PORT is not set; launch with torchrun"
            )
        if devices not in (None, local, total):
            raise InputError(f"torchrun started {local} processes here, so --devices {devices} cannot apply")
    if 0 < gpus < local and backend != "gloo":
        raise InputError(f"{local} devices were asked for, but the visible GPUs number {gpus}")
    return total


def launch(work: Callable[[Ranks], T], size: int, backend: str) -> T:
    """Return this process's result, or rank 0's if the ranks are our children. `work` must pickle."""
    if size == 1 or under_torchrun():
        with joined(size, backend) as ranks:
            return work(ranks)

    context = multiprocessing.get_context("spawn")
    children: list[Any] = []

    def forward(number: int) -> None:
        for child in children:
            if child.pid and child.is_alive():
                os.kill(child.pid, number)

    with tempfile.TemporaryDirectory() as folder, signals.handled_by(forward):
        pipes = {}
        try:
            for rank in range(size):
                ours, theirs = context.Pipe(duplex=False)
                rendezvous = Path(folder, "rendezvous").as_uri()
                children.append(
                    context.Process(target=_run_rank, args=(work, rank, size, backend, rendezvous, theirs))
                )
                children[-1].start()
                theirs.close()
                pipes[rank] = ours
            results = _collect(children, pipes)
            for child in children:
                child.join(30)
            return results[0]
        finally:
            for child in children:
                if child.is_alive():
                    child.kill()
                    child.join()


def _collect(children: list[Any], pipes: dict[int, Any]) -> dict[int, Any]:
    """Each rank's result. The first failure is raised; those after it only echo it."""
    results: dict[int, Any] = {}
    while pipes:
        # A dead rank's loader workers keep its pipe open for a while, so look at the process too.
        wait(list(pipes.values()), timeout=1)
        for rank in sorted(pipes, key=lambda rank: children[rank].is_alive()):
            alive = children[rank].is_alive()
            try:
                if pipes[rank].poll():
                    results[rank] = pipes.pop(rank).recv()
                elif not alive:
                    raise EOFError
            except EOFError:
                raise _death(rank, children[rank]) from None
        failures = [result for result in results.values() if isinstance(result, Exception)]
        if failures:
            for rank in pipes:
                children[rank].join(0.5 / len(pipes))
                if (children[rank].exitcode or 0) < 0:
                    raise _death(rank, children[rank])
            raise min(failures, key=lambda failure: isinstance(failure, RuntimeError))
    return results


def _death(rank: int, child: Any) -> Exception:
    child.join(5)
    code = child.exitcode or 0
    if -code in signals.STOP_SIGNALS:
        return InputError("stopped before training began")
    how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with status {code}"
    return InputError(
        f"rank {rank} {how}; if memory ran out, use fewer devices or workers. Run again to resume"
    )


def _run_rank(
    work: Callable[[Ranks], Any], rank: int, size: int, backend: str, rendezvous: str, pipe: Connection
) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(size), LOCAL_WORLD_SIZE=str(size))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Loader workers start in the platform's usual way, not by the slow spawn that started this process.
    multiprocessing.set_start_method(None, force=True)
    torch.set_num_threads(max(min(usable_cores() // size, torch.get_num_threads()), 1))
    threading.Thread(target=_follow_parent, daemon=True).start()
    try:
        with joined(size, backend, rendezvous) as ranks:
            result = work(ranks)
    except (InputError, OSError) as error:
        result = error
    except Exception:  # noqa: BLE001  # raised again by the parent
        result = RuntimeError(f"rank {rank} failed:\n{traceback.format_exc()}")
    pipe.send(result)


def _follow_parent() -> None:
    """A rank must not train on, unseen and unlocked, after its launcher is killed."""
    parent = multiprocessing.parent_process()
    if parent:
        parent.join()
        os._exit(1)
