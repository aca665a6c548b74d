"""Mirroring and turning."""

from dataclasses import dataclass

import numpy as np

from rrdata import geometry
from rrdata.geometry import Warp, fit_perspective
from rrdata.sample import Sample, with_role
from rrdata.transforms.base import Transform, require_probability

_QUARTER_TURNS = Warp(1, -1, transposed=True), Warp(-1, -1), Warp(-1, 1, transposed=True)  # anticlockwise
# On HIT-UAV, whose file names give the camera's pitch, people are about 1.1 times as tall as wide at 90
# degrees, 1.5 at 70 and 2.2 at 30.
_SQUAT = 1.3
_FEWEST_PEOPLE = 2
_FLAT_TILT = 0.15


def oriented(sample: Sample, orientation: Warp) -> Sample:
    """`sample` after one of the eight flips and turns."""
    return sample.warped(*orientation.in_place(sample.size))


def flip(sample: Sample) -> Sample:
    """`sample` mirrored left and right."""
    return oriented(sample, Warp(scale_x=-1.0))


def is_seen_from_above(sample: Sample) -> bool:
    """Whether `sample` has no up: its standing people are squat or, with too few, its sizes do not grow.

    Without evidence the answer is no.
    """
    to_upright, size = sample.view.warp.orientation().inverse().in_place(sample.size)
    objects = sample.objects.select(~sample.pasted & ~sample.objects.truncated)
    objects = objects._replace(boxes=to_upright.boxes(objects.boxes))
    if sample.classes:
        widths, heights = geometry.sizes(
            objects.boxes[with_role(sample.classes, "standing")[objects.labels]]
        ).T
        if len(widths) >= _FEWEST_PEOPLE:
            return bool(np.median(heights / widths) < _SQUAT)
    return not sample.panes and abs(fit_perspective(objects, size).tilt) < _FLAT_TILT


@dataclass(frozen=True)
class HorizontalFlip(Transform):
    """Mirror left and right.

    Args:
        p: how often.
    """

    p: float = 0.5

    def __post_init__(self) -> None:
        require_probability("p", self.p)

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        return flip(sample) if rng.random() < self.p else sample


@dataclass(frozen=True)
class _Upending(Transform):
    p: float
    only_from_above: bool = False

    def __post_init__(self) -> None:
        require_probability("p", self.p)

    def _applies(self, sample: Sample, rng: np.random.Generator) -> bool:
        return rng.random() < self.p and (not self.only_from_above or is_seen_from_above(sample))


@dataclass(frozen=True)
class VerticalFlip(_Upending):
    """Mirror top and bottom.

    Args:
        p: how often.
        only_from_above: leave oblique views alone, in which people would stand on their heads.
    """

    p: float = 0.5

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        return oriented(sample, Warp(scale_y=-1.0)) if self._applies(sample, rng) else sample


@dataclass(frozen=True)
class RandomRotate90(_Upending):
    """Turn by one, two or three quarters.

    Args:
        p: how often. The default makes all four headings equally likely.
        only_from_above: leave oblique views alone, in which people would lie on their sides.
    """

    p: float = 0.75

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        return oriented(sample, _QUARTER_TURNS[rng.integers(3)]) if self._applies(sample, rng) else sample
