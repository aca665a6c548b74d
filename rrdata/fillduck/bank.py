"""The donor bank: patches from many images in one memory-mapped file, and matching them to a scene."""

import io
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rrdata.fillduck.donors import ClassNorms
from rrdata.fillduck.patches import Patches
from rrdata.geometry import Flags, Floats, Ints, Pixels, Texts
from rrdata.utils import compiled

_POOL, _SHORTLIST = 160, 8  # donors of a class that are compared with a scene, and that are kept
# The differences that count as one unit of mismatch: of log size, tilt, log brightness and two log tints.
_TOLERANCES = np.array([0.45, 0.3, 0.45, 0.12, 0.15], np.float32)
_IDEAL_EXCESS = np.array([0.2, 0, 0, 0, 0])  # a larger donor is better, since shrinking keeps it sharp
_WORST_MISMATCH = 9.0


class Index(NamedTuple):
    """What is known of P patches, which are sorted by class. Coordinates are in each patch's own picture."""

    cores: Floats
    boxes: Floats
    labels: Ints
    occlusion: Ints
    photos: Texts
    rows: Ints
    kinds: Ints  # (P,) the class that a patch counts for: its rarest
    levels: Floats  # (P,) log size of objects there, relative to their classes' usual size
    looks: Floats  # (P, 5) as `scene_look` gives
    flaws: Floats  # (P,) mismatch with any scene
    shapes: Ints  # (P, 2) rows, columns
    class_sizes: Floats  # each label's usual log diagonal; NaN if it has no object
    class_counts: Ints  # each label's objects in the data
    lowest: Floats  # these two are the data's `ClassNorms`
    highest: Floats
    photo_names: Texts  # of all the data's photos
    photo_objects: Ints
    outliers: (
        Ints  # (K, 3) the photo, row and label of each object that is odd for its class, the oddest first
    )


class DonorBank:
    """Workers share its pages, and it pickles as a path."""

    def __init__(self, content: bytes | Path) -> None:
        self._content = content
        data = (
            np.memmap(content, mode="r").view(np.ndarray)
            if isinstance(content, Path)
            else np.frombuffer(content, np.uint8)
        )
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        with np.load(io.BytesIO(data[8:start].tobytes()), allow_pickle=False) as arrays:
            self.index = Index(**arrays)
        self._pixels = data[start:]
        self._ends = 3 * self.index.shapes.prod(axis=1).cumsum()
        self.patches = Patches._make(self.index[: len(Patches._fields)])
        self.norms = ClassNorms(self.index.lowest, self.index.highest)
        self._scaled_looks = self.index.looks / _TOLERANCES
        self._starts = np.append(np.unique(self.index.kinds, return_index=True)[1], len(self))

    @staticmethod
    def pack(index: Index, pictures: list[Pixels]) -> bytes:
        header = io.BytesIO()
        np.savez(header, **index._asdict())
        return b"".join(
            [header.tell().to_bytes(8, "little"), header.getvalue(), *(p.tobytes() for p in pictures)]
        )

    def __len__(self) -> int:
        return len(self.index.kinds)

    def __reduce__(self) -> tuple[Any, ...]:
        return DonorBank, (self._content,)

    @property
    def usable(self) -> Flags:
        """Which donors are clear enough to suit any scene at all."""
        return self.index.flaws < _WORST_MISMATCH

    def picture(self, row: int) -> Pixels:
        (rows, columns), end = self.index.shapes[row].tolist(), int(self._ends[row])
        return self._pixels[end - 3 * rows * columns : end].reshape(rows, columns, 3)

    def shortlist(self, look: Floats, allowed: Flags, rng: np.random.Generator) -> Ints:
        """Rows of a few `allowed` donors of each class whose size, viewing angle and light suit a `look`."""
        wanted = ((look + _IDEAL_EXCESS) / _TOLERANCES).astype(np.float32)
        rows = np.full((len(self._starts) - 1, _SHORTLIST), -1)
        draws, mismatches = rng.random((len(rows), _POOL)), np.full(rows.shape, _WORST_MISMATCH)
        _keep_best(
            self._scaled_looks, self.index.flaws, allowed, self._starts, wanted, draws, mismatches, rows
        )
        return rows[rows >= 0]


@compiled(
    "void(float32[:, ::1], float32[::1], boolean[::1], int64[::1], float32[::1], float64[:, ::1], "
    "float64[:, ::1], int64[:, ::1])",
    allocates=False,
)
def _keep_best(
    looks: Floats,
    flaws: Floats,
    allowed: Flags,
    starts: Ints,
    wanted: Floats,
    draws: Floats,
    mismatches: Floats,
    rows: Ints,
) -> None:
    """Fill each class's `rows` and `mismatches`, the best first, from a pool that its `draws` choose."""
    for kind in range(len(rows)):
        # One donor from each of equal stretches of the class, or all of them, so that none comes twice.
        count = starts[kind + 1] - starts[kind]
        pool = count if count < _POOL else _POOL
        for turn in range(pool):
            first, end = turn * count // pool, (turn + 1) * count // pool
            row = starts[kind] + first + int(draws[kind, turn] * (end - first))
            mismatch, place = flaws[row], rows.shape[1]
            for feature in range(len(wanted)):
                mismatch += (looks[row, feature] - wanted[feature]) * (looks[row, feature] - wanted[feature])
            while allowed[row] and place and mismatch < mismatches[kind, place - 1]:
                place -= 1
                if place + 1 < rows.shape[1]:
                    mismatches[kind, place + 1], rows[kind, place + 1] = (
                        mismatches[kind, place],
                        rows[kind, place],
                    )
                mismatches[kind, place], rows[kind, place] = mismatch, row


def scene_look(level: float, tilt: float, ground: Iterable[float]) -> Floats:
    """What a donor and a scene are compared on: size, viewing angle, and the RGB ground's light."""
    red, green, blue = (math.log(channel + 8) for channel in ground)
    return np.array([level, math.atan(tilt), (red + 2 * green + blue) / 4, red - green, blue - green])
