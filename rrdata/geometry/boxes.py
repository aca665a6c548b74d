"""Geometry of (N, 4) xyxy boxes."""

import numpy as np

from rrdata.geometry.arrays import Boxes, Flags, Floats, Rect, Size


def from_xywh(boxes: Floats) -> Boxes:
    return np.concatenate([boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]], axis=1)


def to_xywh(boxes: Boxes) -> Floats:
    return np.concatenate([boxes[:, :2], sizes(boxes)], axis=1)


def scaled_size(size: Size, factor: float) -> Size:
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def sizes(boxes: Boxes) -> Floats:
    """(N, 2) widths and heights."""
    return boxes[:, 2:] - boxes[:, :2]


def centres(boxes: Boxes) -> Floats:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def areas(boxes: Boxes) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def diagonals(boxes: Boxes) -> Floats:
    return np.hypot(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])


def has_area(boxes: Boxes) -> Flags:
    return (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])


def clip(boxes: Boxes, size: Size) -> Boxes:
    return np.minimum(np.maximum(boxes, 0), np.array(size * 2, boxes.dtype))


def inside(boxes: Boxes, rect: Rect) -> Flags:
    left, top, right, bottom = rect
    return (boxes[:, 0] >= left) & (boxes[:, 1] >= top) & (boxes[:, 2] <= right) & (boxes[:, 3] <= bottom)


def touches(a: Boxes, b: Boxes) -> Flags:
    """(A, B): whether the two boxes share any area."""
    left, top, right, bottom = np.ascontiguousarray(b.T)
    return (a[:, 0:1] < right) & (a[:, 2:3] > left) & (a[:, 1:2] < bottom) & (a[:, 3:4] > top)


def intersections(a: Boxes, b: Boxes) -> Floats:
    """(A, B) shared areas."""
    left, top, right, bottom = np.ascontiguousarray(b.T)
    return _shared_lengths(a[:, 0:1], a[:, 2:3], left, right) * _shared_lengths(
        a[:, 1:2], a[:, 3:4], top, bottom
    )


def paired_intersections(a: Boxes, b: Boxes) -> Floats:
    """(N,) area that each box of `a` shares with the same row of `b`."""
    return _shared_lengths(a[:, 0], a[:, 2], b[:, 0], b[:, 2]) * _shared_lengths(
        a[:, 1], a[:, 3], b[:, 1], b[:, 3]
    )


def ious(a: Boxes, b: Boxes) -> Floats:
    """(A, B) intersection over union, for boxes that have area."""
    shared = intersections(a, b)
    return shared / (areas(a)[:, None] + areas(b) - shared)


def covered_areas(boxes: Boxes, regions: Boxes) -> Floats:
    """(N,) area of each box inside the union of the regions, which may overlap each other."""
    # The regions' edges cut the plane into cells that are wholly covered or wholly free.
    xs, ys = np.sort(regions[:, 0::2], axis=None), np.sort(regions[:, 1::2], axis=None)
    in_columns = (regions[:, 0:1] <= xs[:-1]) & (regions[:, 2:3] >= xs[1:])
    in_rows = (regions[:, 1:2] <= ys[:-1]) & (regions[:, 3:4] >= ys[1:])
    covered = in_rows.T @ in_columns
    widths = _shared_lengths(boxes[:, 0:1], boxes[:, 2:3], xs[:-1], xs[1:])
    heights = _shared_lengths(boxes[:, 1:2], boxes[:, 3:4], ys[:-1], ys[1:])
    return (heights @ covered * widths).sum(axis=1)


def enclose(boxes: Boxes, members: Flags) -> Boxes:
    """(G, 4) bounding rectangles of the groups that the (G, N) flags pick; no group may be empty."""
    groups, rows = members.nonzero()
    starts = groups.searchsorted(np.arange(len(members)))
    picked = boxes[rows]
    return np.concatenate(
        [np.minimum.reduceat(picked[:, :2], starts), np.maximum.reduceat(picked[:, 2:], starts)], axis=1
    )


def _shared_lengths(start: Floats, end: Floats, other_start: Floats, other_end: Floats) -> Floats:
    return np.maximum(np.minimum(end, other_end) - np.maximum(start, other_start), 0)
