"""Drawing planned pastes."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rrdata import boxes as geometry
from rrdata.arrays import Boxes, Floats, Ints, Pixels, Rect
from rrdata.canvas import Canvas
from rrdata.view import Warp, nearest_pixels

_MAX_GAIN = 3.0
_MAX_BLACK = 0.6  # of the ground's level; in deep shade the photo's own figure would pass it


class Pastes(NamedTuple):
    """A layer that shows rectangle `sources[i]` of `origins[i]` at `targets[i]`.

    Origins are pictures as they were before this layer, so no paste is copied again. With `cores`, a patch
    takes the light of `under` and fades out between its core and its edge; without, it is copied as it is.
    """

    under: Canvas
    origins: Sequence[Canvas]
    sources: Boxes
    targets: Boxes
    cores: Boxes | None
    blacks: Ints | None = None  # (P, 2) black levels where a patch comes from and goes; given with cores

    def draw(self, image: Pixels, warp: Warp) -> None:
        height, width = image.shape[:2]
        shown = geometry.touches(np.array([warp.inverse().rect((0, 0, width, height))]), self.targets)[0]
        for index in shown.nonzero()[0].tolist():
            target = self.targets[index].tolist()
            rect = warp.rect(target)
            left, top, right, bottom = nearest_pixels(rect)
            x1, y1, x2, y2 = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
            if x2 <= x1 or y2 <= y1:
                continue
            size = right - left, bottom - top
            to_patch = warp.then(Warp.from_corner(left, top))
            placing = Warp.between(self.sources[index].tolist(), target)
            patch = self.origins[index].moved(placing.then(to_patch), size).render()
            if self.cores is not None and self.blacks is not None:
                # The light comes from all around the paste, wherever the window cuts it.
                whole = (x1, y1, x2, y2) == (left, top, right, bottom)
                ground = image[y1:y2, x1:x2] if whole else self.under.moved(to_patch, size).render()
                patch = blend(
                    patch,
                    ground,
                    to_patch.rect(target),
                    to_patch.rect(self.cores[index].tolist()),
                    self.blacks[index],
                )
            image[y1:y2, x1:x2] = patch[y1 - top : y2 - top, x1 - left : x2 - left]


def blend(patch: Pixels, ground: Pixels, edge: Rect, core: Rect, blacks: Ints) -> Pixels:
    """The patch in the ground's light, opaque in `core` and fading to nothing at `edge`."""
    height, width = patch.shape[:2]
    opacity = _ramp(height, edge[1], core[1], edge[3])[:, None] * _ramp(width, edge[0], core[0], edge[2])
    # Only the outermost pixels tell the light: resampling smears the object into the rest of the margin.
    border = np.ones((height, width), np.uint8)
    border[1:-1, 1:-1] = 0
    # A line for each channel takes the patch's ground to this ground, and its black to this black.
    lighting = np.zeros((3, 4))
    from_black, to_black = blacks.tolist()
    for channel, there, here in zip(
        range(3), cv2.mean(patch, border), cv2.mean(ground, border), strict=False
    ):
        black_there, black_here = min(from_black, _MAX_BLACK * there), min(to_black, _MAX_BLACK * here)
        gain = min(max((here - black_here + 1) / (there - black_there + 1), 1 / _MAX_GAIN), _MAX_GAIN)
        lighting[channel, channel], lighting[channel, 3] = gain, black_here - gain * black_there
    return cv2.blendLinear(cv2.transform(patch, lighting), ground, opacity, 1 - opacity)


def _ramp(length: int, start: float, opaque_from: float, end: float) -> Floats:
    centres = np.arange(0.5, length, dtype=np.float32)
    return np.minimum(np.minimum(centres - start, end - centres) / (opaque_from - start), 1)
