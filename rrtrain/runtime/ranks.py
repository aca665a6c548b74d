"""One process's place among the ranks, and the few things that they do together."""

import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.rendezvous import rendezvous

from rrdata.utils import InputError, rank_and_world_size
from rrtrain.runtime.cluster import heartbeat
from rrtrain.runtime.hardware import default_device

_MEETING_TIMEOUT = timedelta(hours=1)  # a node with cold caches reads the whole dataset before it arrives


@dataclass(frozen=True)
class Ranks:
    """This process among those of a run. Every rank must make the same calls in the same order.

    Args:
        device: where this rank computes.
        rank: its number, from 0.
        size: the number of ranks.
        local_size: how many of them are on this machine.
    """

    device: torch.device
    rank: int = 0
    size: int = 1
    local_size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def mean(self, values: Tensor) -> Tensor:
        """The mean of all ranks' `values`, which are on their devices."""
        if self.size > 1:
            values = values.clone()
            dist.all_reduce(values)
        return values / self.size

    def any(self, flag: bool) -> bool:
        """Whether `flag` is set on any rank."""
        return flag if self.size == 1 else bool(self.mean(torch.tensor(float(flag), device=self.device)))

    def gather[T](self, value: T) -> list[T]:
        """Every rank's `value`, on every rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite `tensors` with rank 0's."""
        if self.size > 1:
            for tensor in tensors:
                dist.broadcast(tensor, src=0)


@contextmanager
def joined(size: int, backend: str, store_file: Path | None = None) -> Iterator[Ranks]:
    """Join the process group of `size` ranks, which meet in `store_file`, or else at MASTER_ADDR."""
    if size == 1:
        yield Ranks(_take_device(0))
        return
    rank = rank_and_world_size()[0]
    # NCCL connects only when it is first used, so the ranks meet in the store, where they can wait long.
    try:
        if store_file:
            store = dist.FileStore(str(store_file), size)  # type: ignore[attr-defined]
        else:
            store = next(rendezvous("env://", rank, size, timeout=_MEETING_TIMEOUT))[0]
        hosts = _exchange(store, "host", rank, size, socket.gethostname())
    except dist.DistError as error:
        raise InputError(
            f"the {size} ranks did not all meet: {str(error).splitlines()[0]}. See whether another has "
            "failed, and that MASTER_ADDR and MASTER_PORT give a free port that every node can reach"
        ) from error
    device = _take_device(hosts[:rank].count(hosts[rank]))
    ranks = Ranks(device, rank, size, hosts.count(hosts[rank]))
    use_nccl = device.type == "cuda" and backend == "auto" and dist.is_nccl_available()
    if use_nccl:
        # By identity, since a rank may see its node's GPUs or, with --gpus-per-task, only its own.
        own = f"{hosts[rank]} {torch.cuda.get_device_properties(device).uuid}"
        if (gpus := len(set(_exchange(store, "gpu", rank, size, own)))) < size:
            raise InputError(f"{size} ranks were started on {gpus} GPUs; start one for each GPU")
    dist.init_process_group("nccl" if use_nccl else "gloo", store=store, rank=rank, world_size=size)
    ranks.any(False)
    # Our own launcher, and torchrun on one node, end all ranks when one dies.
    with heartbeat(rank, size) if size > int(os.environ.get("LOCAL_WORLD_SIZE", 1)) else nullcontext():
        yield ranks
        # Not reached after an error: a rank that fails must leave at once, without waiting for the others.
        ranks.any(False)
    # The store must outlive every heartbeat. Not `any`: older gloo can deadlock if it is destroyed while its
    # thread is still freeing a tensor of ours.
    dist.barrier(device_ids=[device.index] if use_nccl else None)
    dist.destroy_process_group()


def _exchange(store: Any, topic: str, rank: int, size: int, text: str) -> list[str]:
    """Every rank's `text`, once all have given theirs."""
    keys = [f"rrtrain/{topic}/{each}" for each in range(size)]
    store.set(keys[rank], text)
    store.wait(keys, _MEETING_TIMEOUT)
    return [store.get(key).decode() for key in keys]


def _take_device(place_on_host: int) -> torch.device:
    device = default_device(int(os.environ.get("LOCAL_RANK", place_on_host)))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device
