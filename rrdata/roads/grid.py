"""Operations on the small grid of cells on which the road is estimated."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rrdata.geometry import Boxes, Flags, Floats

_SWEEPS = 3  # each lets a path turn a few more corners


def paint(shape: tuple[int, int], boxes: Boxes) -> Flags:
    """The cells that any box touches."""
    mask = np.zeros(shape, bool)
    edges = np.concatenate([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])], axis=1).clip(0).astype(int)
    for left, top, right, bottom in edges.tolist():
        mask[top:bottom, left:right] = True
    return mask


def dilate(mask: Flags, cells: int) -> Flags:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * cells + 1,) * 2, np.uint8)) > 0


def slope(values: NDArray[Any]) -> Floats:
    """The length of the gradient, in units a cell."""
    across, down = cv2.Sobel(values, -1, 1, 0, scale=1 / 8), cv2.Sobel(values, -1, 0, 1, scale=1 / 8)
    return np.sqrt(across * across + down * down)


def blur_around(values: Floats | Flags, hidden: Flags, sigma: float) -> Floats:
    """A Gaussian blur that takes nothing from hidden cells."""
    weights = (~hidden).astype(np.float32)
    total = cv2.GaussianBlur(values.astype(np.float32) * weights, (0, 0), sigma)
    return total / (cv2.GaussianBlur(weights, (0, 0), sigma) + 1e-6)


def cheapest_paths(start: Floats, cost: Floats, upward_factor: float) -> Floats:
    """For each cell, the least sum of some cell's `start` and the `cost` of the cells on a way from it.

    Along a line that is a running minimum over cumulative costs, so no Python loop visits the cells.
    """
    across, down = cost.cumsum(axis=1), cost.cumsum(axis=0)
    back, up = across - cost, (down - cost) * upward_factor
    total = start
    for _ in range(_SWEEPS):
        total = np.minimum.accumulate(total - across, axis=1) + across
        total = np.minimum.accumulate(total - down, axis=0) + down
        total = np.minimum.accumulate((total + back)[:, ::-1], axis=1)[:, ::-1] - back
        total = np.minimum.accumulate((total + up)[::-1], axis=0)[::-1] - up
    return total


def without_scraps(mask: Flags, bridges: Flags, share: float) -> Flags:
    """Drop regions smaller than `share` of the largest. Bridges join regions but add no area."""
    _, regions = cv2.connectedComponents((mask | bridges).view(np.uint8), connectivity=4)
    regions = regions.astype(np.int32, copy=False)
    areas = np.bincount(regions[mask], minlength=int(regions.max()) + 1)
    return mask & (areas >= share * areas.max())[regions]
