"""Cutting a large picture into overlapping tiles, each of which answers for its own part."""

from itertools import pairwise, product
from typing import NamedTuple

from rrdata.arrays import Size

_ALIGNMENT = 32  # tiles start on the coarsest feature grid, so neighbours compute the same cells alike
_MAX_MARGIN = 256


class Span(NamedTuple):
    """Along one axis, in pixels: a tile sees `start` to `end` and owns `own_start` to `own_end`."""

    start: int
    end: int
    own_start: int
    own_end: int


def tiles(size: Size, longest: int) -> list[tuple[Span, Span]]:
    """Each tile's columns and rows. The owned parts cover the picture exactly once."""
    return list(product(_spans(size[0], longest), _spans(size[1], longest)))


def _spans(length: int, longest: int) -> list[Span]:
    if length <= longest:
        return [Span(0, length, 0, length)]
    margin = min(longest // 4, _MAX_MARGIN)
    count = -(-(length - 2 * margin) // (longest - 2 * margin))
    step = -(-(length - 2 * margin) // (count * _ALIGNMENT)) * _ALIGNMENT
    edges = [0, *range(margin + step, length - margin, step), length]
    return [
        Span(max(start - margin, 0), min(end + margin, length), start, end) for start, end in pairwise(edges)
    ]
