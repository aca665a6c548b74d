"""Progress bars, and work spread over the machine's cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from tqdm import tqdm

_MAX_THREADS = 16  # each holds a decoded photo


def usable_cores() -> int:
    """The number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def with_bar[T](items: Iterable[T], total: int, title: str) -> Iterable[T]:
    """The `total` `items`, with a bar named `title` that shows only on a terminal and for slow work."""
    return tqdm(items, title, total, leave=False, unit="image", delay=0.5, disable=None)


def in_parallel[T](work: Callable[[int], T], count: int, title: str) -> Iterable[T]:
    """The results of `work(0)` to `work(count - 1)`, in order, with a bar named `title`.

    They are made on threads, which serves since decoders and compiled loops release the interpreter's lock.
    """

    def results() -> Iterator[T]:
        threads = min(usable_cores(), _MAX_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            # Only a few are started ahead, so memory stays flat and Ctrl-C acts at once.
            futures = (pool.submit(work, index) for index in range(count))
            started = list(islice(futures, 2 * threads))
            while started:
                started.extend(islice(futures, 1))
                yield started.pop(0).result()

    return with_bar(results(), count, title)
