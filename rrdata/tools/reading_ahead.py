"""Overlapping the reading of images with the work that is done on them."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, repeat


def read_ahead[T](items: Iterable[T], count: int) -> Iterator[T]:
    """The `items`, made on another thread that keeps `count` ahead. An error is raised in its item's turn."""
    iterator, thread = iter(items), ThreadPoolExecutor(1)
    requests = (thread.submit(list, islice(iterator, 1)) for _ in repeat(None))
    try:
        pending = deque(islice(requests, count))
        while made := pending.popleft().result():
            pending.append(next(requests))
            yield made.pop()
    finally:
        thread.shutdown(wait=False, cancel_futures=True)
