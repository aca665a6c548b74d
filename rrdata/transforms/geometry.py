"""Scaling and cropping: pure functions, and the random policies that choose their arguments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Flags, Size, Warp
from rrdata.sample import Sample
from rrdata.transforms.base import Transform, require_probability
from rrdata.utils import InputError

PAPER_SCALES = (1.0, 1.15, 1.25, 1.35, 1.5)


def resize(sample: Sample, size: Size) -> Sample:
    """`sample` stretched to `size`."""
    return sample.warped(Warp.resizing(sample.size, size), size)


def rescale(sample: Sample, factor: float) -> Sample:
    """`sample` resized by `factor`, to whole pixels."""
    return resize(sample, geometry.scaled_size(sample.size, factor))


def fit_within(sample: Sample, size: Size) -> Sample:
    """`sample` shrunk, if need be, to fit in `size` with its aspect ratio."""
    return rescale(sample, min(size[0] / sample.size[0], size[1] / sample.size[1], 1))


def crop(sample: Sample, left: int, top: int, size: Size, largest: Size | None = None) -> Sample:
    """The window of `size` at (`left`, `top`) of `sample`, padded where it leaves the image.

    An object stays, clipped, if more than half of it is inside and it fits in `largest`, which by default is
    the window. What can be seen of the rest joins `others`.
    """
    moved = sample.warped(Warp.from_corner(left, top), size)
    clipped = geometry.clip(moved.boxes, size)
    keep = _survives(sample.boxes, clipped, largest or size)
    truncated = moved.objects.truncated | (clipped != moved.boxes).any(axis=1)
    return moved.edited(
        objects=moved.objects._replace(boxes=clipped, truncated=truncated).select(keep.nonzero()[0]),
        ignored=_visible_parts(moved.ignored, size),
        others=_visible_parts(np.concatenate([moved.others, clipped[~keep]]), size),
        paste_rects=_visible_parts(moved.paste_rects, size),
        focus=_visible_parts(moved.focus, size),
    )


@dataclass(frozen=True)
class MultiScale(Transform):
    """Resize by a factor that is drawn uniformly.

    Args:
        scales: the factors to draw from.
    """

    scales: Sequence[float] = PAPER_SCALES

    def __post_init__(self) -> None:
        if (
            np.ndim(self.scales) != 1
            or not len(self.scales)
            or not all(0 < scale < math.inf for scale in self.scales)
        ):
            raise InputError(f"scales must be a list of positive numbers, not {self.scales}")

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        return rescale(sample, self.scales[int(rng.integers(len(self.scales)))])


@dataclass(frozen=True)
class RandomCrop(Transform):
    """Cut a window: around the object that `BalancedSampling` chose, or else placed uniformly.

    A uniform window that would keep no object moves to a random one. Small images are padded at the right and
    bottom with the mean colour.

    Args:
        size: a side, or (height, width) as in torchvision.
        on_object: how often a uniform window moves to a random object anyway, which favours crowded places.
    """

    size: int | tuple[int, int] = 512
    on_object: float = 0.0

    def __post_init__(self) -> None:
        sides = np.asarray(self.size)
        if sides.shape not in ((), (2,)) or sides.dtype.kind not in "iu" or (sides < 1).any():
            raise InputError(f"size must be a positive whole number or (height, width), not {self.size}")
        require_probability("on_object", self.on_object)

    @property
    def width_and_height(self) -> Size:
        height, width = np.full(2, self.size).tolist()
        return width, height

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        if sample.panes and sample.size == self.width_and_height:
            return sample  # a mosaic's panes are cut already
        return random_window(sample, self.width_and_height, self.on_object, rng)


def random_window(
    sample: Sample, size: Size, on_object: float, rng: np.random.Generator, largest: Size | None = None
) -> Sample:
    """What `RandomCrop` does, for a `size` in width and height. `largest` is as for `crop`."""
    room = max(sample.size[0] - size[0], 0), max(sample.size[1] - size[1], 0)
    left, top = (int(rng.random() * (spare + 1)) for spare in room)
    fitting = sample.focus[_fits(sample.focus, size)]
    if not len(fitting):
        if not (on_object and rng.random() < on_object):
            cropped = crop(sample, left, top, size, largest)
            if len(cropped.boxes):
                return cropped
        fitting = sample.boxes[_fits(sample.boxes, size)]
    if len(fitting):
        x1, y1, x2, y2 = fitting[int(rng.random() * len(fitting))].tolist()
        left, top = _holding(x1, x2, size[0], room[0], rng), _holding(y1, y2, size[1], room[1], rng)
    return crop(sample, left, top, size, largest)


def _holding(start: float, end: float, length: int, room: int, rng: np.random.Generator) -> int:
    """Where, from 0 to `room`, a window of `length` begins if it holds the span from `start` to `end`."""
    last = min(max(math.floor(start), 0), room)
    first = min(max(math.ceil(end) - length, 0), last)
    return first + int(rng.random() * (last + 1 - first))


def _fits(boxes: Boxes, size: Size) -> Flags:
    return (boxes[:, 2] - boxes[:, 0] <= size[0]) & (boxes[:, 3] - boxes[:, 1] <= size[1])


def survives_crop(boxes: Boxes, left: int, top: int, size: Size, largest: Size | None = None) -> Flags:
    """Which `boxes` stay in the window of `size` at (`left`, `top`). `largest` is as for `crop`."""
    inside = geometry.clip(boxes - np.array([left, top, left, top], np.float32), size)
    return _survives(boxes, inside, largest or size)


def _survives(boxes: Boxes, clipped: Boxes, largest: Size) -> Flags:
    width, height = geometry.sizes(boxes).T
    return (2 * geometry.areas(clipped) > width * height) & (width <= largest[0]) & (height <= largest[1])


def _visible_parts(boxes: Boxes, size: Size) -> Boxes:
    if not len(boxes):
        return boxes
    clipped = geometry.clip(boxes, size)
    return clipped[geometry.has_area(clipped)]
