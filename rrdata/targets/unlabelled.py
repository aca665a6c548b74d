"""The cells whose truth is unknown, which a loss should not teach as background."""

import numpy as np

from rrdata.geometry import Flags
from rrdata.sample import Sample


def mark_unlabelled(sample: Sample, stride: int, cells: Flags) -> None:
    """Set the `cells`, of `stride` pixels, that touch `ignored` or `others` of `sample` but no labelled box.

    Objects that a crop cut too much of are among the others.
    """
    unknown = np.concatenate([sample.ignored, sample.others])
    for boxes, flag in ((unknown, True), (sample.boxes, False)) if len(unknown) else ():
        edges = np.concatenate([np.floor(boxes[:, :2] / stride), np.ceil(boxes[:, 2:] / stride)], axis=1)
        for left, top, right, bottom in np.maximum(edges, 0).astype(int).tolist():
            cells[top:bottom, left:right] = flag
