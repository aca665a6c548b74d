"""Batches of augmented samples, from worker processes, for one rank or many."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import torch
from torch.utils.data import DataLoader, Dataset

from rrdata.loading.batch import AnchorBatch, Batch, collate
from rrdata.loading.stream import Stream
from rrdata.sample import Sample
from rrdata.targets import Targets
from rrdata.transforms import Compose, Step
from rrdata.utils import InputError, rank_and_world_size

Places = list[tuple[int, int]]  # the (epoch, position) of each sample in a batch


class Loader:
    """Each iteration is the next epoch, of `Batch` or `AnchorBatch`. Build one with `make_loader`."""

    def __init__(
        self, maker: "_BatchMaker", batch_size: int, workers: int, drop_last: bool, rank: int, world_size: int
    ) -> None:
        self.epoch = 0
        self.batch_size, self.rank, self.world_size = batch_size, rank, world_size
        self._images = len(maker.stream.data)
        # Ranks get equal shares, or one would wait for ever; the first few images fill up the last.
        share = -(-self._images // world_size)
        self._share = share - share % batch_size if drop_last else share
        self._orders = _Orders()
        self._loader = DataLoader(
            maker,
            batch_size=None,
            sampler=self._orders,
            collate_fn=_as_it_is,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=torch.cuda.is_available(),
            worker_init_fn=_start_worker,
            generator=torch.Generator(),  # leaves torch's global stream alone
        )

    def __len__(self) -> int:
        return -(-self._share // self.batch_size)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch that the next iteration gives, as when resuming."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[Any]:
        places = [(self.epoch, self.rank + turn * self.world_size) for turn in range(self._share)]
        self.epoch += 1
        return self._load(
            [places[at : at + self.batch_size] for at in range(0, len(places), self.batch_size)]
        )

    def steps(self, count: int, seen: int = 0) -> Iterator[Any]:
        """`count` full batches that run on across epochs, after `seen` samples of all ranks together."""
        stride = self.batch_size * self.world_size
        return self._load(
            [divmod(at, self._images) for at in range(start + self.rank, start + stride, self.world_size)]
            for start in range(seen, seen + count * stride, stride)
        )

    def close(self) -> None:
        """End the workers now, and not when the loader is collected. Using it again starts new ones."""
        # torch has no public call for this.
        workers: Any = self._loader._iterator
        self._loader._iterator = None
        if workers is not None:
            workers._shutdown_workers()

    def _load(self, orders: Iterable[Places]) -> Iterator[Any]:
        self._orders.pending = orders
        for batch in self._loader:
            if isinstance(batch, InputError):
                raise batch
            yield batch
            if self._loader.num_workers and self._orders.pending is not orders:
                raise InputError(
                    "the loader was iterated again inside this loop, but its workers serve one pass at a time"
                )


def make_loader(
    data: Sequence[Sample],
    recipe: Step | None = None,
    batch_size: int = 4,
    workers: int = 0,
    seed: int = 0,
    *,
    targets: Targets | None = None,
    shuffle: bool = True,
    drop_last: bool = False,
    rank: int | None = None,
    world_size: int | None = None,
) -> Loader:
    """A loader whose batches depend on the seed and the epoch, and not on the number of workers.

    `batch_size` is for one rank. `rank` and `world_size` default to the process group's, or torchrun's.
    """
    own_rank, own_world_size = rank_and_world_size()
    rank = own_rank if rank is None else rank
    world_size = own_world_size if world_size is None else world_size
    if batch_size < 1 or workers < 0:
        raise InputError(
            f"batch_size must be at least 1 and workers at least 0, not {batch_size} and {workers}"
        )
    if not 0 <= rank < world_size:
        raise InputError(f"rank {rank} is not in a world of size {world_size}")
    stream = Stream(data, seed, shuffle)
    maker = _BatchMaker(stream, Compose([] if recipe is None else [recipe]).drawing_from(data), targets)
    return Loader(maker, batch_size, workers, drop_last, rank, world_size)


@dataclass(frozen=True)
class _BatchMaker(Dataset[Batch | AnchorBatch | InputError]):
    stream: Stream
    recipe: Compose
    targets: Targets | None

    def __getitem__(self, places: Places) -> Batch | AnchorBatch | InputError:
        try:
            # All are planned before any is decoded, since decoding flushes the processor's caches.
            return collate([self._planned(*place) for place in places], self.targets)
        except InputError as error:
            return error  # raised in a worker, torch would bury the message in a traceback

    def _planned(self, epoch: int, position: int) -> Sample:
        original, rng = self.stream.draw(epoch, position)
        sample = self.recipe(original, rng)
        # If a step needed the pixels, let go of the photo now, or a batch would hold them all.
        return sample.detached() if original.canvas.holds_pixels else sample


class _Orders:
    """A sampler whose content can change while the workers live on."""

    pending: Iterable[Places] = ()

    def __iter__(self) -> Iterator[Places]:
        # A generator, because torch may ask for an iterator twice and use only the second.
        yield from self.pending


def _as_it_is(batch: Any) -> Any:
    return batch


def _start_worker(_: int) -> None:
    cv2.setNumThreads(0)  # the workers already fill the cores; 1 would wait for threads that a fork lost
