"""What a canvas can draw over its source. FillDuck's pastes are a layer too."""

from typing import NamedTuple

import cv2

from rrdata.geometry import Boxes, Floats, Pixels, Rect, Warp, Window, intersect, nearest_pixels
from rrdata.imaging.canvas import MEAN_COLOUR, Canvas


class Fill(NamedTuple):
    """The (N, 4) `boxes`, painted in the mean colour."""

    boxes: Boxes

    def draw(self, image: Pixels, warp: Warp) -> None:
        """Draw on `image` through `warp`, as `Layer.draw` describes."""
        for box in self.boxes.tolist():
            if window := _shown(box, image, warp):
                left, top, right, bottom = window
                cv2.rectangle(image, (left, top), (right - 1, bottom - 1), MEAN_COLOUR, cv2.FILLED)


class Inset(NamedTuple):
    """Another `canvas`, with its corner at (`left`, `top`). It is resampled once, from its own source."""

    canvas: Canvas
    left: int
    top: int

    def draw(self, image: Pixels, warp: Warp) -> None:
        """Draw on `image` through `warp`, as `Layer.draw` describes."""
        warp = Warp(1.0, 1.0, self.left, self.top).then(warp)
        if window := _shown((0, 0, *self.canvas.view.size), image, warp):
            left, top, right, bottom = window
            part = self.canvas.moved(warp.then(Warp.from_corner(left, top)), (right - left, bottom - top))
            part.render_into(image[top:bottom, left:right])


class Recolour(NamedTuple):
    """Within `rect`, each pixel becomes the (3, 4) `matrix` times (red, green, blue, 1)."""

    matrix: Floats
    rect: Rect

    def draw(self, image: Pixels, warp: Warp) -> None:
        """Draw on `image` through `warp`, as `Layer.draw` describes."""
        if window := _shown(self.rect, image, warp):
            left, top, right, bottom = window
            part = image[top:bottom, left:right]
            cv2.transform(part, self.matrix, part)


def _shown(rect: Rect, image: Pixels, warp: Warp) -> Window | None:
    """The image's pixels that show a layer's rectangle, if any do."""
    window = nearest_pixels(intersect(warp.rect(rect), (0, 0, image.shape[1], image.shape[0])))
    return window if window[2] > window[0] and window[3] > window[1] else None
