"""VisDrone's rules within one image: which rows count, and which detection takes which object."""

from typing import NamedTuple

import numpy as np

from rrdata import boxes as geometry
from rrdata.arrays import Flags, Floats, Ints, Size
from rrdata.formats.visdrone import CATEGORY, IGNORED_REGION, OTHERS, SCORE

THRESHOLDS = np.arange(50, 100, 5) / 100  # a float arange lands just above some of these
MAX_DETECTIONS = 500


class Matches(NamedTuple):
    """One image's D counted detections, most confident first."""

    confidences: Floats  # (D,)
    categories: Ints  # (D,)
    true: Flags  # (D, thresholds)
    excused: Flags  # (D, thresholds): on a score-0 object, so neither true nor false
    objects: Ints  # how many of each category the image still holds


def match_image(annotations: Floats, results: Floats, size: Size) -> Matches:
    """Match one image's result rows to its annotation rows, both as written in their files."""
    is_region = annotations[:, CATEGORY] == IGNORED_REGION
    objects = annotations[~is_region]
    if is_region.any():
        regions = annotations[is_region]
        objects = objects[~_mostly_ignored(objects, regions, size)]
        results = results[~_mostly_ignored(results, regions, size)]
    results = results[np.argsort(-results[:, SCORE], kind="stable")[:MAX_DETECTIONS]]

    boxes, object_boxes = geometry.from_xywh(results), geometry.from_xywh(objects)
    same_class = results[:, CATEGORY, None] == objects[:, CATEGORY]
    found, taken = (same_class & geometry.touches(boxes, object_boxes)).nonzero()
    shared = geometry.paired_intersections(boxes[found], object_boxes[taken])
    own_area = results[found, 2] * results[found, 3]
    scored = objects[taken, SCORE] != 0
    union = own_area + objects[taken, 2] * objects[taken, 3] - shared

    true = _assign(len(results), found[scored], taken[scored], shared[scored] / union[scored])
    inside_unscored = np.zeros(len(results))
    np.maximum.at(inside_unscored, found[~scored], shared[~scored] / np.maximum(own_area[~scored], 1e-300))
    return Matches(
        results[:, SCORE],
        results[:, CATEGORY].astype(np.int64),
        true,
        excused=~true & (inside_unscored[:, None] >= THRESHOLDS),
        objects=np.bincount(objects[:, CATEGORY].astype(np.int64), minlength=OTHERS + 1),
    )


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
    painted = geometry.clip(geometry.from_xywh(_whole_pixels(regions)) - (1, 1, 0, 0), size)
    boxes = geometry.from_xywh(_whole_pixels(rows))
    return geometry.covered_areas(boxes, painted) >= 0.5 * geometry.areas(boxes)


def _whole_pixels(rows: Floats) -> Floats:
    """Left, top, width and height, with halves rounded up, raised to at least 1."""
    return np.maximum(np.floor(rows[:, :4] + 0.5), 1)
