"""Names for the array types in signatures, and what NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]  # (H, W, 3) uint8 RGB; OpenCV's stubs do not track the dtype
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Texts = NDArray[np.str_]
Boxes = Floats  # (N, 4) x1, y1, x2, y2; pixel i covers [i, i + 1)
Rect = tuple[float, float, float, float]  # one such box
Window = tuple[int, int, int, int]  # one in whole pixels
Size = tuple[int, int]  # width, height
Colour = tuple[int, int, int]  # red, green, blue


def ragged_ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Every `i`, and every number in `range(starts[i], starts[i] + counts[i])`, as two flat arrays."""
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) + (starts - (counts.cumsum() - counts)).repeat(counts)
