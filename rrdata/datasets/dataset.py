"""One split of a dataset, as a sequence of samples."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self, overload

import numpy as np

from rrdata.datasets.records import Records
from rrdata.formats import (
    CATEGORY,
    DROPPED,
    IGNORED,
    OTHER,
    OTHERS,
    SCORE,
    Annotations,
    ClassMap,
    CocoIds,
    Split,
    layout,
    sort_rows,
)
from rrdata.geometry import Floats, Ints, Size
from rrdata.imaging import IMAGE_SUFFIXES, CachedPhoto, Photo, read_size
from rrdata.sample import Sample
from rrdata.utils import FileMemo, InputError, require_outside


class Dataset(Sequence[Sample]):
    """Samples in the order of their names. Files are read when a sample is asked for, pixels later still.

    Args:
        split: its files.
        class_map: what becomes of the files' classes. Left out, the defaults apply.
        cache: a folder in which to keep decoded pixels.
    """

    def __init__(self, split: Split, class_map: ClassMap | None = None, cache: Path | None = None) -> None:
        labels = split.labels
        self._cache, self._records = cache, Records()
        self._sizes: FileMemo[Size] = FileMemo()
        self.split, self.names = split, list(split.images)
        self.class_map = class_map or ClassMap.of(labels.classes, unused_parents=labels.unused_parents)
        self.format, self.classes, self.labelled = labels.format, self.class_map.classes, labels.present
        self._as_written = self.class_map.table.tolist() == [IGNORED, *range(OTHERS - 1), OTHER]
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
        if sample := self._records.get(name):
            return sample
        path = self.image_path(index)
        photo = CachedPhoto(path, self._cache) if self._cache else Photo(path)
        rows = self.split.labels.read(name, photo.size)
        objects, ignored, others, *_ = sort_rows(rows, self.class_map.table, photo.size)
        mapped = self._roadmaps.get(name)
        road = self.split.roadmaps / mapped if self.split.roadmaps and mapped else None
        sample = Sample.assemble(
            photo, objects, ignored=ignored, others=others, road=road, classes=self.classes, name=name
        )
        return self._records.keep(name, sample, road, [rows.path] if rows.path.name else [])

    def __iter__(self) -> Iterator[Sample]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"Dataset({str(self.split.folder)!r}, {self.format}, {len(self)} images)"

    @property
    def notes(self) -> list[str]:
        """What the user should know of how the split was read, such as a class that marks ignored regions."""
        by_the_format = self.has_visdrone_rows  # whose regions and others surprise nobody
        return [*self.split.notes, *(() if by_the_format else self.class_map.notes)]

    @property
    def source_ids(self) -> list[int]:
        """The number that the files give each of `class_map.source`."""
        return list(self.split.labels.class_ids)

    @property
    def has_visdrone_rows(self) -> bool:
        """Whether the labels are VisDrone's own files, which the official protocol needs."""
        return self.split.labels.has_visdrone_rows

    def coco_ids(self) -> CocoIds:
        """The ids that the whole split's images and classes have in any COCO file that is written."""
        return CocoIds.of(self.split, self.class_map)

    def image_path(self, index: int) -> Path:
        """The file of the image at `index`."""
        return self.split.folder / self.split.images[self.names[index]]

    def image_size(self, index: int) -> Size:
        """The width and height of the image at `index`: as its labels state, or else from its header."""
        name = self.names[index]
        return self.split.labels.stated_size(name) or self._sizes.read(
            name, lambda: self.image_path(index), read_size
        )

    def annotations(self, index: int, size: Size | None = None) -> Annotations:
        """The usable labels of the image at `index`, after the class map. `size` is its own, if known."""
        size = size or self.image_size(index)
        return sort_rows(self.split.labels.read(self.names[index], size), self.class_map.table, size)

    def visdrone_rows(self, index: int) -> Floats:
        """(N, 8) rows of the image at `index` as its VisDrone file has them, neither clipped nor thinned.

        Only the class map is applied: a category is a label plus 1, or 0 for a region, or past the classes
        (11 at least) for an other.
        """
        rows = self.split.labels.visdrone_rows(self.names[index])
        if self._as_written:
            return rows
        labels = self.class_map.table[rows[:, CATEGORY].astype(np.int64)]
        rows[(rows[:, CATEGORY] % OTHERS == 0) & (labels >= 0), SCORE] = 1
        rows[:, CATEGORY] = np.where(labels == OTHER, max(OTHERS, len(self.classes) + 1), labels + 1)
        return rows[labels != DROPPED]

    def thinned(self, count: int) -> Self:
        """At most `count` evenly spaced samples."""
        return self[:: -(-len(self) // count)]

    def require_labels(self, purpose: str) -> None:
        """Refuse a split with no annotations. `purpose` says in the message what needs them."""
        if not self.labelled:
            raise InputError(f"the images in {self.split.folder} have no annotations, which {purpose} needs")

    def require_outside(self, out: Path) -> None:
        """Refuse an output folder `out` whose files would become part of the dataset."""
        shared = self.split.folder.parent if self.split.folder.parent.name.lower() == "images" else None
        require_outside(out, [shared, self.split.folder, *self.split.label_folders, self.split.roadmaps])
