"""The loader's worker processes: starting and ending them, and how their batches come back."""

import multiprocessing
import os
import pickle
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import cv2
import torch
from torch.utils.data import DataLoader, Dataset, get_worker_info

from rrdata.loading.batch import AnchorBatch, Batch
from rrdata.utils import InputError, compile_all

_SHARED_MEMORY = Path("/dev/shm")


class Workers:
    """Processes that make batches. They start on first use, and live on from one pass to the next.

    Args:
        maker: gives the batch for an order.
        count: the number of processes; with 0, this process makes the batches.
        on_start: called in each process before its first batch.
    """

    def __init__(
        self, maker: Callable[[Any], Any], count: int, on_start: Callable[[], object] | None
    ) -> None:
        self._job, self._count, self._orders = _Job(maker, on_start), count, _Orders()
        self._loader: DataLoader[Any] | None = None
        self._batches: Any = None
        self._processes: set[BaseProcess] = set()

    def load(self, orders: Iterable[Any]) -> Iterator[Any]:
        """The batch for each of the `orders`."""
        self._orders.pending = orders
        for batch in self._begin_pass():
            if isinstance(batch, InputError):
                raise batch
            yield batch
            if self._count and self._orders.pending is not orders:
                raise InputError(
                    "the loader was iterated again inside this loop, but its workers serve one pass at a time"
                )

    def close(self) -> None:
        """End the processes, even those that are stuck and deaf to SIGTERM."""
        if self._processes:
            # The public way is to drop the iterator, but a traceback or a half-read pass can keep it alive.
            self._batches._shutdown_workers()
        for process in self._processes:
            process.kill()
            process.join()
        self._loader, self._batches, self._processes = None, None, set()

    def _begin_pass(self) -> Iterator[Any]:
        if self._loader is None:
            if self._count:
                compile_all()
                start_fork_server()
            self._loader = DataLoader(
                self._job,
                batch_size=None,
                sampler=self._orders,
                collate_fn=_for_the_way_back,
                num_workers=self._count,
                persistent_workers=self._count > 0,
                pin_memory=torch.cuda.is_available(),
                worker_init_fn=_start_worker,
                generator=torch.Generator(),  # leaves torch's global stream alone
            )
        earlier = set(multiprocessing.active_children())
        try:
            self._batches = iter(self._loader)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            if "pickle" not in str(error) and "local object" not in str(error):
                raise
            raise InputError(
                f"workers start by {multiprocessing.get_start_method()} here, so the recipe and the data "
                f"must pickle, but: {error}. Replace a lambda or an inner function with one defined at the "
                "top of a module, or use workers=0"
            ) from None
        self._processes |= set(multiprocessing.active_children()) - earlier
        return self._batches


def start_fork_server() -> None:
    """Where workers come from a fork server, start it with torch imported, so that they share that."""
    if multiprocessing.get_start_method() == "forkserver":
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(["__main__", __name__])
        forkserver.ensure_running()


def exit_with_parent() -> None:
    """Have this process, which `multiprocessing` started, end the moment that its parent does."""

    def follow(parent: BaseProcess) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, args=[multiprocessing.parent_process()], daemon=True).start()


class _Job(Dataset[Any]):
    def __init__(self, maker: Callable[[Any], Any], on_start: Callable[[], object] | None) -> None:
        self.maker, self.on_start = maker, on_start

    def __getitem__(self, order: Any) -> Any:
        try:
            return self.maker(order)
        except InputError as error:
            return error  # raised in a worker, torch would bury the message in a traceback


class _Orders:
    """A sampler whose content can change while the workers live on."""

    pending: Iterable[Any] = ()

    def __iter__(self) -> Iterator[Any]:
        # A generator, because torch may ask for an iterator twice and use only the second.
        yield from self.pending


class _ByValue:
    """Arrives as the batch itself, through the worker's pipe and not through shared memory."""

    def __init__(self, batch: Batch | AnchorBatch) -> None:
        self._pickled = pickle.dumps(batch)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._pickled,)


def _for_the_way_back(batch: Any) -> object:
    """In shared memory while there is room, of which Docker gives only 64 MB.

    Left to torch, a batch that does not fit is lost in a background thread, and is waited for without end.
    """
    worker = get_worker_info()
    if worker is None or isinstance(batch, InputError) or not _SHARED_MEMORY.is_dir():
        return batch
    sizes: list[int] = []
    batch.map(lambda tensor: sizes.append(tensor.nbytes))
    # Older torch dies of SIGBUS when the room runs out, so leave enough for all who may be asking now.
    rivals = worker.num_workers * int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if shutil.disk_usage(_SHARED_MEMORY).free > (rivals + 1) * sum(sizes):
        with suppress(RuntimeError):  # another program took the room
            return batch.map(torch.Tensor.share_memory_)
    return _ByValue(batch)


def _start_worker(_: int) -> None:
    cv2.setNumThreads(0)  # the workers already fill the cores; 1 would wait for threads that a fork lost
    exit_with_parent()  # torch's own check does not free a worker that is writing to a full pipe
    worker: Any = get_worker_info()
    if worker.dataset.on_start:
        worker.dataset.on_start()
