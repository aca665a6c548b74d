"""The labelled objects of one image: fields with one row a box, which always stay aligned."""

from typing import NamedTuple, Self

import numpy as np

from rrdata.geometry.arrays import Boxes, Flags, Ints, Texts


class Objects(NamedTuple):
    boxes: Boxes  # (N, 4) float32
    labels: Ints  # (N,) int64
    pasted: Flags
    truncated: Flags  # cut by the image's edge or by a crop
    occlusion: Ints  # 0 none, 1 up to half hidden, 2 more
    photos: Texts  # with `rows`, the photo and the object in it that the pixels come from
    rows: Ints

    @classmethod
    def plain(cls, boxes: Boxes, labels: Ints) -> Self:
        """Real, whole, unhidden objects of unknown origin, with these `boxes` and `labels`."""
        count = len(boxes)
        states = np.zeros(count, bool), np.zeros(count, bool), np.zeros(count, np.int64)
        return cls(boxes, labels, *states, np.full(count, ""), np.full(count, -1))

    def of_photo(self, name: str) -> Objects:
        """These as all the objects of the photo called `name`."""
        return self._replace(photos=np.full(len(self.boxes), name), rows=np.arange(len(self.boxes)))

    def select(self, rows: Flags | Ints) -> Objects:
        """Those at `rows`, which are flags or indices."""
        return Objects._make(field[rows] for field in self)

    def extended(self, more: Objects) -> Objects:
        """These, and then `more`."""
        return Objects(*(np.concatenate(fields) for fields in zip(self, more, strict=True)))
