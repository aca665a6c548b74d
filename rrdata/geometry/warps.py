"""Where a source lies in a sample: the geometry that scaling, flipping, turning and cropping edit."""

from math import copysign, floor
from typing import NamedTuple, Self

import numpy as np

from rrdata.geometry.arrays import Boxes, Floats, Rect, Size, Window

_HALF = 0.501  # a little over, so that rounding errors cannot tip an edge that lies on a pixel centre


class Warp(NamedTuple):
    """x' = scale_x * x + shift_x, and likewise for y, after x and y have changed places if `transposed`.

    A negative scale mirrors, so warps cover all eight flips and quarter turns.
    """

    scale_x: float = 1.0
    scale_y: float = 1.0
    shift_x: float = 0.0
    shift_y: float = 0.0
    transposed: bool = False

    @classmethod
    def resizing(cls, old: Size, new: Size) -> Self:
        """From a picture of the `old` size to one of the `new`."""
        return cls(new[0] / old[0], new[1] / old[1])

    @classmethod
    def between(cls, old: Rect, new: Rect) -> Self:
        """The stretch and shift that lay the `old` rectangle on the `new`."""
        scale_x, scale_y = (new[2] - new[0]) / (old[2] - old[0]), (new[3] - new[1]) / (old[3] - old[1])
        return cls(scale_x, scale_y, new[0] - old[0] * scale_x, new[1] - old[1] * scale_y)

    @classmethod
    def from_corner(cls, left: float, top: float) -> Self:
        """The shift that makes (`left`, `top`) the origin."""
        return cls(1.0, 1.0, -left, -top)

    @property
    def zoom(self) -> float:
        """The geometric mean of the two scales."""
        return abs(self.scale_x * self.scale_y) ** 0.5

    def orientation(self) -> Warp:
        """Its flips and turns alone, about the origin."""
        return Warp(copysign(1, self.scale_x), copysign(1, self.scale_y), transposed=self.transposed)

    def in_place(self, size: Size) -> tuple[Warp, Size]:
        """This orientation, shifted so that a picture of `size` starts at the origin; and its new size."""
        left, top, right, bottom = self.rect((0, 0, *size))
        return self.then(Warp.from_corner(left, top)), (round(right - left), round(bottom - top))

    def then(self, after: Warp) -> Warp:
        """This warp, followed by `after`."""
        scale_x, scale_y, shift_x, shift_y, transposed = self
        if after.transposed:
            scale_x, scale_y, shift_x, shift_y, transposed = (
                scale_y,
                scale_x,
                shift_y,
                shift_x,
                not transposed,
            )
        return Warp(
            scale_x * after.scale_x,
            scale_y * after.scale_y,
            shift_x * after.scale_x + after.shift_x,
            shift_y * after.scale_y + after.shift_y,
            transposed,
        )

    def inverse(self) -> Warp:
        scale_x, scale_y, shift_x, shift_y, transposed = self
        if transposed:
            scale_x, scale_y, shift_x, shift_y = scale_y, scale_x, shift_y, shift_x
        return Warp(1 / scale_x, 1 / scale_y, -shift_x / scale_x, -shift_y / scale_y, transposed)

    def points(self, points: Floats) -> Floats:
        """The (N, 2) points moved."""
        return (points[:, ::-1] if self.transposed else points) * self[:2] + self[2:4]

    def boxes(self, boxes: Boxes) -> Boxes:
        """The boxes moved, in float64."""
        if not len(boxes):
            return boxes
        scales, shifts = np.array((self[:2] * 2, self[2:4] * 2))
        moved = (boxes[:, [1, 0, 3, 2]] if self.transposed else boxes) * scales + shifts
        if self.scale_x < 0:
            moved = moved[:, [2, 1, 0, 3]]
        return moved[:, [0, 3, 2, 1]] if self.scale_y < 0 else moved

    def rect(self, rect: Rect) -> Rect:
        """As `boxes`, for one `rect`, at a tenth of NumPy's overhead."""
        scale_x, scale_y, shift_x, shift_y, transposed = self
        if transposed:
            rect = rect[1], rect[0], rect[3], rect[2]
        x1, x2 = rect[0] * scale_x + shift_x, rect[2] * scale_x + shift_x
        y1, y2 = rect[1] * scale_y + shift_y, rect[3] * scale_y + shift_y
        if x2 < x1:
            x1, x2 = x2, x1
        return (x1, y2, x2, y1) if y2 < y1 else (x1, y1, x2, y2)


class View(NamedTuple):
    """A window of `size` pixels onto a source.

    `warp` takes source coordinates to the window's. `visible` is the part of the window that shows the
    source; the rest is padding, even where the source has pixels that an earlier crop cut away.
    """

    warp: Warp
    size: Size
    visible: Rect

    @classmethod
    def whole(cls, size: Size) -> Self:
        """All of a source of `size`, as it is."""
        return cls(Warp(), size, (0, 0, *size))

    def moved(self, warp: Warp, size: Size) -> View:
        """This view after `warp`, through a window of `size`."""
        return View(self.warp.then(warp), size, intersect(warp.rect(self.visible), (0, 0, *size)))


def intersect(a: Rect, b: Rect) -> Rect:
    """The rectangle that `a` and `b` share; it has no area if there is none."""
    # Not `min` and `max`, which take three times as long; a sample comes here sixty times.
    left, top = a[0] if a[0] > b[0] else b[0], a[1] if a[1] > b[1] else b[1]
    right, bottom = a[2] if a[2] < b[2] else b[2], a[3] if a[3] < b[3] else b[3]
    return left, top, right if right > left else left, bottom if bottom > top else top


def nearest_pixels(rect: Rect) -> Window:
    """The pixels whose centres lie in `rect`."""
    return floor(rect[0] + _HALF), floor(rect[1] + _HALF), floor(rect[2] + _HALF), floor(rect[3] + _HALF)
