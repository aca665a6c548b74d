"""How an object's size changes with its place in the picture."""

from typing import NamedTuple

import numpy as np

from rrdata.geometry.arrays import Boxes, Floats, Ints, Size
from rrdata.geometry.boxes import diagonals
from rrdata.geometry.objects import Objects

# Ridge penalties on the row, the column and the squared row. With thin evidence they leave a flat fit.
_PENALTIES = np.array([0.1, 0.2, 0.02])
_OUTLIER = 0.25  # a log size this far from the fit counts half
_EXTRAPOLATION = 0.1  # image heights past the last object; further out the size stays the same
_FEWEST_COMPARISONS = 2  # objects beyond the first of each class
_LEAST_CHANGE = 0.15  # in log size across all objects; less is scatter, as in a top-down view
_USUAL_TILT = 0.9


class Perspective(NamedTuple):
    """log diagonal = the class's constant + `level`(base), fitted over all classes at once."""

    size: Size
    coefficients: Floats
    lowest: Floats  # the corners of the area with evidence, in pixels
    highest: Floats
    labels: Ints  # the classes that are present
    constants: Floats
    counts: Floats  # the trusted objects behind each constant
    tilt: float  # growth in log size down the picture: 0 from straight above, 2 or more near the horizon

    def level(self, points: Floats) -> Floats:
        """(N,) relative log size of an object whose base is at each of the (N, 2) `points`."""
        within = np.minimum(np.maximum(points, self.lowest), self.highest)
        return _features(within, self.size) @ self.coefficients

    def scene_size(self, class_sizes: Floats) -> float | None:
        """The log factor by which objects at level 0 exceed the usual `class_sizes`, if any is known."""
        usual = class_sizes.take(self.labels, mode="clip")
        known = ~np.isnan(usual)
        if not known.any():
            return None
        weights = np.sqrt(self.counts[known])  # a class's own error does not shrink with its numbers
        return float((self.constants - usual)[known] @ weights / weights.sum())


def bases(boxes: Boxes) -> Floats:
    """(N, 2) middles of the bottom edges of `boxes`."""
    return np.array([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]], np.float64).T


def fit_perspective(objects: Objects, size: Size) -> Perspective:
    """A robust fit to the `objects` of a picture of `size`. It is flat if they are few or hardly change."""
    flat, nothing = np.zeros(len(_PENALTIES)), np.zeros(0)
    if not len(objects.labels):
        return Perspective(size, flat, flat[:2], flat[:2], objects.labels, nothing, nothing, _USUAL_TILT)
    points, log_sizes = bases(objects.boxes), np.log(diagonals(objects.boxes), dtype=np.float64)
    features = _features(points, size)
    present = np.bincount(objects.labels).nonzero()[0]
    of_class = (objects.labels[:, None] == present).astype(np.float64)
    design = np.concatenate([features, of_class], axis=1)
    penalties = np.diag(np.concatenate([_PENALTIES, np.zeros(len(present))]))

    def solve(weights: Floats) -> Floats:
        weighted = design.T * weights
        return np.linalg.solve(weighted @ design + penalties, weighted @ log_sizes)

    trust = np.where(objects.truncated | objects.pasted, 0.05, np.where(objects.occlusion > 1, 0.3, 1.0))
    weights = trust / (1 + ((log_sizes - design @ solve(trust)) / _OUTLIER) ** 2)
    coefficients = solve(weights)[: len(_PENALTIES)]
    levels, counts = features @ coefficients, weights @ of_class

    # The penalty pulls the slope towards 0, but no evidence is not a view from above: add back the usual.
    rows = features[:, 0]
    evidence = weights @ rows**2 - ((weights * rows) @ of_class) ** 2 @ (1 / counts)
    tilt = coefficients[0] + _USUAL_TILT * _PENALTIES[0] / (_PENALTIES[0] + evidence)
    if len(points) - len(present) < _FEWEST_COMPARISONS or levels.max() - levels.min() < _LEAST_CHANGE:
        coefficients, levels = flat, 0 * levels
    constants = (weights * (log_sizes - levels)) @ of_class / counts
    reach = _EXTRAPOLATION * size[1]
    lowest, highest = points.min(axis=0) - reach, points.max(axis=0) + reach
    return Perspective(size, coefficients, lowest, highest, present, constants, counts, float(tilt))


def _features(points: Floats, size: Size) -> Floats:
    column, row = (points[:, 0] - size[0] / 2) / size[1], points[:, 1] / size[1] - 0.5
    return np.array([row, column, row * row]).T
