"""Which detection takes which object. Both protocols match alike, and all figures come from these matches."""

from typing import NamedTuple

import numpy as np

from rrdata.geometry import Flags, Floats, Ints
from rrtrain.scoring.boxes import BoxTable, overlapping, shares_inside
from rrtrain.scoring.truth import Truth

THRESHOLDS = np.arange(50, 100, 5) / 100  # a float arange lands just above some of these
# By the square root of a box's area. COCO's "small", which is most of what a drone sees, is cut in three.
SIZES = ("0-8", "8-16", "16-32", "32-96", "96+")
_SIZE_LIMITS = np.array([8, 16, 32, 96]) ** 2

# A match is decided at each threshold in each band: band 0 holds all objects, and the rest one size each.
# These 60 outcomes are the bits of one integer, so that one pass over the pairs decides them all.
BANDS = 1 + len(SIZES)
_BAND = (1 << len(THRESHOLDS)) - 1
_EVERY_BAND = sum(1 << band * len(THRESHOLDS) for band in range(BANDS))


class Matches(NamedTuple):
    """One set of results, matched to a split's objects.

    Attributes:
        truth: what they were matched to.
        found: the D detections that count, most confident first.
        ranks: (D,) places among those that share a cap on recall.
        true: (D,) bits, for `outcomes`: it took an object of the band.
        excused: (D,) bits: it is neither true nor false, being in a crowd or of another size.
        taken: (D,) the row of the object that it took at IoU 0.5, or -1.
    """

    truth: Truth
    found: BoxTable
    ranks: Ints
    true: Ints
    excused: Ints
    taken: Ints


def match(found: BoxTable, truth: Truth) -> Matches:
    """Match the detections in `found` to the objects of `truth`.

    In falling confidence, each takes the free object of its class that it overlaps most. Within a band of
    sizes it prefers that band's objects, as in COCO's protocol.
    """
    found, ranks = truth.counted(found)
    pairs = overlapping(found, truth.objects, len(truth.data.classes))
    order = np.arange(len(pairs.objects))  # already by detection; a tie in IoU goes to the later object
    several = (np.bincount(pairs.detections)[pairs.detections] > 1).nonzero()[0]
    order[several] = several[
        np.lexsort((-pairs.objects[several], -pairs.overlaps[several], pairs.detections[several]))
    ]
    order = order[truth.objects.scores[pairs.objects[order]] > 0]
    detections, objects, ious = pairs.detections[order], pairs.objects[order], pairs.overlaps[order]
    in_crowd = shares_inside(found, truth.crowds)

    reached, own = _bits_reached(ious), _bits_of_size(truth.objects)[objects]
    fallback = reached & ~own * (ious > in_crowd[detections])
    offers = np.column_stack([reached & own, fallback])
    won = offers[:, 0] | offers[:, 1]
    # Most pairs are the only one of both their members, and win all that they reach.
    contested = ((np.bincount(detections)[detections] > 1) | (np.bincount(objects)[objects] > 1)).nonzero()[0]
    won[contested] = _greedy(detections[contested], objects[contested], offers[contested])

    true, matched, taken = (np.full(len(ranks), blank) for blank in (0, 0, -1))
    np.add.at(matched, detections, won)  # no bit is won twice, so adding joins them
    np.add.at(true, detections, won & own)
    taken[detections[won & 1 > 0]] = objects[won & 1 > 0]
    excused = ~true & (matched | _bits_reached(in_crowd) | ~_bits_of_size(found))
    return Matches(truth, found, ranks, true, excused, taken)


def bands_of(table: BoxTable) -> Ints:
    """The band of each box's size, from 1."""
    return 1 + _SIZE_LIMITS.searchsorted(table.areas(), side="right")


def in_band(bits: Ints, band: int) -> Ints:
    """One band's part of `bits`, with a bit for each threshold."""
    return bits >> band * len(THRESHOLDS) & _BAND


def outcomes(bits: Ints, band: int = 0) -> Flags:
    """(thresholds, N) flags of one `band` of the `bits`."""
    return (
        in_band(bits, band).astype(np.int16) & (1 << np.arange(len(THRESHOLDS), dtype=np.int16))[:, None] > 0
    )


def _bits_reached(overlaps: Floats) -> Ints:
    return ((1 << THRESHOLDS.searchsorted(overlaps, side="right")) - 1) * _EVERY_BAND


def _bits_of_size(table: BoxTable) -> Ints:
    return _BAND | _BAND << bands_of(table) * len(THRESHOLDS)


def _greedy(detections: Ints, objects: Ints, offers: Ints) -> Ints:
    """The bits that each pair wins. A detection tries all its first `offers`, and then the second."""
    turns = np.tile(detections, 2).argsort(kind="stable")
    pairs, in_turn = turns % max(len(offers), 1), offers.T.ravel()[turns]
    matched, used = [0] * (detections.max(initial=0) + 1), [0] * (objects.max(initial=0) + 1)
    won = []
    for detection, target, bits in zip(
        detections[pairs].tolist(), objects[pairs].tolist(), in_turn.tolist(), strict=True
    ):
        bits &= ~(matched[detection] | used[target])
        matched[detection] |= bits
        used[target] |= bits
        won.append(bits)
    in_turn[turns] = won
    return in_turn[: len(offers)] | in_turn[len(offers) :]
