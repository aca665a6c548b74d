"""One pass over a split's annotation files and image headers: what it holds, and what is wrong with it."""

import hashlib
import os
from dataclasses import dataclass

import numpy as np

from rrdata import geometry
from rrdata.datasets.dataset import Dataset
from rrdata.formats import Annotations
from rrdata.geometry import Floats, Ints, Size
from rrdata.imaging import read_size, require_whole
from rrdata.utils import FileError, InputError, in_parallel, with_bar

_FAULTS_SHOWN = 20


@dataclass(frozen=True)
class Survey:
    """What `survey` found in a split."""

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
        """Refuse a split with files that cannot be read, naming them."""
        if self.faults:
            shown = "".join(f"\n  {fault}" for fault in self.faults[:_FAULTS_SHOWN])
            more = "\n  `rrdata check` lists them all" if len(self.faults) > _FAULTS_SHOWN else ""
            raise InputError(f"files that cannot be used ({len(self.faults)}):{shown}{more}")


def survey(data: Dataset, thorough: bool = False) -> Survey:
    """Read the labels and image headers of `data`. If `thorough`, decode the images too, to find damage."""

    def read(index: int) -> tuple[Size, Annotations] | FileError:
        path = data.image_path(index)
        try:
            size = read_size(path)
            require_whole(path, thorough)
            return size, data.annotations(index, size)
        except FileError as fault:
            return FileError(fault.path, fault.line, fault.cause)  # without its traceback's frames

    count, title = len(data), f"reading {data.split.name}"
    # Only decoding gains from threads.
    images = in_parallel(read, count, title) if thorough else with_bar(map(read, range(count)), count, title)
    labels, sizes = [np.zeros(0, np.int32)], [np.zeros((0, 2), np.float32)]
    counts = np.zeros((len(data), 4), np.int64)
    dropped: list[FileError] = []
    faults: list[FileError] = []
    fingerprint = hashlib.sha256()
    for index, found in enumerate(images):
        if isinstance(found, FileError):
            faults.append(found)
            continue
        path, (size, (objects, ignored, others, left_out, _)) = data.image_path(index), found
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
