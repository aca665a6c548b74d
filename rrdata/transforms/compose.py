"""Steps in a row."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np

from rrdata.sample import Sample
from rrdata.transforms.base import PhotoDrawer, Step, Transform
from rrdata.transforms.normalize import Normalize
from rrdata.utils import InputError


class Compose(Transform):
    """Apply steps in order.

    Args:
        steps: transforms, or any function `(sample, rng) -> Sample`. Another `Compose` stands for its steps.
    """

    def __init__(self, steps: Iterable[Step]) -> None:
        self.steps: tuple[Step, ...] = tuple(
            inner for step in steps for inner in (step.steps if isinstance(step, Compose) else [step])
        )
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

    def drawing_from(self, data: Sequence[Sample]) -> Self:
        """These steps, with sampling and mosaics taking their photos from `data`. A loader calls it."""
        return type(self)(
            step.drawing_from(data) if isinstance(step, PhotoDrawer) else step for step in self.steps
        )

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        for _, result in self.trace(sample, rng):
            sample = result
        return sample

    def trace(self, sample: Sample, rng: np.random.Generator) -> Iterator[tuple[Step, Sample]]:
        """Each step with what it made of `sample` and `rng`. Before a `Mosaic`, that is its first photo."""
        original = sample
        for done, step in enumerate(self.steps):
            if isinstance(step, PhotoDrawer):
                sample = step.apply_after(Compose(self.steps[:done]), original, sample, rng)
            else:
                sample = step(sample, rng)
            if not isinstance(sample, Sample):
                raise InputError(
                    f"the step {step!r} returned {type(sample).__name__}; it should end with "
                    "`return sample.with_pixels(...)`, `with_objects` or `with_geometry`"
                )
            yield step, sample

    def __repr__(self) -> str:
        return f"Compose({list(self.steps)})"
