"""One pass over a split's annotation files and image headers: what it holds, and what is wrong with it."""

import hashlib
import os
from dataclasses import dataclass

import numpy as np

from rrdata import geometry
from rrdata.datasets.dataset import Dataset
from rrdata.geometry import Floats, Ints
from rrdata.imaging import read_size, require_whole
from rrdata.utils import FileError, InputError, with_bar

_FAULTS_SHOWN = 20


@dataclass(frozen=True)
class Survey:
    labels: Ints  # of every usable object
    sizes: Floats  # (objects, 2) width and height in pixels
    objects_per_image: Ints
    long_sides: Ints  # of the images
    ignored_regions: int
    others: int
    dropped: list[FileError]  # rows that are left out
    faults: list[FileError]  # files that cannot be read; they count as holding nothing
    fingerprint: str  # of names, sizes and labels; the same for a copy of the dataset elsewhere

    @property
    def typical_size(self) -> float:
        """The median of the objects' square roots of area, in pixels."""
        return float(np.median(np.sqrt(self.sizes.prod(axis=1))))

    def require_sound(self) -> None:
        if self.faults:
            shown = "".join(f"\n  {fault}" for fault in self.faults[:_FAULTS_SHOWN])
            more = "\n  `rrdata check` lists them all" if len(self.faults) > _FAULTS_SHOWN else ""
            raise InputError(f"files that cannot be used ({len(self.faults)}):{shown}{more}")


def survey(data: Dataset, thorough: bool = False) -> Survey:
    labels, sizes = [np.zeros(0, np.int32)], [np.zeros((0, 2), np.float32)]
    counts = np.zeros((len(data), 4), np.int64)
    dropped: list[FileError] = []
    faults: list[FileError] = []
    fingerprint = hashlib.sha256()
    for index in with_bar(range(len(data)), len(data), f"reading {data.split.name}"):
        path = data.image_path(index)
        try:
            size = read_size(path)
            require_whole(path, thorough)
            objects, ignored, others, left_out, _ = data.annotations(index, size)
        except FileError as fault:
            faults.append(FileError(fault.path, fault.line, fault.cause))  # without its traceback's frames
            continue
        labels.append(objects.labels.astype(np.int32))
        sizes.append(geometry.sizes(objects.boxes))
        counts[index] = len(objects.boxes), len(ignored), len(others), max(size)
        dropped += left_out
        fingerprint.update(os.fsencode(f"{data.names[index]}:{size}:{path.stat().st_size}"))
        # Stored runs hold this fingerprint, so these parts and their dtypes must not change.
        parts = objects.boxes, objects.labels, objects.pasted, objects.truncated, objects.occlusion
        fingerprint.update(b"|".join(part.tobytes() for part in (*parts, ignored, others)))
    return Survey(
        np.concatenate(labels),
        np.concatenate(sizes),
        objects_per_image=counts[:, 0],
        long_sides=counts[:, 3],
        ignored_regions=int(counts[:, 1].sum()),
        others=int(counts[:, 2].sum()),
        dropped=dropped,
        faults=faults,
        fingerprint=fingerprint.hexdigest()[:16],
    )
