"""The boxes of a whole split as one table, and finding those that overlap."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from rrdata import geometry
from rrdata.geometry import Flags, Floats, Ints, ragged_ranges

_FAR, _SLACK = 1e6, 0.01  # in pixels: beyond any image, and far above the rounding of a centre


class BoxTable(NamedTuple):
    """Detections or objects of many images. One image has too few to outweigh NumPy's cost for each call.

    Attributes:
        images: (N,) positions in the split.
        xywh: (N, 4) left, top, width and height, since both protocols take areas from these as written.
        scores: (N,) confidences, which are 1 for objects.
        labels: (N,) positions in the split's classes; negative for anything else.
    """

    images: Ints
    xywh: Floats
    scores: Floats
    labels: Ints

    @classmethod
    def joined(cls, parts: Sequence[Floats]) -> Self:
        """From each image's rows of left, top, width, height, score and label."""
        rows = np.concatenate([np.zeros((0, 6)), *parts])
        images = np.arange(len(parts)).repeat([len(part) for part in parts])
        return cls(images, rows[:, :4].copy(), rows[:, 4].copy(), rows[:, 5].astype(np.int64))

    def select(self, rows: Flags | Ints) -> BoxTable:
        """Those `rows`, given as flags or as positions."""
        positions = rows.nonzero()[0] if rows.dtype == bool else rows
        return BoxTable._make(field.take(positions, 0) for field in self)

    def labels_in_use(self) -> tuple[Ints, Ints]:
        """The distinct labels, none of which may be negative, and each row's position among them."""
        used = np.bincount(self.labels) > 0
        return used.nonzero()[0], used.cumsum()[self.labels] - 1

    def areas(self) -> Floats:
        """(N,) in square pixels."""
        return self.xywh[:, 2] * self.xywh[:, 3]


class Pairs(NamedTuple):
    """Rows of detections, in their order, and of objects, and how much each pair overlaps."""

    detections: Ints
    objects: Ints
    overlaps: Floats


def overlapping(found: BoxTable, objects: BoxTable, classes: int = 0) -> Pairs:
    """Pairs in one image with an IoU of a half or more. Given the number of `classes`, also of one class."""
    groups = [
        table.images * classes + table.labels if classes else table.images for table in (found, objects)
    ]
    detections, targets, shared = _centres_within(found.xywh, groups[0], objects.xywh, groups[1])
    ious = shared / np.maximum(found.areas()[detections] + objects.areas()[targets] - shared, 1e-300)
    return Pairs._make(field[ious >= 0.5] for field in (detections, targets, ious))


def shares_inside(found: BoxTable, regions: BoxTable) -> Floats:
    """Each box's largest share inside one region of its class or of none. Under a half, it may be 0."""
    shares = np.zeros(len(found.images))
    if len(regions.images):
        holders, held, shared = _centres_within(regions.xywh, regions.images, found.xywh, found.images)
        applies = (regions.labels[holders] < 0) | (regions.labels[holders] == found.labels[held])
        np.maximum.at(shares, held, applies * shared / np.maximum(found.areas()[held], 1e-300))
    return shares


def places_in_groups(groups: Ints) -> Ints:
    """How many earlier rows have each row's group."""
    order = groups.astype(np.min_scalar_type(groups.max(initial=0))).argsort(
        kind="stable"
    )  # by radix if small
    ordered, steps = groups[order], np.arange(len(groups))
    places = np.empty_like(order)
    places[order] = steps - np.maximum.accumulate(steps * (ordered != np.roll(ordered, 1)))
    return places


def _centres_within(
    outer: Floats, outer_groups: Ints, inner: Floats, inner_groups: Ints
) -> tuple[Ints, Ints, Floats]:
    """The rows and shared area of each pair of one group where the inner box's centre is in the outer box.

    A box that has half its area in another has its centre there too.
    """

    def key(groups: Ints, x: Floats) -> Floats:
        return groups * 4 * _FAR + x.clip(-_FAR, _FAR)

    left, top, width, height = outer.T
    keys = key(inner_groups, inner[:, 0] + inner[:, 2] / 2)
    order = keys.argsort()
    lefts, rights = key(outer_groups, left - _SLACK), key(outer_groups, left + width + _SLACK)
    asked, (starts, ends) = (
        lefts.argsort(),
        np.empty((2, len(outer)), np.int64),
    )  # sorted searches are quicker
    starts[asked], ends[asked] = (
        keys[order].searchsorted(lefts[asked]),
        keys[order].searchsorted(rights[asked], "right"),
    )
    holders, places = ragged_ranges(starts, ends - starts)
    y = (inner[:, 1] + inner[:, 3] / 2)[order][places]
    level = ((y >= (top - _SLACK)[holders]) & (y <= (top + height + _SLACK)[holders])).nonzero()[0]
    holders, held = holders[level], order[places[level]]
    pair = geometry.from_xywh(outer.take(holders, 0)), geometry.from_xywh(inner.take(held, 0))
    return holders, held, geometry.paired_intersections(*pair)
