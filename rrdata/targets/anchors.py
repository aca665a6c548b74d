"""YOLOv5's anchor matching, for a whole batch at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rrdata import geometry
from rrdata.geometry import Boxes, Flags, Floats, Ints, Size
from rrdata.sample import Sample
from rrdata.utils import InputError

YOLOV5_ANCHORS = (
    ((10, 13), (16, 30), (33, 23)),
    ((30, 61), (62, 45), (59, 119)),
    ((116, 90), (156, 198), (373, 326)),
)
_SHIFTS = np.array(
    [(0, 0), (0.5, 0), (0, 0.5), (-0.5, 0), (0, -0.5)], np.float32
)  # own, left, up, right, down


class AnchorMatches(NamedTuple):
    """The M matches of one level: arrays, or tensors in a batch. The first five are (M,) int64."""

    image: Any
    anchor: Any
    row: Any
    column: Any
    labels: Any
    boxes: Any  # (M, 4) float32: the centre's offset from that cell's corner, and the size, in cells
    anchor_sizes: Any  # (M, 2) float32, in cells


@dataclass(frozen=True)
class AnchorTargets:
    """Match boxes to anchors at each level.

    Args:
        strides: each level's cell size, in pixels.
        anchors: for each stride, any number of (width, height) in pixels.
        ratio_limit: a box matches an anchor if their widths and heights differ by less than this factor.
        neighbours: whether the two nearest adjacent cells share each match.
    """

    strides: Sequence[int] = (8, 16, 32)
    anchors: Sequence[ArrayLike] = YOLOV5_ANCHORS
    ratio_limit: float = 4.0
    neighbours: bool = True

    def __post_init__(self) -> None:
        if len(self.strides) != len(self.anchors) or min(self.strides, default=0) < 1:
            raise InputError("AnchorTargets needs positive strides, and a list of anchors for each")
        for level in map(np.asarray, self.anchors):
            if level.ndim != 2 or level.shape[1] != 2 or not (level > 0).all():
                raise InputError("each level's anchors must be positive (width, height) pairs")
        if not self.ratio_limit > 1:
            raise InputError(f"ratio_limit must be above 1, not {self.ratio_limit}")

    def __call__(self, samples: Sample | Sequence[Sample]) -> list[AnchorMatches]:
        """The matches of `samples` at each stride. Smaller images count as padded to the largest."""
        samples = [samples] if isinstance(samples, Sample) else samples
        boxes = np.concatenate([sample.boxes for sample in samples])
        labels = np.concatenate([sample.labels for sample in samples])
        images = np.repeat(np.arange(len(samples)), [len(sample.boxes) for sample in samples])
        size = max(sample.size[0] for sample in samples), max(sample.size[1] for sample in samples)
        return [
            self._level(boxes, labels, images, size, *level)
            for level in zip(self.strides, self.anchors, strict=True)
        ]

    def unmatched(self, sizes: Floats) -> Flags:
        """Which of the (N, 2) pixel sizes match no anchor at any level, and so are never learned."""
        missed = np.ones(len(sizes), bool)
        for anchor in np.concatenate(self.anchors):  # one at a time, so that millions of boxes fit in memory
            missed &= ~self._fits(sizes, anchor[None])[0]
        return missed

    def _fits(self, sizes: Floats, anchors: ArrayLike) -> Flags:
        """(anchors, N)."""
        anchors = np.asarray(anchors, np.float32)[:, None]
        close = (sizes < self.ratio_limit * anchors) & (anchors < self.ratio_limit * sizes)
        return close[..., 0] & close[..., 1]

    def _level(
        self, boxes: Boxes, labels: Ints, images: Ints, size: Size, stride: int, anchors: ArrayLike
    ) -> AnchorMatches:
        anchor, match = self._fits(geometry.sizes(boxes), anchors).nonzero()
        grid = np.array([-(-size[0] // stride), -(-size[1] // stride)], np.float32)
        centres = geometry.centres(boxes)[match] / np.float32(stride)
        used = np.ones((1, len(match)), bool)
        if self.neighbours:
            from_edges = np.concatenate([centres, grid - centres], axis=1).T
            used = np.concatenate([used, (from_edges % 1 < 0.5) & (from_edges > 1)])
        shift, rows = used.nonzero()
        anchor, match, centres = anchor[rows], match[rows], centres[rows]
        cells = np.clip(np.floor(centres - _SHIFTS[shift]), 0, grid - 1)
        column, row = cells.T.astype(np.int64, order="C")
        in_cells = np.concatenate(
            [centres - cells, geometry.sizes(boxes)[match] / np.float32(stride)], axis=1
        )
        anchor_sizes = np.asarray(anchors, np.float32)[anchor] / np.float32(stride)
        return AnchorMatches(images[match], anchor, row, column, labels[match], in_cells, anchor_sizes)
