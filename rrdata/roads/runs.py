"""A binary mask as horizontal runs: exact at any resolution, small, and quick to count and to draw from."""

from typing import NamedTuple, Self

import numpy as np

from rrdata.geometry import Flags, Ints, Size


class Runs(NamedTuple):
    """Run i covers columns `starts[i]` to `ends[i] - 1` of row `rows[i]`, in a mask of `size`."""

    size: Size
    rows: Ints
    starts: Ints
    ends: Ints

    @classmethod
    def from_mask(cls, mask: Flags) -> Self:
        height, width = mask.shape
        # A blank column ends each row, so that runs do not join across rows.
        flat = np.zeros(height * (width + 1) + 1, bool)
        flat[1:].reshape(height, width + 1)[:, :width] = mask
        changes = np.flatnonzero(flat[1:] != flat[:-1])
        rows, columns = np.divmod(changes, width + 1)
        return cls((width, height), rows[::2], columns[::2], columns[1::2])

    def to_mask(self) -> Flags:
        width, height = self.size
        steps = np.zeros((height, width + 1), np.int8)
        steps[self.rows, self.starts] += 1
        steps[self.rows, self.ends] -= 1
        return steps.cumsum(axis=1, dtype=np.int8)[:, :width] > 0

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        numbers = np.frombuffer(content, "<i4")
        return cls((int(numbers[0]), int(numbers[1])), *numbers[2:].reshape(3, -1))

    def to_bytes(self) -> bytes:
        return np.concatenate([self.size, self.rows, self.starts, self.ends]).astype("<i4").tobytes()

    @property
    def area(self) -> int:
        return int((self.ends - self.starts).sum())

    def inside(self, left: int, top: int, right: int, bottom: int) -> "Runs":
        if (left, top, right, bottom) == (0, 0, *self.size):
            return self
        starts, ends = np.maximum(self.starts, left), np.minimum(self.ends, right)
        keep = (self.rows >= top) & (self.rows < bottom) & (ends > starts)
        return Runs(self.size, self.rows[keep], starts[keep], ends[keep])

    def outside(self, left: int, top: int, right: int, bottom: int) -> "Runs":
        # A run that is hit keeps its left piece in place; its right piece goes to the end.
        hit = (self.rows >= top) & (self.rows < bottom) & (self.starts < right) & (self.ends > left)
        rows = np.concatenate([self.rows, self.rows[hit]])
        starts = np.concatenate([self.starts, np.maximum(self.starts[hit], right)])
        ends = np.concatenate([np.where(hit, left, self.ends), self.ends[hit]])
        keep = ends > starts
        return Runs(self.size, rows[keep], starts[keep], ends[keep])
