"""Telling polygons from the other long rows in YOLO files: tracked boxes, and boxes with keypoints."""

import numpy as np

from rrdata.formats.table import Table
from rrdata.geometry import Flags, Floats

_OVERHANG = 0.05  # of the image: how far a detector's box may leave it
_KEYPOINT_REACH = 0.6  # of a box's side, from its centre


def polygon_rows(table: Table) -> Flags:
    """Which rows are as long as a class and a polygon."""
    columns = np.isfinite(table.values).sum(axis=1)
    return np.asarray((columns >= 7) & (columns % 2 == 1))


def other_meaning(row: Floats) -> str | None:
    """What else one of the `polygon_rows` could be, with advice. None if it is clearly a polygon."""
    numbers = row[1:][np.isfinite(row[1:])]
    centre, sides, rest = numbers[:2], numbers[2:4], numbers[4:]
    if (sides <= 0).any() or (np.abs(centre - 0.5) + sides / 2 > 0.5 + _OVERHANG).any():
        return None
    if len(rest) == 2 and (rest % 1 == 0).any():
        return "a box with a confidence and a track id, or a triangle; keep only the box's columns"
    if _may_be_keypoints(rest, centre, sides):
        return "a box with keypoints, or a polygon; for keypoints, put kpt_shape in data.yaml"
    return None


def _may_be_keypoints(numbers: Floats, centre: Floats, sides: Floats) -> bool:
    """Whether points have visibilities, or else lie in the box, as a polygon's later corners seldom would."""

    def in_box(points: Floats) -> bool:
        placed = points[points.any(axis=1)]  # a hidden keypoint is at 0, 0
        return bool((np.abs(placed - centre) <= sides * _KEYPOINT_REACH).all())

    readings = [numbers.reshape(-1, 2)]
    if len(numbers) % 3 == 0:
        if np.isin(numbers[2::3], (0, 1, 2)).all():
            return True
        readings.append(numbers.reshape(-1, 3)[:, :2])
    for points in readings:
        # A small polygon also lies in the box that its first corners would make; but so does its second
        # corner, and it neither fills that box nor surrounds the first.
        low, high = points.min(axis=0), points.max(axis=0)
        fills_box = (high - low > sides / 2).all() and (np.abs(low + high - 2 * centre) < sides / 3).all()
        if in_box(points) and (fills_box or not in_box(sides[None])):
            return True
    return False
