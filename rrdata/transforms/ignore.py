"""Hiding the regions whose objects were not labelled."""

from dataclasses import dataclass

import numpy as np

from rrdata import geometry
from rrdata.imaging import Fill
from rrdata.sample import Sample
from rrdata.transforms.base import Transform


def mask_ignored(sample: Sample) -> Sample:
    if not len(sample.ignored):
        return sample
    masked = sample.edited(
        canvas=sample.canvas.with_layer(Fill(sample.ignored)), roadmap=sample.roadmap.without(sample.ignored)
    )
    # The slack keeps "exactly half" on one side whatever rounding an earlier scaling left.
    halves = 0.4999 * geometry.areas(sample.boxes)
    hidden = np.zeros(len(halves), bool)
    # The sum counts overlapping regions twice, so it is only a quick bound.
    suspects = geometry.intersections(sample.boxes, sample.ignored).sum(axis=1) >= halves
    if suspects.any():
        hidden[suspects] = geometry.covered_areas(sample.boxes[suspects], sample.ignored) >= halves[suspects]
    return masked.select(~hidden) if hidden.any() else masked


@dataclass(frozen=True)
class MaskIgnore(Transform):
    """Paint ignored regions with the mean colour, take them off the road, and drop objects half inside."""

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        return mask_ignored(sample)
