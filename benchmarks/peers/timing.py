"""Side-by-side timing on one core."""

import os
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterable

import cv2
import torch

Job = Callable[[], object]


def use_one_core() -> None:
    os.environ["RAYON_NUM_THREADS"] = "1"  # hotcoco's
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def each(function: Callable[..., object], items: Iterable[object]) -> Job:
    return lambda: deque(map(function, items), maxlen=0)


def median_ms(
    jobs: dict[str, Job], rounds: int, per: int = 1, before: Job = lambda: None
) -> dict[str, float]:
    """Run the jobs in turn, so that a noisy moment hits all alike. A first round only warms up.

    `before` is done ahead of each, and not timed.
    """
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            before()
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: 1000 * statistics.median(times[1:]) / per for name, times in seconds.items()}


def report(title: str, ms: dict[str, float], peers: dict[str, list[str]]) -> None:
    """Print each time and, for the rows that have `peers`, how many times as fast they are."""
    print(f"\n{title}")
    for name, taken in ms.items():
        ratios = "; ".join(f"{ms[peer] / taken:.2f}x {peer}" for peer in peers.get(name, ()))
        print(f"  {name:43}{taken:9.2f} ms   {ratios}".rstrip(), flush=True)
