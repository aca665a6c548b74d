"""The labelled objects of one image: fields with one row a box, which always stay aligned."""

from typing import NamedTuple, Self

import numpy as np

from rrdata.geometry.arrays import Boxes, Flags, Ints


class Objects(NamedTuple):
    boxes: Boxes  # (N, 4) float32
    labels: Ints  # (N,) int64
    pasted: Flags
    truncated: Flags  # cut by the image's edge or by a crop
    occlusion: Ints  # 0 none, 1 up to half hidden, 2 more

    @classmethod
    def plain(cls, boxes: Boxes, labels: Ints) -> Self:
        """Real, whole, unhidden objects."""
        count = len(boxes)
        return cls(boxes, labels, np.zeros(count, bool), np.zeros(count, bool), np.zeros(count, np.int64))

    def select(self, rows: Flags | Ints) -> "Objects":
        return Objects._make(field[rows] for field in self)

    def extended(self, more: "Objects") -> "Objects":
        return Objects(*(np.concatenate(fields) for fields in zip(self, more, strict=True)))
