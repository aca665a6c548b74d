"""How an object's size changes with its place in the picture."""

import math
from typing import NamedTuple

import numpy as np

from rrdata.geometry.arrays import Boxes, Flags, Floats, Ints, Size
from rrdata.geometry.objects import Objects
from rrdata.utils import compiled

# Ridge penalties on the row, the column and the squared row. With thin evidence they leave a flat fit.
_PENALTIES = 0.1, 0.2, 0.02
_OUTLIER = 0.25  # a log size this far from the fit counts half
_EXTRAPOLATION = 0.1  # image heights past the last object; further out the size stays the same
_FEWEST_COMPARISONS = 2  # objects beyond the first of each class
_LEAST_CHANGE = 0.15  # in log size across all objects; less is scatter, as in a top-down view
_USUAL_TILT = 0.9
_SIZE, _WEIGHT = 3, 4  # the columns after those three, for an object or a class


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
        x, y = np.minimum(np.maximum(points, self.lowest), self.highest).T / self.size[1]
        by_row, by_column, by_square = self.coefficients.tolist()
        row = y - 0.5
        return (by_row + by_square * row) * row + by_column * (x - self.size[0] / 2 / self.size[1])

    def scene_size(self, class_sizes: Floats) -> float | None:
        """The log factor by which objects at level 0 exceed the usual `class_sizes`, if any is known."""
        usual = class_sizes.take(self.labels, mode="clip").tolist()
        excess = total = 0.0
        for constant, count, size in zip(self.constants.tolist(), self.counts.tolist(), usual, strict=True):
            if not math.isnan(size):
                weight = math.sqrt(count)  # a class's own error does not shrink with its numbers
                excess, total = excess + weight * (constant - size), total + weight
        return excess / total if total else None


def bases(boxes: Boxes) -> Floats:
    """(N, 2) middles of the bottom edges of `boxes`."""
    return np.array([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]], np.float64).T


def fit_perspective(objects: Objects, size: Size) -> Perspective:
    """A robust fit to the `objects` of a picture of `size`. It is flat if they are few or hardly change."""
    classes, found = np.zeros((objects.labels.max(initial=0) + 1, 5)), np.zeros(7)
    tilt = _USUAL_TILT
    if len(objects.labels):
        doubtful, table = objects.truncated | objects.pasted, np.empty((len(objects.labels), 5))
        boxes = objects.boxes.astype(np.float32, copy=False)
        tilt = _fit(boxes, objects.labels, doubtful, objects.occlusion, *size, table, classes, found)
    present = classes[:, _WEIGHT].nonzero()[0]
    constants, counts = classes[present, _SIZE:].T
    return Perspective(size, found[:3], found[3:5], found[5:], present, constants, counts, tilt)


_GIVEN = 'Array(float32, 2, "A", readonly=True), {0}, Array(boolean, 1, "A", readonly=True), {0}'.format(
    'Array(int64, 1, "A", readonly=True)'
)


@compiled(
    f"float64({_GIVEN}, float64, float64, float64[:, ::1], float64[:, ::1], float64[::1])", allocates=False
)
def _fit(
    boxes: Boxes,
    labels: Ints,
    doubtful: Flags,
    occlusion: Ints,
    width: float,
    height: float,
    table: Floats,
    classes: Floats,
    found: Floats,
) -> float:
    """Returns the tilt. Fills in `classes`, and `found` with the coefficients, `lowest` and `highest`."""
    left = top = math.inf
    right = bottom = -math.inf
    for at in range(len(labels)):
        x, y = (boxes[at, 0] + boxes[at, 2]) / 2, boxes[at, 3]
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        row = y / height - 0.5
        table[at, 0], table[at, 1], table[at, 2] = row, (x - width / 2) / height, row * row
        table[at, _SIZE] = math.log(math.hypot(boxes[at, 2] - boxes[at, 0], y - boxes[at, 1]))
        table[at, _WEIGHT] = 0.05 if doubtful[at] else 0.3 if occlusion[at] > 1 else 1.0

    a = b = c = evidence = 0.0
    for done in range(2):
        for label in range(len(classes)):
            for column in range(_WEIGHT + 1):
                classes[label, column] = 0
        for at in range(len(labels)):
            classes[labels[at], _WEIGHT] += table[at, _WEIGHT]
        for at in range(len(labels)):
            for column in range(_WEIGHT):
                classes[labels[at], column] += (
                    table[at, column] * table[at, _WEIGHT] / classes[labels[at], _WEIGHT]
                )
        # Measuring each object from its class's mean takes the constants out, and leaves three unknowns.
        uu, vv, ww = _PENALTIES
        uv = uw = vw = us = vs = ws = 0.0
        for at in range(len(labels)):
            u, v, w, s = _centred(table[at], classes[labels[at]])
            k = table[at, _WEIGHT]
            uu, uv, uw, us = uu + k * u * u, uv + k * u * v, uw + k * u * w, us + k * u * s
            vv, vw, vs, ww, ws = (
                vv + k * v * v,
                vw + k * v * w,
                vs + k * v * s,
                ww + k * w * w,
                ws + k * w * s,
            )
        evidence = uu
        vv, vw, vs = vv - uv * uv / uu, vw - uv * uw / uu, vs - uv * us / uu
        c = (ws - uw * us / uu - vw * vs / vv) / (ww - uw * uw / uu - vw * vw / vv)
        b = (vs - vw * c) / vv
        a = (us - uv * b - uw * c) / uu
        for at in range(0 if done else len(labels)):
            u, v, w, s = _centred(table[at], classes[labels[at]])
            miss = (s - a * u - b * v - c * w) / _OUTLIER
            table[at, _WEIGHT] /= 1 + miss * miss

    # The penalty pulls the slope towards 0, but no evidence is not a view from above: add back the usual.
    tilt = a + _USUAL_TILT * _PENALTIES[0] / evidence
    least, most, comparisons = math.inf, -math.inf, len(labels)
    for at in range(len(labels)):
        level = a * table[at, 0] + b * table[at, 1] + c * table[at, 2]
        least, most = min(least, level), max(most, level)
    for label in range(len(classes)):
        comparisons -= classes[label, _WEIGHT] > 0
    if comparisons < _FEWEST_COMPARISONS or most - least < _LEAST_CHANGE:
        a = b = c = 0.0
    for label in range(len(classes)):
        classes[label, _SIZE] -= a * classes[label, 0] + b * classes[label, 1] + c * classes[label, 2]
    reach = _EXTRAPOLATION * height
    found[0], found[1], found[2] = a, b, c
    found[3], found[4], found[5], found[6] = left - reach, top - reach, right + reach, bottom + reach
    return tilt


@compiled
def _centred(one: Floats, mean: Floats) -> tuple[float, float, float, float]:
    return one[0] - mean[0], one[1] - mean[1], one[2] - mean[2], one[_SIZE] - mean[_SIZE]
