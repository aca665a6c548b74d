"""What every transform shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from rrdata.sample import Sample
from rrdata.utils import InputError

Step = Callable[[Sample, np.random.Generator], Sample]


class Transform(ABC):
    def __call__(self, sample: Sample, rng: np.random.Generator | int | None = None) -> Sample:
        """Return a new sample. `rng` is a generator or a seed; left out, each call draws afresh."""
        if not isinstance(sample, Sample):
            raise InputError(
                f"{type(self).__name__} takes an rrdata.Sample, not {type(sample).__name__}; "
                "wrap arrays in rrdata.Sample(image, boxes, labels)"
            )
        return self.apply(sample, np.random.default_rng(rng))

    @abstractmethod
    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample: ...
