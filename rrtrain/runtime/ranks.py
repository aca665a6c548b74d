"""One process's place among the ranks, and the few things that they do together."""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from rrtrain.runtime.hardware import default_device

T = TypeVar("T")
_HEARTBEAT_SECONDS, _SILENCE_SECONDS = 1, 45


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    size: int = 1
    local_size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def mean(self, values: Tensor) -> Tensor:
        if self.size > 1:
            values = values.clone()
            dist.all_reduce(values)
        return values / self.size

    def any(self, flag: bool) -> bool:
        return flag if self.size == 1 else bool(self.mean(torch.tensor(float(flag), device=self.device)))

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        if self.size > 1:
            for tensor in tensors:
                dist.broadcast(tensor, src=0)


@contextmanager
def joined(size: int, backend: str, rendezvous: str = "env://") -> Iterator[Ranks]:
    """Join the process group of this size, at the place that torchrun's variables give."""
    rank = int(os.environ["RANK"]) if size > 1 else 0
    device = default_device(int(os.environ.get("LOCAL_RANK", 0)))
    ranks = Ranks(device, rank, size, int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if size == 1:
        yield ranks
        return
    use_nccl = device.type == "cuda" and backend == "auto" and dist.is_nccl_available()
    dist.init_process_group("nccl" if use_nccl else "gloo", rendezvous, rank=rank, world_size=size)
    done = threading.Event()
    heartbeat = None
    if size > ranks.local_size:
        group = dist.new_group(backend="gloo", timeout=timedelta(seconds=_SILENCE_SECONDS))
        heartbeat = threading.Thread(target=_beat, args=(group, done), daemon=True)
        heartbeat.start()
    yield ranks
    # Not reached after an error: a rank that fails must leave at once, without waiting for the others.
    done.set()
    if heartbeat:
        heartbeat.join()
    ranks.any(False)
    dist.destroy_process_group()


def _beat(group: Any, done: threading.Event) -> None:
    """End this process if another node goes silent. No launcher here sees that, and NCCL would wait."""
    while True:
        all_done = torch.tensor(int(done.is_set()))
        try:
            dist.all_reduce(all_done, dist.ReduceOp.MIN, group)
        except RuntimeError as error:
            print(
                f"Error: a rank on another node has died; run again to resume ({error})",
                file=sys.stderr,
                flush=True,
            )
            os._exit(1)
        if all_done:
            return
        time.sleep(_HEARTBEAT_SECONDS)
