"""Batches of augmented samples, from worker processes, for one rank or many."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rrdata.loading.batch import AnchorBatch, Batch, collate
from rrdata.loading.stream import Stream
from rrdata.loading.workers import Workers
from rrdata.sample import Sample
from rrdata.targets import Targets
from rrdata.transforms import Compose, Step
from rrdata.utils import InputError, rank_and_world_size

Places = list[tuple[int, int]]  # the (epoch, position) of each sample in a batch


class Loader:
    """Each iteration is the next epoch, of `Batch` or `AnchorBatch`. Build one with `make_loader`."""

    def __init__(
        self, workers: Workers, images: int, batch_size: int, drop_last: bool, rank: int, world_size: int
    ) -> None:
        self.epoch = 0
        self.batch_size, self.rank, self.world_size = batch_size, rank, world_size
        self._workers, self._images = workers, images
        # Ranks get equal shares, or one would wait for ever; the first few images fill up the last.
        share = -(-self._images // world_size)
        self._share = share - share % batch_size if drop_last else share

    def __len__(self) -> int:
        return -(-self._share // self.batch_size)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch that the next iteration gives, as when resuming."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[Any]:
        places = [(self.epoch, self.rank + turn * self.world_size) for turn in range(self._share)]
        self.epoch += 1
        return self._workers.load(
            [places[at : at + self.batch_size] for at in range(0, len(places), self.batch_size)]
        )

    def steps(self, count: int, seen: int = 0) -> Iterator[Any]:
        """`count` full batches that run on across epochs, after `seen` samples of all ranks together."""
        stride = self.batch_size * self.world_size
        return self._workers.load(
            [divmod(at, self._images) for at in range(start + self.rank, start + stride, self.world_size)]
            for start in range(seen, seen + count * stride, stride)
        )

    def close(self) -> None:
        """End the workers now, and not when the loader is collected. Using it again starts new ones."""
        self._workers.close()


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
    on_worker_start: Callable[[], object] | None = None,
) -> Loader:
    """A loader whose batches depend on the seed and the epoch, and not on the number of workers.

    Args:
        data: the samples, such as `open_dataset` gives.
        recipe: the transforms for each sample.
        batch_size: for one rank.
        workers: the number of worker processes; with 0, this process makes the batches.
        seed: of the order and of the transforms.
        targets: what to encode; by default `HeatmapTargets()`.
        shuffle: whether each epoch has an order of its own.
        drop_last: whether to leave out an epoch's last batch if it is short.
        rank: this process's number; by default the process group's, or torchrun's.
        world_size: the number of ranks, with the same default.
        on_worker_start: called in each worker before its first batch.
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
    processes = Workers(maker, workers, on_worker_start)
    return Loader(processes, len(data), batch_size, drop_last, rank, world_size)


@dataclass(frozen=True)
class _BatchMaker:
    stream: Stream
    recipe: Compose
    targets: Targets | None

    def __call__(self, places: Places) -> Batch | AnchorBatch:
        # All are planned before any is decoded, since decoding flushes the processor's caches.
        return collate([self._planned(*place) for place in places], self.targets)

    def _planned(self, epoch: int, position: int) -> Sample:
        original, rng = self.stream.draw(epoch, position)
        sample = self.recipe(original, rng)
        # If a step needed the pixels, let go of the photo now, or a batch would hold them all.
        return sample.detached() if original.canvas.holds_pixels else sample
