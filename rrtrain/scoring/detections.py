"""One image's detections, as they pass from a detector to the scorer and to result files."""

from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Floats, Ints


class Detections(NamedTuple):
    """One image's detections. Those of our own detector are float32, the most confident first.

    Attributes:
        boxes: (N, 4) xyxy pixels of the image as given.
        scores: (N,) confidences.
        labels: (N,) int64 positions in the detector's classes.
    """

    boxes: Boxes
    scores: Floats
    labels: Ints

    def above(self, score: float) -> "Detections":
        """Those whose confidence is at least `score`."""
        return Detections._make(field[self.scores >= score] for field in self)

    def xywh(self) -> Floats:
        """(N, 4) left, top, width and height, in float64 so that the subtraction rounds nothing."""
        return geometry.to_xywh(self.boxes.astype(np.float64))
