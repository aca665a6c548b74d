"""Finding free places on the road."""

import math

from rrdata.geometry import Boxes, Floats, Rect
from rrdata.utils import compiled

MAX_SHRINKING, MAX_ENLARGING = 0.4, 1.6  # past these a patch looks falsely sharp, or blurred
_FOOTING = 0.4  # half-width of the base that must be on the road, in core widths
_TRIES = 32  # spots for each patch
_GAP = 1  # a pixel between a patch and anything else absorbs rounding


_TABLE = "float64[:, ::1]"


@compiled(
    f"void({_TABLE}, {_TABLE}, int64, UniTuple(float64, 4), {_TABLE}, {_TABLE}, {_TABLE})", allocates=False
)
def place(
    patches: Floats, spots: Floats, count: int, bounds: Rect, obstacles: Boxes, cores: Boxes, rects: Boxes
) -> None:
    """Stand each patch on the first of its spots where it is on the road and covers nothing.

    Args:
        patches: (5, P) width and height of the core, its margin, its level, and its zoom when it is as sharp
            as the photo.
        spots: (4, S) x, y, distance to the road's edge, and level. The patches take them in turn.
        count: it stops when so many are placed.
        bounds: the part of the picture that shows the photo.
        obstacles: what must not be covered.
        cores: (P, 4) zeros, filled in for each patch that is placed.
        rects: the same, with the margins.
    """
    spot = 0
    for patch in range(patches.shape[1]):
        if not count:
            break
        width, height, margin = patches[0, patch], patches[1, patch], patches[2, patch]
        level, native = patches[3, patch], patches[4, patch]
        for _ in range(_TRIES):
            spot = (spot + 1) % spots.shape[1]
            x, y, clearance = spots[0, spot], spots[1, spot], spots[2, spot]
            factor = math.exp(spots[3, spot] - level)
            if not MAX_SHRINKING <= factor / native <= MAX_ENLARGING or clearance < _FOOTING * width * factor:
                continue
            core = x - width * factor / 2, y - height * factor, x + width * factor / 2, y
            reach = margin * factor + _GAP
            left, top, right, bottom = core[0] - reach, core[1] - reach, core[2] + reach, core[3] + reach
            if left < bounds[0] or top < bounds[1] or right > bounds[2] or bottom > bounds[3]:
                continue
            if _touches(obstacles, left, top, right, bottom) or _touches(
                rects[:patch], left, top, right, bottom
            ):
                continue
            cores[patch, 0], cores[patch, 1], cores[patch, 2], cores[patch, 3] = core
            rects[patch, 0], rects[patch, 1] = left + _GAP, top + _GAP
            rects[patch, 2], rects[patch, 3] = right - _GAP, bottom - _GAP
            count -= 1
            break


@compiled
def _touches(boxes: Boxes, left: float, top: float, right: float, bottom: float) -> bool:
    for row in range(len(boxes)):
        if left < boxes[row, 2] and right > boxes[row, 0] and top < boxes[row, 3] and bottom > boxes[row, 1]:
            return True
    return False
