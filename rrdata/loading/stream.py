"""The order and the randomness of training, as a pure function of (seed, epoch, position)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral

import numpy as np

from rrdata.geometry import Ints
from rrdata.sample import Sample, require_samples
from rrdata.utils import InputError


@dataclass(frozen=True)
class Stream:
    """The order of `data`, shuffled by `seed` unless `shuffle` is off. The loader and preview share it."""

    data: Sequence[Sample]
    seed: int = 0
    shuffle: bool = True

    def __post_init__(self) -> None:
        require_samples(self.data)
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"the seed must be a whole number from 0, not {self.seed}")

    def draw(self, epoch: int, position: int) -> tuple[Sample, np.random.Generator]:
        """The sample at a `position` of an `epoch`, and its transforms' generator. Positions wrap."""
        index = position % len(self.data)
        if self.shuffle:
            index = int(_order(len(self.data), self.seed, epoch)[index])
        return self.data[index], np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=(epoch, position))
        )


@lru_cache(maxsize=4)
def _order(length: int, seed: int, epoch: int) -> Ints:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(epoch,))).permutation(length)
