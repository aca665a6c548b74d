"""Choosing photos and objects so that rare classes are seen more often."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from rrdata.geometry import Floats, Ints
from rrdata.sample import Sample
from rrdata.transforms.base import PhotoDrawer, Step, require_probability
from rrdata.utils import with_bar


class _Census(NamedTuple):
    """A row for each photo and each class in it."""

    photos: Ints
    labels: Ints
    cumulative_chances: Floats

    @classmethod
    def of(cls, labels_by_photo: Sequence[Ints]) -> Self:
        present = [np.unique(labels, return_counts=True) for labels in labels_by_photo]
        photos = np.arange(len(present)).repeat([len(labels) for labels, _ in present])
        labels, counts = map(np.concatenate, zip(*present, strict=True))
        within_class = np.sqrt(counts) / np.bincount(labels, np.sqrt(counts))[labels]
        return cls(photos, labels, (np.sqrt(np.bincount(labels, counts))[labels] * within_class).cumsum())


class BalancedSampling(PhotoDrawer):
    """Choose the object that the crop will hold, favouring rare classes.

    It draws a class by the square root of its count, a photo by the square root of its objects of that class,
    and one of those objects. `RandomCrop` and `Mosaic` then place their window around it.

    Args:
        p: how often it does so. Otherwise it keeps the photo that it is given and picks any point in it, so
            that plain background and photos with no objects are still seen.
        data: the photos to draw from. By default the loader's; outside a loader, only the given one.
    """

    def __init__(self, p: float = 0.9, data: Sequence[Sample] | None = None) -> None:
        require_probability("p", p)
        self.p = p
        super().__init__(data)

    def _take(self, data: Sequence[Sample]) -> None:
        super()._take(data)
        samples = with_bar(map(data.__getitem__, range(len(data))), len(data), "counting classes")
        self._census = _Census.of([sample.labels for sample in samples])

    def apply_after(
        self, earlier: Step, original: Sample, sample: Sample, rng: np.random.Generator
    ) -> Sample:
        photos, labels, chances = _Census.of([sample.labels]) if self.data is None else self._census
        if rng.random() >= self.p or not len(photos):
            corner = np.floor(rng.random(2) * sample.size)
            return sample.edited(focus=np.array([[*corner, *(corner + 1)]], np.float32))
        row = chances.searchsorted(rng.random() * chances[-1])
        if self.data is not None:
            sample = earlier(self.data[int(photos[row])], rng)
        rows = (sample.labels == labels[row]).nonzero()[0]
        # There is none if an earlier step dropped them.
        return (
            sample.edited(focus=sample.boxes[rows[int(rng.random() * len(rows))], None])
            if len(rows)
            else sample
        )

    def __repr__(self) -> str:
        return f"BalancedSampling(p={self.p})"
