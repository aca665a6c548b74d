"""One split of a dataset, as a sequence of samples."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self, overload

import numpy as np

from rrdata.formats import Annotations, Split, find_split, layout
from rrdata.geometry import Ints, Size
from rrdata.imaging import IMAGE_SUFFIXES, CachedPhoto, Photo, require_room
from rrdata.sample import Sample
from rrdata.utils import InputError, require_outside

AnyPath = str | PathLike[str]


class Dataset(Sequence[Sample]):
    """Samples in the order of their names. Files are read when a sample is asked for, pixels later still."""

    def __init__(self, split: Split, cache: Path | None = None) -> None:
        self._cache = cache
        self.split, self.names = split, list(split.images)
        self.format, self.classes, self.labelled = (
            split.labels.format,
            split.labels.classes,
            split.labels.present,
        )
        self._roadmaps = layout.list_files(split.roadmaps, IMAGE_SUFFIXES) if split.roadmaps else {}
        unmapped = sum(name not in self._roadmaps for name in self.names)
        if split.roadmaps and unmapped:
            message = (
                f"{split.roadmaps} has no road map for {unmapped} of {len(self)} images; theirs are estimated"
            )
            warnings.warn(message, stacklevel=3)

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | Ints) -> Self: ...
    def __getitem__(self, index: Any) -> Sample | Self:
        """A sample; or for a slice, indices or flags, that part of the dataset."""
        if isinstance(index, slice) or np.ndim(index):
            part = copy.copy(self)
            part.names = np.array(self.names, object)[index].tolist()
            return part
        name = self.names[index]
        path = self.image_path(index)
        photo = CachedPhoto(path, self._cache) if self._cache else Photo(path)
        objects, ignored, others, _ = self.annotations(index, photo.size)
        mapped = self._roadmaps.get(name)
        road = self.split.roadmaps / mapped if self.split.roadmaps and mapped else None
        return Sample.assemble(
            photo, objects, ignored=ignored, others=others, road=road, classes=self.classes, name=name
        )

    def __iter__(self) -> Iterator[Sample]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"Dataset({str(self.split.folder)!r}, {self.format}, {len(self)} images)"

    def image_path(self, index: int) -> Path:
        return self.split.folder / self.split.images[self.names[index]]

    def annotations(self, index: int, size: Size) -> Annotations:
        """The usable labels of an image of this size."""
        return self.split.labels.read(self.names[index], size)

    def thinned(self, count: int) -> Self:
        """At most `count` evenly spaced samples."""
        return self[:: -(-len(self) // count)]

    def require_labels(self, purpose: str) -> None:
        if not self.labelled:
            raise InputError(f"the images in {self.split.folder} have no annotations, which {purpose} needs")

    def require_outside(self, out: Path) -> None:
        """Refuse an output folder whose files would become part of the dataset."""
        shared = self.split.folder.parent if self.split.folder.parent.name.lower() == "images" else None
        require_outside(out, [shared, self.split.folder, *self.split.label_folders, self.split.roadmaps])


def open_dataset(
    root: AnyPath,
    split: str | None = None,
    *,
    roadmaps: AnyPath | None = None,
    cache: AnyPath | None = None,
    default_split: str = "train",
) -> Dataset:
    """Open one split of a VisDrone, YOLO or COCO dataset.

    Args:
        root: the dataset's root, one split's folder, a data.yaml or a COCO JSON file.
        split: such as "train", "val" or "test-dev". Left out, it is the only split, or else `default_split`.
        roadmaps: a folder of road maps named like the images, in place of the split's own `roadmap/`.
        cache: a folder in which to keep decoded pixels, at three bytes each. Its free space is checked now.
    """
    found = find_split(layout.absolute(root), split, default_split).open()
    for fault in found.labels.missing(list(found.images)):
        raise fault
    folder = None if cache is None else layout.absolute(cache)
    data = Dataset(with_roadmaps(found, roadmaps), folder)
    if folder:
        data.require_outside(folder)
        require_room(map(data.image_path, range(len(data))), folder)
    return data


def with_roadmaps(split: Split, roadmaps: AnyPath | None) -> Split:
    """Use the maps in a folder, or in its SPLIT/roadmap/ as `rrdata roadmap` writes them."""
    if roadmaps is None:
        return split
    folder = layout.absolute(roadmaps)
    if not folder.is_dir():
        raise InputError(f"the road map folder {roadmaps} does not exist")
    folder = layout.find_folder(folder, split.name.lower()) or folder
    return split._replace(roadmaps=layout.find_roadmaps(folder) or folder)
