"""What every format provides: a split's image files, and a reader of their labels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Flags, Floats, Ints, Objects, Size
from rrdata.utils import FileError

MAX_ROWS, MAX_REGIONS, MAX_CLASSES = 20_000, 500, 2000  # the first two are for one image
EMPTY_ROW = "dropped: the box has no area inside the image"
REPEATED_ROW = "dropped: the row repeats an earlier one"
IGNORED, OTHER = -1, -2  # in place of a label


class Annotations(NamedTuple):
    """What training uses of one image's labels."""

    objects: Objects
    ignored: Boxes
    others: Boxes
    dropped: Sequence[FileError] = ()  # rows left out


class Labels(ABC):
    format: str
    classes: tuple[str, ...]
    present: bool  # false for a split with no labels at all

    @abstractmethod
    def read(self, name: str, size: Size) -> Annotations:
        """The labels of the image with this name and size."""

    def missing(self, names: Sequence[str]) -> list[FileError]:
        """Label files that must exist and do not."""
        return []


class Split(NamedTuple):
    name: str
    home: Path  # the folder that holds the split
    folder: Path  # of its images
    images: dict[str, str]  # paths in that folder, by name
    labels: Labels
    label_folders: tuple[Path, ...] = ()
    roadmaps: Path | None = None
    orphans: Sequence[Path] = ()  # label files of no image


class SplitLocation(NamedTuple):
    """A split that has been seen but not yet read."""

    name: str
    place: Path
    open: Callable[[], Split]


def sort_rows(
    boxes: Floats,
    labels: Ints,
    size: Size,
    path: Path,
    fault: Callable[[int, str], FileError],
    truncated: Flags | bool = False,
    occlusion: Floats | int = 0,
) -> Annotations:
    """Clip xyxy rows to the image, drop empty and repeated ones, and part objects from the rest."""
    if len(boxes) > MAX_ROWS or np.count_nonzero(labels == IGNORED) > MAX_REGIONS:
        raise FileError(
            path, None, f"over the limit of {MAX_ROWS} boxes or {MAX_REGIONS} ignored regions an image"
        )
    clipped = geometry.clip(boxes, size).astype(np.float32)
    filled = geometry.has_area(clipped)
    keys = np.empty((len(boxes), 7))
    keys[:, :4], keys[:, 4], keys[:, 5], keys[:, 6] = boxes, labels, truncated, occlusion
    written = keys.view("V56").ravel().tolist()
    first = np.zeros(len(boxes), bool)
    first[list(dict(zip(written[::-1], range(len(boxes))[::-1], strict=True)).values())] = True
    usable = filled & first

    pasted = np.zeros(len(boxes), bool)
    # Half a pixel's slack, since normalised boxes that touch the edge round past it.
    truncated = truncated | ~geometry.inside(boxes, (-0.5, -0.5, size[0] + 0.5, size[1] + 0.5))
    objects = Objects(clipped, labels, pasted, truncated, keys[:, 6].astype(np.int64))
    return Annotations(
        objects.select(usable & (labels >= 0)),
        ignored=clipped[usable & (labels == IGNORED)],
        others=clipped[usable & (labels == OTHER)],
        dropped=[
            fault(row, REPEATED_ROW if filled[row] else EMPTY_ROW) for row in (~usable).nonzero()[0].tolist()
        ],
    )


def checked_classes(names: Sequence[object], path: Path) -> tuple[str, ...]:
    classes = tuple(" ".join(str(name).split()) for name in names)
    if not 0 < len(classes) <= MAX_CLASSES:
        raise FileError(path, None, f"{len(classes)} classes; there must be from 1 to {MAX_CLASSES}")
    if "" in classes:
        raise FileError(path, None, f"class {classes.index('')} has no name")
    if len(set(classes)) < len(classes):
        twice = next(name for name in classes if classes.count(name) > 1)
        raise FileError(path, None, f"two classes are called {twice!r}; classes are matched by name")
    return classes
