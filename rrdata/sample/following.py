"""Recognising a sample's objects in the boxes that a user's step gives back."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from rrdata.geometry import Boxes, Objects

UNKNOWN = -1  # the label of a box that is not recognised, or could be either of two
_ROUNDED = 1.0  # pixels by which rounding, up or down, can move an edge


class Followed(NamedTuple):
    objects: Objects
    left_out: Boxes  # if boxes were only dropped
    in_place: bool  # whether the boxes show that the picture has not moved


def follow(old: Objects, boxes: Boxes, repainted: bool) -> Followed:
    """Carry each object's other fields to `boxes`, which came with a new image if `repainted`.

    Boxes are recognised by their corners, rounded or not; failing that, by their row if none is missing.
    """
    nothing = boxes[:0]
    if np.array_equal(boxes, old.boxes):
        return Followed(old, nothing, in_place=bool(len(boxes)))
    if boxes.shape == old.boxes.shape and (np.abs(boxes - old.boxes) < _ROUNDED).all():
        return Followed(old._replace(boxes=boxes), nothing, in_place=True)
    unused = defaultdict(list)
    for row, box in enumerate(old.boxes):
        unused[box.tobytes()].append(row)
    rows = np.array([(unused[box.tobytes()] or [-1]).pop(0) for box in boxes], np.int64)
    free = ~np.isin(np.arange(len(old.boxes)), rows)
    for at in np.flatnonzero(rows < 0):
        near = np.flatnonzero(free & (np.abs(old.boxes - boxes[at]) < _ROUNDED).all(axis=1))
        if len(near) == 1:
            rows[at], free[near] = near[0], False
    known = rows >= 0
    # Dropping boxes or adding some leaves the picture where it was.
    stayed = bool(known.any() and (known.all() or known.sum() == len(old.boxes)))
    if len(boxes) == len(old.boxes) and (repainted or not stayed):
        # A mirror can put two boxes in each other's places, which looks the same as reordering them.
        labels = np.where(stayed & (old.labels[rows] != old.labels), UNKNOWN, old.labels)
        return Followed(old._replace(boxes=boxes, labels=labels), nothing, in_place=False)
    unknown = Objects.plain(np.zeros((1, 4), np.float32), np.array([UNKNOWN]))
    left_out = np.delete(old.boxes, rows[known], axis=0) if known.all() else nothing
    return Followed(old.extended(unknown).select(rows)._replace(boxes=boxes), left_out, stayed)
