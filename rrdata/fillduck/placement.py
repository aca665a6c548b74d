"""Finding free places on the road."""

import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Floats, Ints
from rrdata.roads import Spots
from rrdata.sample import Sample

MAX_SHRINKING, MAX_ENLARGING = 0.4, 1.6  # past these a patch looks falsely sharp, or blurred
_FOOTING = 0.4  # half-width of the base that must be on the road, in core widths
_GAP = np.array([-1, -1, 1, 1])  # a pixel between a patch and anything else absorbs rounding


def standing_on(spots: Spots, cores: Boxes, factors: Floats) -> Boxes:
    """Each core resized, with the middle of its base on its spot."""
    width, height = geometry.sizes(cores).T * factors
    x, y = spots.xy.T
    return np.array([x - width / 2, y - height, x + width / 2, y]).T


def first_free(sample: Sample, spots: Spots, cores: Boxes, rects: Boxes, factors: Floats, count: int) -> Ints:
    """Up to `count` candidates, in order, that stand on the road and cover nothing, each other included."""
    rects = rects + _GAP
    rows = (
        (factors >= MAX_SHRINKING)
        & (factors <= MAX_ENLARGING)
        & (spots.clearance >= _FOOTING * (cores[:, 2] - cores[:, 0]))
        & geometry.inside(rects, sample.unpadded)
    ).nonzero()[0]
    obstacles = np.concatenate([sample.boxes, sample.others, sample.ignored, sample.paste_rects])
    rows = rows[~geometry.touches(rects[rows], obstacles).any(axis=1)]

    free = rects[rows]
    taken: list[int] = []
    blocked = np.zeros(len(rows), bool)
    for turn, clashes in enumerate(geometry.touches(free, free)):
        if not blocked[turn]:
            taken.append(turn)
            if len(taken) == count:
                break
            blocked |= clashes
    return rows[taken]
