"""Drawing planned pastes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Pixels, Rect, Warp, nearest_pixels
from rrdata.imaging import ArraySource, Canvas, resample
from rrdata.utils import compiled

_MAX_GAIN = 3.0
_OPACITY_BITS = 10  # whole numbers blend twice as quickly
_OPAQUE = 1 << _OPACITY_BITS


class Pastes(NamedTuple):
    """Shows rectangle `sources[i]` of the picture `donors(i)`, or else of `under`, at `targets[i]`.

    `under` is the picture as it was before this layer, so no paste is copied again. With `cores`, a patch
    takes its light and fades out between its core and its edge; without, it is copied as it is.
    """

    under: Canvas
    donors: Callable[[int], Pixels] | None
    sources: Boxes
    targets: Boxes
    cores: Boxes | None

    def draw(self, image: Pixels, warp: Warp) -> None:
        """Draw in `image`, to which `warp` takes the targets."""
        height, width = image.shape[:2]
        near = geometry.touches(np.array([warp.inverse().rect((0, 0, width, height))]), self.targets)[0]
        for index in near.nonzero()[0].tolist():
            target = self.targets[index].tolist()
            rect = warp.rect(target)
            left, top, right, bottom = nearest_pixels(rect)
            x1, y1, x2, y2 = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
            if x2 <= x1 or y2 <= y1:
                continue
            size = right - left, bottom - top
            to_patch = warp.then(Warp.from_corner(left, top))
            placing = Warp.between(self.sources[index].tolist(), target).then(to_patch)
            if self.donors:
                patch = resample(ArraySource(self.donors(index)), placing, size)
            else:
                patch = self.under.moved(placing, size).render()
            shown = image[y1:y2, x1:x2]
            if self.cores is None:
                shown[:] = patch[y1 - top : y2 - top, x1 - left : x2 - left]
                continue
            # The light comes from all around the paste, wherever the window cuts it.
            whole = (x1, y1, x2, y2) == (left, top, right, bottom)
            ground = shown if whole else self.under.moved(to_patch, size).render().copy()
            edge, core = to_patch.rect(target), to_patch.rect(self.cores[index].tolist())
            _blend(patch, ground, edge, core, np.empty((3, 256), np.uint8))
            if not whole:
                shown[:] = ground[y1 - top : y2 - top, x1 - left : x2 - left]


_RECT = "UniTuple(float64, 4)"


@compiled(
    f'void(Array(uint8, 3, "A", readonly=True), uint8[:, :, :], {_RECT}, {_RECT}, uint8[:, ::1])',
    allocates=False,
)
def _blend(patch: Pixels, ground: Pixels, edge: Rect, core: Rect, relit: Pixels) -> None:
    """Lay the patch on the ground, in its light, opaque in `core` and fading to nothing at `edge`.

    `relit` is (3, 256) room to work in.
    """
    for channel in range(3):
        _match_light(patch, ground, channel, relit[channel])
    fade_x, fade_y = 1 / (core[0] - edge[0]), 1 / (core[1] - edge[1])
    for y in range(patch.shape[0]):
        down = _OPAQUE * _opacity(y + 0.5, edge[1], edge[3], fade_y)
        for x in range(patch.shape[1]):
            opacity = int(down * _opacity(x + 0.5, edge[0], edge[2], fade_x))
            for channel in range(3):
                mixed = (
                    opacity * relit[channel, patch[y, x, channel]]
                    + (_OPAQUE - opacity) * ground[y, x, channel]
                )
                ground[y, x, channel] = (mixed + _OPAQUE // 2) >> _OPACITY_BITS


@compiled
def _match_light(patch: Pixels, ground: Pixels, channel: int, relit: Pixels) -> None:
    """Fill in what each of one channel's 256 values becomes in the ground's light."""
    height, width, _ = patch.shape
    # Only the outermost pixels tell the light: resampling smears the object into the rest of the margin.
    there = here = count = 0.0
    for y in range(height):
        for x in range(0, width, 1 if y == 0 or y == height - 1 or width == 1 else width - 1):
            there, here, count = there + patch[y, x, channel], here + ground[y, x, channel], count + 1
    there, here = there / count, here / count
    gain = _within((here + 1) / (there + 1), 1 / _MAX_GAIN, _MAX_GAIN)
    # Brightening would blow out what is lighter than the ground, so that part runs to white instead.
    slope = _within((256 - gain * there) / (256 - there), 0.0, gain)
    for value in range(256):
        highest = _within(gain * there + slope * (value - there), 0.0, 255.0)
        relit[value] = int(_within(gain * value, 0.0, highest) + 0.5)


@compiled
def _opacity(at: float, start: float, end: float, fade: float) -> float:
    return _within((at - start if at - start < end - at else end - at) * fade, 0.0, 1.0)


@compiled
def _within(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
