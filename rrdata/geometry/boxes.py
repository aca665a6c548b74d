"""Geometry of (N, 4) xyxy boxes."""

import numpy as np

from rrdata.geometry.arrays import Boxes, Flags, Floats, Ints, Rect, Size

_FEW_REGIONS = 32  # with no more than these, splitting the boxes costs more than it saves


def from_xywh(boxes: Floats) -> Boxes:
    """Corners, from `boxes` whose rows begin with left, top, width and height."""
    return np.concatenate([boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]], axis=1)


def to_xywh(boxes: Boxes) -> Floats:
    """(N, 4) left, top, width and height of the `boxes`."""
    return np.concatenate([boxes[:, :2], sizes(boxes)], axis=1)


def scaled_size(size: Size, factor: float) -> Size:
    """`size` times `factor`, in whole pixels and at least one."""
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def sizes(boxes: Boxes) -> Floats:
    """(N, 2) widths and heights of the `boxes`."""
    return boxes[:, 2:] - boxes[:, :2]


def centres(boxes: Boxes) -> Floats:
    """(N, 2) x and y of the middles of the `boxes`."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def areas(boxes: Boxes) -> Floats:
    """(N,) areas of the `boxes`."""
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def diagonals(boxes: Boxes) -> Floats:
    """(N,) lengths of the diagonals of the `boxes`."""
    return np.hypot(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])


def has_area(boxes: Boxes) -> Flags:
    """(N,) whether each of the `boxes` has a positive width and height."""
    return (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])


def clip(boxes: Boxes, size: Size) -> Boxes:
    """The `boxes`, cut to an image of `size`."""
    return np.minimum(np.maximum(boxes, 0), np.array(size * 2, boxes.dtype))


def inside(boxes: Boxes, rect: Rect) -> Flags:
    """(N,) whether each of the `boxes` lies wholly in `rect`."""
    left, top, right, bottom = rect
    return (boxes[:, 0] >= left) & (boxes[:, 1] >= top) & (boxes[:, 2] <= right) & (boxes[:, 3] <= bottom)


def touches(a: Boxes, b: Boxes) -> Flags:
    """(A, B): whether a box of `a` and one of `b` share any area."""
    left, top, right, bottom = np.ascontiguousarray(b.T)
    return (a[:, 0:1] < right) & (a[:, 2:3] > left) & (a[:, 1:2] < bottom) & (a[:, 3:4] > top)


def intersections(a: Boxes, b: Boxes) -> Floats:
    """(A, B) area that each box of `a` shares with each of `b`."""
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
    """(A, B) intersection over union of the boxes of `a` and `b`, which must have area."""
    shared = intersections(a, b)
    return shared / (areas(a)[:, None] + areas(b) - shared)


def covered_areas(boxes: Boxes, regions: Boxes) -> Floats:
    """(N,) area of each of the `boxes` inside the union of the `regions`, which may overlap each other."""
    covered = np.zeros(len(boxes), np.result_type(boxes, regions))
    groups: list[tuple[Ints, Boxes]] = [(np.arange(len(boxes)), regions)] if len(boxes) else []
    # A group costs the square of its regions, so it is halved for as long as the halves meet far fewer.
    while groups:
        rows, near = groups.pop()
        halves = _halves(boxes, rows, near) if len(near) > _FEW_REGIONS and len(rows) > 1 else []
        if halves and sum(len(some) ** 2 for _, some in halves) < len(near) ** 2:
            groups += halves
        elif len(near):
            covered[rows] = _covered_by_table(boxes[rows].astype(np.float64), near)
    return covered


def _halves(boxes: Boxes, rows: Ints, regions: Boxes) -> list[tuple[Ints, Boxes]]:
    """The `rows` in two groups that lie apart, each with the regions that reach it."""
    middles = centres(boxes[rows])
    order = middles[:, np.ptp(middles, axis=0).argmax()].argsort()
    halves = []
    for half in rows[order[: len(rows) // 2]], rows[order[len(rows) // 2 :]]:
        extent = np.concatenate([boxes[half, :2].min(axis=0), boxes[half, 2:].max(axis=0)])
        halves.append((half, regions[touches(extent[None], regions)[0]]))
    return halves


def _covered_by_table(boxes: Boxes, regions: Boxes) -> Floats:
    """The regions' edges cut the plane into cells, each covered or free, whose summed areas are looked up."""
    xs, ys = (np.sort(regions[:, axis::2], axis=None).astype(np.float64) for axis in (0, 1))
    steps = np.zeros((len(ys), len(xs)), np.int32)
    corners = ys.searchsorted(regions[:, [1, 1, 3, 3]]), xs.searchsorted(regions[:, [0, 2, 0, 2]])
    np.add.at(steps, corners, np.array([1, -1, -1, 1], np.int32) * has_area(regions)[:, None])
    covered = steps.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32) > 0

    # For each cell: the covered length above it, that left of it, and the covered area above and left of it.
    above, before, area = np.zeros((3, len(ys), len(xs)))
    heights, widths = (ys[1:] - ys[:-1])[:, None], xs[1:] - xs[:-1]
    (covered[:-1] * heights).cumsum(axis=0, out=above[1:])
    (covered[:, :-1] * widths).cumsum(axis=1, out=before[:, 1:])
    (above[:, :-1] * widths).cumsum(axis=1, out=area[:, 1:])

    x, y = np.maximum(boxes[:, [0, 2, 0, 2]], xs[0]), np.maximum(boxes[:, [1, 1, 3, 3]], ys[0])
    cell = row, column = ys.searchsorted(y, side="right") - 1, xs.searchsorted(x, side="right") - 1
    across, down = x - xs[column], y - ys[row]
    up_to_corners = area[cell] + above[cell] * across + (before[cell] + covered[cell] * across) * down
    return np.maximum(up_to_corners @ np.array([1.0, -1, -1, 1]), 0) * has_area(boxes)


def enclose(boxes: Boxes, members: Flags) -> Boxes:
    """(G, 4) boxes around the groups of `boxes` that the (G, N) `members` pick; none may be empty."""
    groups, rows = members.nonzero()
    starts = groups.searchsorted(np.arange(len(members)))
    picked = boxes[rows]
    return np.concatenate(
        [np.minimum.reduceat(picked[:, :2], starts), np.maximum.reduceat(picked[:, 2:], starts)], axis=1
    )


def _shared_lengths(start: Floats, end: Floats, other_start: Floats, other_end: Floats) -> Floats:
    return np.maximum(np.minimum(end, other_end) - np.maximum(start, other_start), 0)
