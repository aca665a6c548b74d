"""Gaussian soft-NMS."""

import numpy as np

from rrdata import boxes as geometry
from rrdata.arrays import Boxes, Floats, Ints

_SIGMA = 0.5
_PAIRS_AT_ONCE = 2_000_000


def soft_nms(boxes: Boxes, scores: Floats, groups: Ints, min_score: float) -> Floats:
    """(N,) scores after `score *= exp(-IoU^2 / 0.5)` within each group; 0 where below `min_score`.

    The result is the usual greedy one. A box that outscores all its undecided neighbours would be taken
    before them, so every such box is settled in the same round.
    """
    scores = np.where(scores >= min_score, scores, 0).astype(np.float64)
    first, second, ious = _overlapping_pairs(boxes, groups)
    decay = np.exp(-(ious**2) / _SIGMA)
    undecided = scores > 0
    while True:
        live = undecided[first] & undecided[second]
        first, second, decay = first[live], second[live], decay[live]
        if not len(first):
            return scores
        first_wins = scores[first] >= scores[second]
        winners, losers = np.where(first_wins, first, second), np.where(first_wins, second, first)
        undecided = np.zeros(len(scores), bool)
        undecided[losers] = True
        settled = ~undecided[winners]
        np.multiply.at(scores, losers[settled], decay[settled])
        scores[scores < min_score] = 0
        undecided &= scores > 0


def _overlapping_pairs(boxes: Boxes, groups: Ints) -> tuple[Ints, Ints, Floats]:
    """Rows i < j of one group that overlap, and their IoU, found by a sweep from left to right."""
    rows = np.flatnonzero(geometry.has_area(boxes))
    apart = groups[rows] * (float(boxes.max(initial=0) - boxes.min(initial=0)) + 1)
    order = np.argsort(boxes[rows, 0] + apart)
    rows, apart = rows[order], apart[order]
    left, top, right, bottom = boxes[rows].T.copy()
    counts = np.maximum((left + apart).searchsorted(right + apart) - np.arange(len(rows)) - 1, 0)

    pairs = []
    for part in np.array_split(np.arange(len(rows)), counts.sum() // _PAIRS_AT_ONCE + 1):
        some = counts[part]
        a = part.repeat(some)
        b = np.arange(len(a)) + (part + 1 - (some.cumsum() - some)).repeat(some)
        overlap = np.flatnonzero((top[part].repeat(some) < bottom[b]) & (top[b] < bottom[part].repeat(some)))
        pairs.append(rows[np.array([a[overlap], b[overlap]])])
    one, other = np.concatenate(pairs, axis=1)
    shared, areas = geometry.paired_intersections(boxes[one], boxes[other]), geometry.areas(boxes)
    ious = shared / (areas[one] + areas[other] - shared)
    return np.minimum(one, other), np.maximum(one, other), ious.astype(np.float64)
