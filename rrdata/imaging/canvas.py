"""The one renderer: a description of a picture, and the pixels that it stands for."""

import math
from typing import NamedTuple, Protocol, Self

import cv2
import numpy as np

from rrdata.geometry import Pixels, Size, View, Warp, nearest_pixels
from rrdata.imaging.source import ArraySource, Source

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
# Normalises to zero, so it is what a convolution sees past the image's edge.
MEAN_COLOUR = tuple(round(255 * channel) for channel in IMAGENET_MEAN)
_ROUNDING = 1e-6  # composed warps miss whole numbers by far less than this


class Layer(Protocol):
    """Something drawn over the source and the earlier layers: a fill, pastes, another canvas, a colour."""

    def draw(self, image: Pixels, warp: Warp) -> None:
        """Draw on `image` in place; `warp` takes the layer's own coordinates to the image's."""


class Canvas(NamedTuple):
    """A source, a view onto it, and layers, each with the warp from its own coordinates to the source's.

    A canvas with no source shows only its layers, which must then cover it.
    """

    source: Source | None
    view: View
    layers: tuple[tuple[Layer, Warp], ...] = ()

    @classmethod
    def of(cls, source: Source | Pixels) -> Self:
        """The whole of `source`, a photo or an (H, W, 3) uint8 RGB array."""
        source = source if isinstance(source, Source) else ArraySource(source)
        return cls(source, View.whole(source.size))

    def moved(self, warp: Warp, size: Size) -> Canvas:
        """The picture after `warp`, seen through a window of `size`."""
        return Canvas(self.source, self.view.moved(warp, size), self.layers)

    def with_layer(self, layer: Layer) -> Canvas:
        """Add a `layer` that was planned in the current view's coordinates."""
        return Canvas(self.source, self.view, (*self.layers, (layer, self.view.warp.inverse())))

    @property
    def holds_pixels(self) -> bool:
        return self.source is not None and self.source.is_decoded

    def render_into(self, out: Pixels) -> None:
        """Fill `out`, an array of the view's size. A photo that is decoded for this is not kept."""
        held = self.holds_pixels
        image = self.render(out if out.flags.c_contiguous else None)
        if image is not out:
            out[:] = image
        if self.source and not held:
            self.source.forget()

    def render(self, scratch: Pixels | None = None) -> Pixels:
        """The picture, at a cost that follows the window's size. It may be the source itself: do not edit.

        Args:
            scratch: an array of the view's size that the result may be written to.
        """
        width, height = self.view.size
        if self.source and not self.layers and self.view == View.whole(self.source.size):
            return self.source.read((0, 0, width, height), self.view.size)
        left, top, right, bottom = nearest_pixels(self.view.visible)
        if right <= left or bottom <= top:
            return np.full((height, width, 3), MEAN_COLOUR, np.uint8)
        warp = self.view.warp.then(Warp.from_corner(left, top))
        if self.source:
            image = resample(self.source, warp, (right - left, bottom - top), scratch)
        else:
            image = np.zeros((bottom - top, right - left, 3), np.uint8)
        for layer, to_source in self.layers:
            layer.draw(image, to_source.then(warp))
        if image.shape[:2] == (height, width):
            return image
        padding = top, height - bottom, left, width - right
        return cv2.copyMakeBorder(image, *padding, cv2.BORDER_CONSTANT, value=MEAN_COLOUR)


def resample(source: Source, warp: Warp, size: Size, scratch: Pixels | None = None) -> Pixels:
    """The `source` after `warp`, as an image of `size`: bilinear if enlarging, area-filtered if shrinking.

    It is written to `scratch` if that fits.
    """
    x1, y1, x2, y2 = warp.inverse().rect((0, 0, *size))
    across, down = map(abs, (warp.scale_y, warp.scale_x) if warp.transposed else warp[:2])
    left, right = _source_span(x1, x2, across, source.size[0])
    top, bottom = _source_span(y1, y2, down, source.size[1])
    warp = Warp(1.0, 1.0, left, top).then(warp)

    window = right - left, bottom - top
    shrunk = max(round(window[0] * min(across, 1)), 1), max(round(window[1] * min(down, 1)), 1)
    pixels = source.read((left, top, right, bottom), shrunk)
    if shrunk != window:
        warp = Warp.resizing(shrunk, window).then(warp)

    scale_x, scale_y, shift_x, shift_y, transposed = warp
    if not transposed and shrunk == size and math.dist(warp[:4], (1, 1, 0, 0)) < _ROUNDING / max(size):
        return cv2.copyMakeBorder(pixels, 0, 0, 0, 0, cv2.BORDER_CONSTANT, scratch)  # a plain copy
    # OpenCV numbers pixel centres, which lie half a pixel from our edges.
    x, y = shift_x + (scale_x - 1) / 2, shift_y + (scale_y - 1) / 2
    matrix = np.array(
        ((0, scale_x, x), (scale_y, 0, y)) if transposed else ((scale_x, 0, x), (0, scale_y, y))
    )
    return cv2.warpAffine(
        pixels, matrix, size, scratch, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def _source_span(start: float, end: float, scale: float, length: int) -> tuple[int, int]:
    """The source pixels that one axis of the window reads; at least one."""
    neighbours = 1 if scale > 1 else 0
    first, last = math.floor(start + _ROUNDING) - neighbours, math.ceil(end - _ROUNDING) + neighbours
    if 0 <= first < last <= length:
        return first, last
    first = min(max(first, 0), length - 1)
    return first, max(min(last, length), first + 1)
