"""Ranks that another launcher started: where torchrun or SLURM placed this one, and watching the others."""

import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch.distributed as dist

_FIRST_PORT, _PORTS = 20_000, 10_000  # below those that Linux hands out to clients
_SILENT_SECONDS = 45


def launched_by_another() -> bool:
    """Whether torchrun, srun or a script started the ranks. srun's variables are copied to torchrun's."""
    env = os.environ
    # An sbatch script has no step until it calls srun, and with --pty the tasks are a user's shell.
    if int(env.get("SLURM_STEP_NUM_TASKS", 1)) > 1 and "SLURM_PTY_PORT" not in env:
        # Job steps that share a node need different ports.
        step = 100 * int(env["SLURM_JOB_ID"]) + int(env["SLURM_STEP_ID"])
        hosts = re.sub(r"\[(\d+)[^]]*]", r"\1", env["SLURM_STEP_NODELIST"])  # gpu[03-05,09] becomes gpu03
        env.setdefault("RANK", env["SLURM_PROCID"])
        env.setdefault("WORLD_SIZE", env["SLURM_STEP_NUM_TASKS"])
        env.setdefault("MASTER_ADDR", hosts.partition(",")[0])
        env.setdefault("MASTER_PORT", str(_FIRST_PORT + step % (_PORTS - 1)))
    return "RANK" in env and "WORLD_SIZE" in env


@contextmanager
def heartbeat(rank: int, size: int) -> Iterator[None]:
    """End this process if any of the `size` ranks goes silent. No launcher sees that, and NCCL would wait.

    It goes through the store at which the ranks met, since gloo finds no interface on many clusters.
    """
    # A connection of its own, as a call that waits on the store holds up the others on that connection.
    address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    store = dist.TCPStore(address, port)  # type: ignore[attr-defined]
    keys = [f"rrtrain/beats/{each}" for each in range(size)]
    done, heard = threading.Event(), threading.Event()

    def beat() -> None:
        before = [b""] * size
        with suppress(RuntimeError):  # a store that has gone is silence too
            while not done.wait(1):
                store.add(keys[rank], 1)
                beats = store.multi_get(keys)
                if all(now != then for now, then in zip(beats, before, strict=True)):
                    before = beats
                    heard.set()

    def listen() -> None:
        silent = 0  # counted, not timed, so that a job which is suspended as a whole survives
        while not done.wait(1):
            silent = 0 if heard.is_set() else silent + 1
            heard.clear()
            if silent > _SILENT_SECONDS:
                message = "Error: a rank has died, perhaps on another node; run again to resume"
                print(message, file=sys.stderr, flush=True)
                os._exit(1)

    threads = [threading.Thread(target=target, daemon=True) for target in (beat, listen)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        threads[0].join(2)
