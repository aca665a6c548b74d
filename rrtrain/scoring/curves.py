"""Average precision from matches. Images can count more than once, which is all that a bootstrap needs."""

from typing import NamedTuple

import numpy as np

from rrdata.geometry import Flags, Floats, Ints
from rrtrain.scoring.matching import BANDS, THRESHOLDS, Matches, bands_of, in_band, outcomes

_RECALLS = np.linspace(0, 1, 101)  # where COCO samples precision, with its rounding errors
_CELLS_AT_ONCE = 2**19  # weightings times detections; more would leave the processor's cache


class Precisions(NamedTuple):
    """Each class's AP as a fraction, in each band of sizes, under R weightings of the images.

    Attributes:
        values: (R, bands, classes, thresholds); 0 where there is no object.
        shares: (R, bands, classes) how much each class weighs in the mean; 0 where there is no object.
    """

    values: Floats
    shares: Floats

    def mean(self) -> Floats:
        """(R, bands, thresholds) over the classes; NaN where there is no object."""
        total = self.shares.sum(axis=2, keepdims=True)
        return (self.values * self.shares[..., None]).sum(axis=2) / np.where(total, total, np.nan)


def precisions(matches: Matches, weights: Ints | None = None) -> Precisions:
    """The APs of `matches`. `weights` is (R, images): how often each image counts; by default once."""
    truth, found = matches.truth, matches.found
    weights = np.ones((1, len(truth.data)), np.int64) if weights is None else weights
    shares = np.zeros((len(weights), BANDS, len(truth.data.classes)))
    values = np.zeros((*shares.shape, len(THRESHOLDS)))
    sizes = bands_of(truth.objects)
    for label in np.unique(truth.objects.labels):
        objects, rows = truth.objects.labels == label, (found.labels == label).nonzero()[0]
        homes, bands = truth.objects.images[objects], sizes[objects]
        for band in (0, *np.unique(bands)):
            holders, counts = np.unique(homes[bands == band] if band else homes, return_counts=True)
            held = weights[:, holders]
            # The official toolkit counts a class once for each image that holds it.
            shares[:, band, label] = held.sum(axis=1) if truth.protocol == "visdrone" else held.any(axis=1)
            counted = rows[in_band(~matches.excused[rows], band) > 0]
            true, excused = outcomes(matches.true[counted], band), outcomes(matches.excused[counted], band)
            step = max(_CELLS_AT_ONCE // max(len(counted), 1), 1)
            for part in (slice(start, start + step) for start in range(0, len(weights), step)):
                each, total = weights[part].take(found.images[counted], 1), held[part] @ counts
                values[part, band, label] = average_precisions(true, excused, each, total, truth.protocol)
    return Precisions(values, shares)


def average_precisions(true: Flags, excused: Flags, weights: Ints, objects: Ints, protocol: str) -> Floats:
    """(R, T) areas under the envelope of one class's precision.

    Args:
        true: (T, D) flags of its detections in falling confidence, at each of T thresholds.
        excused: likewise, those that are neither true nor false.
        weights: (R, D) how often each detection counts.
        objects: (R,) how many objects there are to find.
        protocol: "visdrone" takes the whole area, and "coco" samples it at 101 recalls.
    """
    areas, objects = np.zeros((len(weights), len(true))), np.maximum(objects, 1)
    seen = weights.cumsum(axis=1)
    needed = np.rint(_RECALLS * objects[:, None]).astype(np.int64)  # true detections, to reach each recall
    needed += needed / objects[:, None] < _RECALLS
    for threshold, (hits, skips) in enumerate(zip(true, excused, strict=True)):
        # Precision peaks only at true detections, so the rest matter only as counts.
        places, skipped = hits.nonzero()[0], skips.nonzero()[0]
        steps, counted = weights.take(places, 1), seen.take(places, 1)
        if len(skipped):
            before = np.zeros((len(weights), len(skipped) + 1), np.int64)
            weights.take(skipped, 1).cumsum(axis=1, out=before[:, 1:])
            counted -= before.take(skipped.searchsorted(places), 1)
        right = steps.cumsum(axis=1)
        precision = right / np.maximum(counted, 1)
        if protocol == "coco":
            areas[:, threshold] = _sampled(precision, right, needed).mean(axis=1)
        else:
            areas[:, threshold] = np.einsum("ij,ij->i", _envelope(precision), steps) / objects
    return areas


def _envelope(precision: Floats) -> Floats:
    """The best of each value and those after it in its row."""
    # Floats that are not negative order as their bits do, and integers are compared twice as quickly.
    return np.maximum.accumulate(precision.view(np.int64)[:, ::-1], axis=1)[:, ::-1].view(np.float64)


def _sampled(precision: Floats, right: Ints, needed: Ints) -> Floats:
    """Each row's envelope where `right` first reaches each of `needed`, or 0 if it never does."""
    apart = np.arange(len(right))[:, None] * (needed.max() + 1)  # so that one search serves all rows
    starts = (right + apart).ravel().searchsorted(needed + apart)
    reached = starts < np.arange(1, len(right) + 1)[:, None] * right.shape[1]
    peaks = np.maximum.reduceat(np.append(precision, 0), starts.ravel()).reshape(starts.shape)
    return _envelope(peaks * reached)
