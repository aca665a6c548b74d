"""The donor bank: patches from many images in one memory-mapped file, and matching them to a scene."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rrdata.fillduck.donors import ClassNorms
from rrdata.fillduck.patches import Patches
from rrdata.geometry import Flags, Floats, Ints, Pixels, Texts
from rrdata.imaging import Canvas

_POOL, _SHORTLIST = 160, 8  # donors of a class that are compared with a scene, and that are kept
# The differences that count as one unit of mismatch: of log size, tilt, log brightness and two log tints.
_TOLERANCES = np.array([0.45, 0.3, 0.45, 0.12, 0.15], np.float32)
_SHRINK = 0.2  # a donor this much larger in log size is ideal, since shrinking keeps it sharp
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
        self._kinds, self._firsts, self._counts = np.unique(
            self.index.kinds, return_index=True, return_counts=True
        )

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

    def canvas(self, row: int) -> Canvas:
        (rows, columns), end = self.index.shapes[row].tolist(), int(self._ends[row])
        return Canvas.of(self._pixels[end - 3 * rows * columns : end].reshape(rows, columns, 3))

    def shortlist(self, look: Floats, allowed: Flags, rng: np.random.Generator) -> Ints:
        """Rows of a few `allowed` donors of each class whose size, viewing angle and light suit a `look`."""
        # One donor from each of equal stretches of the class, or all of them, so that none comes twice.
        counts = self._counts[:, None]
        turns = (np.arange(_POOL) + rng.random((len(counts), _POOL))) * np.maximum(counts / _POOL, 1)
        pool = self._firsts[:, None] + np.minimum(turns.astype(int), counts - 1)
        wanted = (look + np.array([_SHRINK, 0, 0, 0, 0])) / _TOLERANCES
        differences = self._scaled_looks.take(pool, axis=0) - wanted.astype(np.float32)
        mismatch = np.einsum("cpf,cpf->cp", differences, differences) + self.index.flaws[pool]
        mismatch[(turns >= counts) | ~allowed[pool]] = np.inf
        worst = np.minimum(
            np.partition(mismatch, _SHORTLIST - 1)[:, _SHORTLIST - 1 : _SHORTLIST], _WORST_MISMATCH
        )
        return pool[mismatch <= worst]


def scene_look(level: ArrayLike, tilt: float, ground: ArrayLike) -> Floats:
    """What a donor and a scene are compared on: size, viewing angle, and the RGB ground's light."""
    red, green, blue = np.log(np.add(ground, 8.0))
    return np.array([level, np.arctan(tilt), (red + 2 * green + blue) / 4, red - green, blue - green])
