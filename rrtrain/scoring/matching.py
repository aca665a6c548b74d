"""VisDrone's rules: which rows count, and which detection takes which object."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from rrdata import geometry
from rrdata.formats import CATEGORY, IGNORED_REGION, OTHERS, SCORE
from rrdata.geometry import Boxes, Flags, Floats, Ints, Size, ragged_ranges

THRESHOLDS = np.arange(50, 100, 5) / 100  # a float arange lands just above some of these
MAX_DETECTIONS = 500
_CATEGORIES = OTHERS + 1
_FAR, _SLACK = 1e6, 0.01  # in pixels: beyond any image, and far above the rounding of a sort key


class ImageRows(NamedTuple):
    """The rows of one image that count, in their first six columns; results most confident first."""

    objects: Floats
    results: Floats

    @classmethod
    def of(cls, annotations: Floats, results: Floats, size: Callable[[], Size]) -> Self:
        """From rows as written in their files. The image's size is asked for only if it can matter."""
        objects = annotations[:, :6]
        is_region = objects[:, CATEGORY] == IGNORED_REGION
        if is_region.any():
            regions, objects = objects[is_region], objects[~is_region]
            kept = ~_mostly_ignored(np.concatenate([objects, results]), regions, size())
            objects, results = objects[kept[: len(objects)]], results[kept[len(objects) :]]
        return cls(objects, results.take((-results[:, SCORE]).argsort(kind="stable")[:MAX_DETECTIONS], 0))


class Matches(NamedTuple):
    """The D counted detections of some images, image by image."""

    confidences: Floats  # (D,)
    categories: Ints  # (D,)
    ranks: Ints  # (D,) within the image
    true: Flags  # (D, thresholds)
    excused: Flags  # (D, thresholds): on a score-0 object, so neither true nor false
    objects: Ints  # (images, categories) counts


def match_images(images: Sequence[ImageRows]) -> Matches:
    """Many at once, since one image has too few rows to outweigh NumPy's cost for each call."""
    objects, object_groups, _ = _joined([image.objects for image in images])
    results, groups, ranks = _joined([image.results for image in images])
    boxes, object_boxes = geometry.from_xywh(results), geometry.from_xywh(objects)
    areas, object_areas = results[:, 2] * results[:, 3], objects[:, 2] * objects[:, 3]
    scored, unscored = objects[:, SCORE].nonzero()[0], (objects[:, SCORE] == 0).nonzero()[0]

    # A box that has half its area in another has its centre there too.
    found, taken = _centres_within(boxes, groups, object_boxes[scored], object_groups[scored])
    taken = scored[taken]
    shared = geometry.paired_intersections(boxes.take(found, 0), object_boxes.take(taken, 0))
    ious = shared / np.maximum(areas[found] + object_areas[taken] - shared, 1e-300)
    true = _assign(len(results), found, taken, ious)

    taken, found = _centres_within(object_boxes[unscored], object_groups[unscored], boxes, groups)
    shared = geometry.paired_intersections(boxes[found], object_boxes[unscored[taken]])
    inside_unscored = np.zeros(len(results))
    np.maximum.at(inside_unscored, found, shared / np.maximum(areas[found], 1e-300))
    return Matches(
        results[:, SCORE].copy(),
        groups % _CATEGORIES,
        ranks,
        true,
        excused=~true & (inside_unscored[:, None] >= THRESHOLDS),
        objects=np.bincount(object_groups, minlength=len(images) * _CATEGORIES).reshape(-1, _CATEGORIES),
    )


def _joined(tables: list[Floats]) -> tuple[Floats, Ints, Ints]:
    """All rows, a number for each one's image and category, and its place in its image."""
    rows, counts = np.concatenate(tables), np.array([len(table) for table in tables])
    images, places = ragged_ranges(np.zeros_like(counts), counts)
    return rows, images * _CATEGORIES + rows[:, CATEGORY].astype(np.int64), places


def _centres_within(outer: Boxes, outer_groups: Ints, inner: Boxes, inner_groups: Ints) -> tuple[Ints, Ints]:
    """The rows of all pairs of one group where the inner box's centre is in, or nearly in, the outer box."""

    def key(groups: Ints, x: Floats) -> Floats:
        return groups * 4 * _FAR + x.clip(-_FAR, _FAR)

    x, y = geometry.centres(inner).T
    keys = key(inner_groups, x)
    order = keys.argsort()
    starts = keys[order].searchsorted(key(outer_groups, outer[:, 0]) - _SLACK)
    ends = keys[order].searchsorted(key(outer_groups, outer[:, 2]) + _SLACK)
    holders, places = ragged_ranges(starts, ends - starts)
    held = order[places]
    level = (y[held] >= outer[holders, 1] - _SLACK) & (y[held] <= outer[holders, 3] + _SLACK)
    return holders[level], held[level]


def _assign(count: int, detections: Ints, objects: Ints, ious: Floats) -> Flags:
    """(count, thresholds): in falling confidence, each detection takes its best free object."""
    order = np.lexsort((-objects, -ious, detections))  # a tie in IoU goes to the later object
    order = order[ious[order] >= THRESHOLDS[0]]
    # Bit t stands for threshold t, so that one pass over the pairs serves all ten.
    reached = (1 << THRESHOLDS.searchsorted(ious[order], side="right")) - 1
    matched, used = [0] * count, [0] * (objects.max(initial=0) + 1)
    for detection, target, bits in zip(
        detections[order].tolist(), objects[order].tolist(), reached.tolist(), strict=True
    ):
        bits &= ~(matched[detection] | used[target])
        matched[detection] |= bits
        used[target] |= bits
    return (np.array(matched, np.int64)[:, None] >> np.arange(len(THRESHOLDS))) & 1 > 0


def _mostly_ignored(rows: Floats, regions: Floats, size: Size) -> Flags:
    # The toolkit paints columns x..x+w, counted from 1, which starts a pixel earlier than the boxes it tests.
    painted = geometry.from_xywh(_whole_pixels(regions)) - (1, 1, 0, 0)
    boxes = geometry.from_xywh(_whole_pixels(rows))
    return geometry.covered_areas(boxes, geometry.clip(painted, size)) >= 0.5 * geometry.areas(boxes)


def _whole_pixels(rows: Floats) -> Floats:
    """Left, top, width and height, with halves rounded up, raised to at least 1."""
    return np.maximum(np.floor(rows[:, :4] + 0.5), 1)
