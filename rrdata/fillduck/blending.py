"""Drawing planned pastes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Pixels, Rect, Warp, nearest_pixels
from rrdata.imaging import Canvas
from rrdata.utils import compiled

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
        """Draw in `image`, to which `warp` takes the targets."""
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
                edge, core = to_patch.rect(target), to_patch.rect(self.cores[index].tolist())
                patch = _blended(patch, ground, edge, core)
            image[y1:y2, x1:x2] = patch[y1 - top : y2 - top, x1 - left : x2 - left]


_PIXELS, _RECT = 'Array(uint8, 3, "A", readonly=True)', "UniTuple(float64, 4)"


@compiled(f"uint8[:, :, ::1]({_PIXELS}, {_PIXELS}, {_RECT}, {_RECT})")
def _blended(patch: Pixels, ground: Pixels, edge: Rect, core: Rect) -> Pixels:
    """The patch in the ground's light, opaque in `core` and fading to nothing at `edge`."""
    height, width, _ = patch.shape
    blended = np.empty((height, width, 3), np.uint8)
    fade_x, fade_y = 1 / (core[0] - edge[0]), 1 / (core[1] - edge[1])
    for channel in range(3):
        # Only the outermost pixels tell the light: resampling smears the object into the rest of the margin.
        there = here = count = 0.0
        for y in range(height):
            for x in range(0, width, 1 if y == 0 or y == height - 1 else max(width - 1, 1)):
                there, here, count = there + patch[y, x, channel], here + ground[y, x, channel], count + 1
        there, here = there / count, here / count
        gain = min(max((here + 1) / (there + 1), 1 / _MAX_GAIN), _MAX_GAIN)
        # Brightening would blow out what is lighter than the ground, so that part runs to white instead.
        slope = min(max(256 - gain * there, 0.0) / (256 - there), gain)
        for y in range(height):
            down = min(min(y + 0.5 - edge[1], edge[3] - 0.5 - y) * fade_y, 1.0)
            for x in range(width):
                across = min(min(x + 0.5 - edge[0], edge[2] - 0.5 - x) * fade_x, 1.0)
                value, below = float(patch[y, x, channel]), float(ground[y, x, channel])
                relit = min(min(gain * value, gain * there + slope * (value - there)), 255.0)
                blended[y, x, channel] = int(
                    below + max(down, 0.0) * max(across, 0.0) * (relit - below) + 0.5
                )
    return blended
