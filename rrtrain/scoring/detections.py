"""One image's detections, as they pass from a detector to the scorer and to result files."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Floats, Ints
from rrtrain.scoring.boxes import BoxTable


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

    def above(self, score: float) -> Detections:
        """Those whose confidence is at least `score`."""
        return Detections._make(field[self.scores >= score] for field in self)

    def relabelled(self, table: Ints) -> Detections:
        """With each label looked up in `table`, less those for which it is negative."""
        labels = table[self.labels]
        return Detections._make(field[labels >= 0] for field in (self.boxes, self.scores, labels))

    def xywh(self) -> Floats:
        """(N, 4) left, top, width and height, in float64 so that the subtraction rounds nothing."""
        return geometry.to_xywh(self.boxes.astype(np.float64))


def table_of(images: Sequence[Detections]) -> BoxTable:
    """The detections of all these `images`, as the scorer holds them."""
    return BoxTable.joined([np.column_stack([one.xywh(), one.scores, one.labels]) for one in images])
