"""What every transform shares."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from rrdata.sample import Sample, require_samples
from rrdata.utils import InputError

Step = Callable[[Sample, np.random.Generator], Sample]


class Transform(ABC):
    """A step that checks its sample and takes a seed as well as a generator."""

    def __call__(self, sample: Sample, rng: np.random.Generator | int | None = None) -> Sample:
        """A new sample from `sample`. `rng` is a generator or a seed; left out, each call draws afresh."""
        if not isinstance(sample, Sample):
            raise InputError(
                f"{type(self).__name__} takes an rrdata.Sample, not {type(sample).__name__}; "
                "wrap arrays in rrdata.Sample(image, boxes, labels)"
            )
        return self.apply(sample, np.random.default_rng(rng))

    @abstractmethod
    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        """The transform itself, which takes all its randomness from `rng`."""


class PhotoDrawer(Transform):
    """A transform that brings in other photos. In a `Compose`, they go through the steps before it.

    Args:
        data: the photos to draw from, whatever a loader's are.
    """

    def __init__(self, data: Sequence[Sample] | None) -> None:
        self.data: Sequence[Sample] | None = None
        self._is_fixed = False
        if data is not None:
            self._take(data)
            self._is_fixed = True

    def drawing_from(self, data: Sequence[Sample]) -> Self:
        """A copy that draws from `data`, unless it was built with photos of its own."""
        if self._is_fixed or data is self.data:
            return self
        bound = copy.copy(self)
        bound._take(data)
        return bound

    def _take(self, data: Sequence[Sample]) -> None:
        require_samples(data)
        self.data = data

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        return self.apply_after(lambda other, _: other, sample, sample, rng)

    @abstractmethod
    def apply_after(
        self, earlier: Step, original: Sample, sample: Sample, rng: np.random.Generator
    ) -> Sample:
        """As `apply`, where the `earlier` steps made `sample` of `original`."""


def require_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"{name} must be between 0 and 1, not {value}")
