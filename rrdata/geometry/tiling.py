"""Cutting a large picture into overlapping tiles."""

from itertools import pairwise, product
from typing import NamedTuple

from rrdata.geometry.arrays import Size


class TileSpan(NamedTuple):
    """Along one axis, in pixels: a tile sees `start` to `end` and owns `own_start` to `own_end`."""

    start: int
    end: int
    own_start: int
    own_end: int


def tiles(size: Size, side: int, overlap: int, snug_to: int | None = None) -> list[tuple[TileSpan, TileSpan]]:
    """The columns and rows of each tile of a picture of `size`.

    Tiles are at most `side` long, neighbours share `overlap` or more, and owned parts cover the picture once.

    With `snug_to`, tiles start on multiples of it and are no larger than they need be. `side` and `overlap`
    must then be multiples of it too.
    """
    columns, rows = (_spans(length, side, overlap, snug_to) for length in size)
    return list(product(columns, rows))


def _spans(length: int, side: int, overlap: int, snug_to: int | None) -> list[TileSpan]:
    if length <= side:
        return [TileSpan(0, length, 0, length)]
    count = -(-(length - overlap) // (side - overlap))
    if snug_to:
        step = -(-(length - overlap) // (count * snug_to)) * snug_to
        side, starts = step + overlap, list(range(0, length - overlap, step))
    else:
        starts = [turn * (length - side) // (count - 1) for turn in range(count)]
    seams = [0, *((start + side + after) // 2 for start, after in pairwise(starts)), length]
    return [
        TileSpan(start, min(start + side, length), *own)
        for start, own in zip(starts, pairwise(seams), strict=True)
    ]
