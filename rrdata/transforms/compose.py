"""Steps in a row."""

from collections.abc import Iterable, Iterator

import numpy as np

from rrdata.sample import Sample
from rrdata.transforms.base import Step, Transform
from rrdata.transforms.normalize import Normalize
from rrdata.utils import InputError


class Compose(Transform):
    """Apply transforms, or any function `(sample, rng) -> Sample`, in order."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self.steps = tuple(steps)
        for step in self.steps:
            if isinstance(step, type) or not callable(step):
                raise InputError(
                    f"{step!r} is not a step; give transforms such as HorizontalFlip(), or functions"
                )
        if any(isinstance(step, Normalize) for step in self.steps):
            raise InputError(
                "Normalize works on batches, not inside Compose: samples stay uint8, which is four times "
                "less to move. Call Normalize()(batch.images.to(device)) instead"
            )

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        for _, result in self.trace(sample, rng):
            sample = result
        return sample

    def trace(self, sample: Sample, rng: np.random.Generator) -> Iterator[tuple[Step, Sample]]:
        """Each step with the sample that it returned."""
        for step in self.steps:
            sample = step(sample, rng)
            if not isinstance(sample, Sample):
                raise InputError(
                    f"the step {step!r} returned {type(sample).__name__}; it should end with "
                    "`return sample.with_pixels(...)`, `with_objects` or `with_geometry`"
                )
            yield step, sample

    def __repr__(self) -> str:
        return f"Compose({list(self.steps)})"
