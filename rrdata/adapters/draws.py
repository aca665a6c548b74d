"""Random generators that differ between workers, ranks and epochs, and still follow the framework's seed."""

import multiprocessing
import sys
import zlib
from typing import Any

import numpy as np

from rrdata.utils import rank_and_world_size


class Draws:
    def __init__(self, rank: int = 0) -> None:
        self._parent_rank = rank

    def __reduce__(self) -> tuple[Any, ...]:
        # A spawned worker is outside the process group, so it is told the rank of whoever pickled it.
        return Draws, (self._rank(),)

    def generator(self, seed: int) -> np.random.Generator:
        """`seed` may come from a generator that was copied into every worker and rank."""
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self._rank(), _worker_key())))

    def from_torch(self) -> np.random.Generator:
        """A generator that `torch.manual_seed` governs."""
        import torch

        return self.generator(int(torch.randint(2**62, (), device="cpu")))

    def _rank(self) -> int:
        return rank_and_world_size(self._parent_rank)[0]


def _worker_key() -> int:
    loading = sys.modules.get("torch.utils.data")
    if loading and (worker := loading.get_worker_info()):
        return worker.seed  # new for each worker, every time that workers start
    return zlib.crc32(multiprocessing.current_process().name.encode())  # children are numbered as they start
