"""Gaussian soft-NMS."""

import numpy as np

from rrdata import geometry
from rrdata.geometry.arrays import Boxes, Floats, Ints, ragged_ranges

SOFT_NMS_SIGMA = 0.5
_PAIRS_AT_ONCE = 50_000  # so that their arrays stay in the processor's cache


def soft_nms(boxes: Boxes, scores: Floats, groups: Ints, min_score: float) -> Floats:
    """(N,) scores after `score *= exp(-IoU^2 / 0.5)` within each group; 0 where below `min_score`.

    The result is the usual greedy one. A box that outscores all its undecided neighbours would be taken
    before them, so every such box is settled in the same round.

    Args:
        boxes: (N, 4) xyxy.
        scores: (N,) confidences, in any order.
        groups: (N,) integers, such as labels; a box lowers only the scores of its own group.
        min_score: a box that falls below this lowers no others.
    """
    scores = np.where(scores >= min_score, scores, 0).astype(np.float64)
    first, second, ious = _overlapping_pairs(
        boxes, groups, np.flatnonzero(geometry.has_area(boxes) & (scores > 0))
    )
    decay = np.exp(-(ious**2) / SOFT_NMS_SIGMA)
    while len(first):
        winners = np.where(scores.take(first) >= scores.take(second), first, second)
        losers = first + second - winners
        undecided = np.zeros(len(scores), bool)
        undecided[losers] = True
        settled = np.flatnonzero(~undecided.take(winners))
        np.multiply.at(scores, losers[settled], decay[settled])
        scores[scores < min_score] = 0
        undecided &= scores > 0
        live = np.flatnonzero(undecided.take(first) & undecided.take(second))
        first, second, decay = first.take(live), second.take(live), decay.take(live)
    return scores


def _overlapping_pairs(boxes: Boxes, groups: Ints, rows: Ints) -> tuple[Ints, Ints, Floats]:
    """Those `rows` i < j of one group that overlap, and their IoU, found by a sweep from left to right."""
    apart = groups[rows] * (float(boxes.max(initial=0) - boxes.min(initial=0)) + 1)
    order = np.argsort(boxes[rows, 0] + apart)
    rows, apart = rows[order], apart[order]
    left, top, right, bottom = boxes[rows].T.copy()
    counts = np.maximum((left + apart).searchsorted(right + apart) - np.arange(len(rows)) - 1, 0)

    areas, pairs = geometry.areas(boxes[rows]), []
    for part in np.array_split(np.arange(len(rows)), counts.sum() // _PAIRS_AT_ONCE + 1):
        some = counts[part]
        owners, b = ragged_ranges(part + 1, some)
        heights = np.minimum(bottom[part].repeat(some), bottom.take(b))
        heights -= np.maximum(top[part].repeat(some), top.take(b))
        overlap = np.flatnonzero(heights > 0)
        a, b = part.take(owners.take(overlap)), b.take(overlap)
        shared = heights.take(overlap) * (np.minimum(right.take(a), right.take(b)) - left.take(b))
        pairs.append((rows.take(a), rows.take(b), shared / (areas.take(a) + areas.take(b) - shared)))
    one, other, ious = map(np.concatenate, zip(*pairs, strict=True))
    return np.minimum(one, other), np.maximum(one, other), ious.astype(np.float64)
