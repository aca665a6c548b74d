"""How an object's size changes with its place in the picture."""

from typing import NamedTuple

import numpy as np

from rrdata import boxes as geometry
from rrdata.arrays import Boxes, Floats, Size
from rrdata.objects import Objects

# Ridge penalties on the row, the column and the squared row. With thin evidence they leave a flat fit.
_PENALTIES = np.array([0.1, 0.2, 0.02])
_OUTLIER = 0.25  # a log size this far from the fit counts half
_EXTRAPOLATION = 0.1  # image heights past the last object; further out the size stays the same


class Perspective(NamedTuple):
    """log diagonal = the class's own constant + `level`(base), fitted over all classes at once."""

    size: Size
    coefficients: Floats
    lowest: Floats  # the corners of the area with evidence, in pixels
    highest: Floats

    def level(self, points: Floats) -> Floats:
        """(N,) relative log size of an object whose base is at each (N, 2) point."""
        return (
            _features(np.minimum(np.maximum(points, self.lowest), self.highest), self.size)
            @ self.coefficients
        )


def bases(boxes: Boxes) -> Floats:
    """(N, 2) middles of the bottom edges."""
    return np.array([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]], np.float64).T


def fit_perspective(objects: Objects, size: Size) -> Perspective:
    """A robust fit to one or more objects."""
    points = bases(objects.boxes)
    present = np.bincount(objects.labels).nonzero()[0]
    design = np.concatenate([_features(points, size), objects.labels[:, None] == present], axis=1)
    penalties = np.diag(np.concatenate([_PENALTIES, np.full(len(present), 1e-9)]))
    log_sizes = np.log(geometry.diagonals(objects.boxes))

    def solve(weights: Floats) -> Floats:
        weighted = design.T * weights
        return np.linalg.solve(weighted @ design + penalties, weighted @ log_sizes)

    trust = np.where(objects.truncated | objects.pasted, 0.05, np.where(objects.occlusion > 1, 0.3, 1.0))
    errors = log_sizes - design @ solve(trust)
    solution = solve(trust / (1 + (errors / _OUTLIER) ** 2))
    reach = _EXTRAPOLATION * size[1]
    return Perspective(
        size, solution[: len(_PENALTIES)], points.min(axis=0) - reach, points.max(axis=0) + reach
    )


def _features(points: Floats, size: Size) -> Floats:
    column, row = (points[:, 0] - size[0] / 2) / size[1], points[:, 1] / size[1] - 0.5
    return np.array([row, column, row * row]).T
