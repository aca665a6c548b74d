"""Patches: rectangles of a picture, each with the objects that it labels."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Flags, Floats, Ints, Objects, Perspective, Texts, bases

_OWN_EVIDENCE = 0.4
_OUTWARDS = np.array([-1.0, -1, 1, 1])


class Patches(NamedTuple):
    """P patches of up to M objects, in the coordinates of the picture that each is cut from."""

    cores: Boxes  # (P, 4) bounding rectangles of the objects
    boxes: Floats  # (P, M, 4)
    labels: Ints  # (P, M); -1 where a patch has fewer objects
    occlusion: Ints  # (P, M)
    photos: Texts  # (P,) with `rows`, as in `Objects`
    rows: Ints  # (P, M)

    @classmethod
    def of_groups(cls, objects: Objects, members: Flags, width: int) -> Self:
        """One patch for each row of the (P, N) flags, which picks from 1 to `width` objects."""
        groups, picked = members.nonzero()
        rows = np.full((len(members), width), -1)
        rows[groups, np.arange(len(groups)) - groups.searchsorted(groups)] = picked
        return cls(
            geometry.enclose(objects.boxes, members).astype(np.float64),
            objects.boxes[rows],
            np.where(rows >= 0, objects.labels[rows], -1),
            objects.occlusion[rows],
            objects.photos[rows[:, 0]],
            objects.rows[rows],
        )

    @classmethod
    def none(cls, width: int) -> Self:
        slots = np.zeros((0, width), np.int64)
        return cls(
            np.zeros((0, 4)), np.zeros((0, width, 4), np.float32), slots, slots, np.zeros(0, "U1"), slots
        )

    @classmethod
    def joined(cls, parts: Sequence[Patches]) -> Self:
        return cls._make(np.concatenate(fields) for fields in zip(*parts, strict=True))

    def kinds(self, weights: Floats) -> Ints:
        """(P,) the class that each patch is drawn for: that of its object with the greatest weight."""
        heaviest = np.where(self.labels >= 0, weights[self.labels], -1).argmax(axis=1)
        return self.labels[np.arange(len(heaviest)), heaviest]

    def partly_hidden(self) -> Flags:
        """(P,) whether something outside the patch hides all its objects; a rider may hide a vehicle."""
        return ((self.occlusion == 0) & (self.labels >= 0)).sum(axis=1) == 0

    def levels(self, perspective: Perspective) -> Floats:
        """(P,) levels in their picture's `perspective`. Their own sizes hint at where it is wrong."""
        levels = perspective.level(bases(self.cores))
        if not perspective.coefficients.any():
            return levels
        filled = self.labels >= 0
        sizes = np.log(geometry.diagonals(self.boxes.reshape(-1, 4))).reshape(filled.shape)
        excess = (sizes - perspective.constants[perspective.labels.searchsorted(self.labels)]) * filled
        return levels + _OWN_EVIDENCE * (excess.sum(axis=1) / filled.sum(axis=1) - levels)

    def select(self, rows: Flags | Ints) -> Patches:
        return Patches._make(field[rows] for field in self)

    def objects_at(self, targets: Boxes) -> Objects:
        """The objects after each core is moved and resized to its target, offsets and all."""
        patch, slot = (self.labels >= 0).nonzero()
        scales = (geometry.sizes(targets) / geometry.sizes(self.cores))[patch, None]
        corners = (self.boxes[patch, slot].reshape(-1, 2, 2) - self.cores[patch, None, :2]) * scales
        boxes = (corners + targets[patch, None, :2]).reshape(-1, 4).astype(np.float32)
        everyone = np.ones(len(patch), bool)
        states = everyone, ~everyone, self.occlusion[patch, slot]
        return Objects(boxes, self.labels[patch, slot], *states, self.photos[patch], self.rows[patch, slot])


def margins(cores: Boxes) -> Floats:
    """(P,) widths of the border in which each patch fades out, which spares the object itself."""
    return 0.1 * np.sqrt(geometry.areas(cores)) + 1


def with_margins(cores: Boxes) -> Boxes:
    return cores + margins(cores)[:, None] * _OUTWARDS
