"""Drawing planned pastes."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Floats, Pixels, Rect, Warp, nearest_pixels
from rrdata.imaging import Canvas

_MAX_GAIN = 3.0


class Pastes(NamedTuple):
    """Shows rectangle `sources[i]` of the picture from `origins[i]`, or else of `under`, at `targets[i]`.

    `under` is the picture as it was before this layer, so no paste is copied again. With `cores`, a patch
    takes its light and fades out between its core and its edge; without, it is copied as it is.
    """

    under: Canvas
    origins: Sequence[Callable[[], Canvas] | None]
    sources: Boxes
    targets: Boxes
    cores: Boxes | None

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
            origin = self.origins[index]
            patch = (origin() if origin else self.under).moved(placing.then(to_patch), size).render()
            if self.cores is not None:
                # The light comes from all around the paste, wherever the window cuts it.
                whole = (x1, y1, x2, y2) == (left, top, right, bottom)
                ground = image[y1:y2, x1:x2] if whole else self.under.moved(to_patch, size).render()
                patch = blend(patch, ground, to_patch.rect(target), to_patch.rect(self.cores[index].tolist()))
            image[y1:y2, x1:x2] = patch[y1 - top : y2 - top, x1 - left : x2 - left]


def blend(patch: Pixels, ground: Pixels, edge: Rect, core: Rect) -> Pixels:
    """The patch in the ground's light, opaque in `core` and fading to nothing at `edge`."""
    height, width = patch.shape[:2]
    opacity = _ramp(height, edge[1], core[1], edge[3])[:, None] * _ramp(width, edge[0], core[0], edge[2])
    # Only the outermost pixels tell the light: resampling smears the object into the rest of the margin.
    border = np.ones((height, width), np.uint8)
    border[1:-1, 1:-1] = 0
    scaling, highlights = np.zeros((2, 3, 4))
    for channel, there, here in zip(
        range(3), cv2.mean(patch, border), cv2.mean(ground, border), strict=False
    ):
        gain = min(max((here + 1) / (there + 1), 1 / _MAX_GAIN), _MAX_GAIN)
        # Brightening would blow out what is lighter than the ground, so that part runs to white instead.
        slope = min(max(256 - gain * there, 0) / (256 - there), gain)
        scaling[channel, channel] = gain
        highlights[channel, channel], highlights[channel, 3] = slope, (gain - slope) * there
    relit = cv2.min(cv2.transform(patch, scaling), cv2.transform(patch, highlights))
    return cv2.blendLinear(relit, ground, opacity, 1 - opacity)


def _ramp(length: int, start: float, opaque_from: float, end: float) -> Floats:
    # A short list is quicker in plain Python than in six NumPy calls.
    slope, rising, falling = 1 / (opaque_from - start), 0.5 - start, end - 0.5
    ramp, reach = [1.0] * length, min(math.ceil(opaque_from) + 1, length)
    for at in (*range(reach), *range(length - reach, length)):
        ramp[at] = min((at + rising) * slope, (falling - at) * slope, 1.0)
    return np.array(ramp, np.float32)
