"""A binary mask as horizontal runs: exact at any resolution, small, and quick to count and to draw from."""

from typing import NamedTuple, Self

import numpy as np

from rrdata.geometry import Flags, Ints, Size
from rrdata.utils import compiled


class Runs(NamedTuple):
    """Run i covers columns `starts[i]` to `ends[i] - 1` of row `rows[i]`, in a mask of `size`."""

    size: Size
    rows: Ints
    starts: Ints
    ends: Ints

    @classmethod
    def from_mask(cls, mask: Flags) -> Self:
        """The runs of an (H, W) `mask`."""
        height, width = mask.shape
        edges = np.empty((height, width + 1), bool)  # where a run starts or ends; the sides count as blank
        edges[:, 0], edges[:, -1] = mask[:, 0], mask[:, -1]
        np.not_equal(mask[:, 1:], mask[:, :-1], out=edges[:, 1:-1])
        rows, columns = np.divmod(np.flatnonzero(edges), width + 1)
        return cls((width, height), rows[::2], columns[::2], columns[1::2])

    def to_mask(self) -> Flags:
        """(H, W) flags."""
        width, height = self.size
        steps = np.zeros((height, width + 1), np.int8)
        steps[self.rows, self.starts] += 1
        steps[self.rows, self.ends] -= 1
        return steps.cumsum(axis=1, dtype=np.int8)[:, :width] > 0

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """The runs whose `to_bytes` gave `content`."""
        numbers = np.frombuffer(content, "<i4")
        return cls((int(numbers[0]), int(numbers[1])), *numbers[2:].reshape(3, -1))

    def to_bytes(self) -> bytes:
        """The size, rows, starts and ends as int32, for the cache."""
        return np.concatenate([self.size, self.rows, self.starts, self.ends]).astype("<i4").tobytes()

    @property
    def area(self) -> int:
        return int((self.ends - self.starts).sum())

    def inside(self, left: int, top: int, right: int, bottom: int) -> Runs:
        """The part from column `left` and row `top` up to column `right` and row `bottom`."""
        if (left, top, right, bottom) == (0, 0, *self.size):
            return self
        starts, ends = np.maximum(self.starts, left), np.minimum(self.ends, right)
        keep = (self.rows >= top) & (self.rows < bottom) & (ends > starts)
        return Runs(self.size, self.rows[keep], starts[keep], ends[keep])

    def outside(self, holes: Ints) -> Runs:
        """What is left without the (N, 4) `holes`, in whole xyxy cells."""
        holes = np.ascontiguousarray(holes, np.int64).reshape(-1, 4)
        # A hole splits at most one run in each of its rows.
        room = len(self.rows) + int((holes[:, 3] - holes[:, 1]).clip(0, self.size[1]).sum())
        runs = np.empty((3, room), np.int64)
        runs[:, : len(self.rows)] = self[1:]
        count = _cut(
            runs, len(self.rows), holes, np.full(self.size[1], -1, np.int64), np.empty(room, np.int64)
        )
        return Runs(self.size, *runs[:, :count])


@compiled("int64(int64[:, ::1], int64, int64[:, ::1], int64[::1], int64[::1])")
def _cut(runs: Ints, count: int, holes: Ints, first_in_row: Ints, next_in_row: Ints) -> int:
    """Cut the holes out of the first `count` runs, in place, and return how many there are then.

    A run that is hit keeps its left piece in place, and its right piece goes to the end. Each row's runs are
    linked in a list, so that a hole meets only those of its own rows.
    """
    rows, starts, ends = runs[0], runs[1], runs[2]
    for run in range(count):
        next_in_row[run], first_in_row[rows[run]] = first_in_row[rows[run]], run
    for hole in holes:
        left, right, old_count = hole[0], hole[2], count
        for row in range(max(hole[1], 0), min(hole[3], len(first_in_row))):
            run = first_in_row[row]
            while run >= 0:
                if starts[run] < ends[run] and starts[run] < right and ends[run] > left:
                    if ends[run] > right:
                        # New pieces keep the order of their runs, which `starts` holds for now.
                        piece = count
                        while piece > old_count and starts[piece - 1] > run:
                            starts[piece], ends[piece] = starts[piece - 1], ends[piece - 1]
                            piece -= 1
                        starts[piece], ends[piece] = run, ends[run]
                        count += 1
                    ends[run] = min(left, right)
                run = next_in_row[run]
        for piece in range(old_count, count):
            row = rows[starts[piece]]
            rows[piece], starts[piece] = row, right
            next_in_row[piece], first_in_row[row] = first_in_row[row], piece
    kept = 0
    for run in range(count):
        if ends[run] > starts[run]:
            rows[kept], starts[kept], ends[kept] = rows[run], starts[run], ends[run]
            kept += 1
    return kept
