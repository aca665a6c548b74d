"""One split of a dataset, as a sequence of samples."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Self, overload

import numpy as np

from rrdata.arrays import Floats, Size
from rrdata.canvas import Canvas
from rrdata.errors import InputError
from rrdata.formats import visdrone
from rrdata.formats.layout import Split, find_folder, find_split, find_splits, list_files
from rrdata.formats.table import Table
from rrdata.objects import Annotations
from rrdata.photo import IMAGE_SUFFIXES, Photo
from rrdata.roads import sources
from rrdata.roads.roadmap import RoadMap
from rrdata.sample import Sample


class Dataset(Sequence[Sample]):
    """Samples in the order of their names. Files are read when a sample is asked for, pixels later still."""

    format = "visdrone"
    classes: tuple[str, ...] = visdrone.CLASSES

    def __init__(self, split: Split) -> None:
        self.split = split
        self._images = list_files(split.images, IMAGE_SUFFIXES)
        if not self._images:
            raise InputError(f"{split.images} holds no images")
        self.names = list(self._images)
        self._annotations = list_files(split.annotations, {".txt"}) if split.annotations else {}
        self._roadmaps = list_files(split.roadmaps, IMAGE_SUFFIXES) if split.roadmaps else {}
        self._check_pairing()

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Sample | Self:
        if isinstance(index, slice):
            part = copy.copy(self)
            part.names = self.names[index]
            return part
        name = self.names[index]
        photo = Photo(self.image_path(index))
        objects, ignored, others, _ = self.annotations(index, photo.size)
        if self.split.roadmaps and name in self._roadmaps:
            load = partial(sources.cached_file, self.split.roadmaps / self._roadmaps[name], photo)
        else:
            load = partial(sources.cached_estimate, photo, objects, ignored)
        return Sample.from_parts(
            name=name,
            classes=self.classes,
            canvas=Canvas.of(photo),
            roadmap=RoadMap.over(photo.size, load),
            objects=objects,
            ignored=ignored,
            others=others,
        )

    def __iter__(self) -> Iterator[Sample]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"Dataset({str(self.split.images.parent)!r}, {len(self)} images)"

    @property
    def labelled(self) -> bool:
        return bool(self._annotations)

    def require_labels(self, purpose: str) -> None:
        if not self.labelled:
            raise InputError(
                f"{self.split.images.parent} has no VisDrone annotations (annotations/NAME.txt), "
                f"which {purpose} needs"
            )

    def require_outside(self, out: Path) -> None:
        """Refuse an output folder whose files would become part of the dataset."""
        for folder in (self.split.images, self.split.annotations, self.split.roadmaps):
            if folder and out.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{out} is inside the dataset's {folder.name}/ folder; choose another")

    def image_path(self, index: int) -> Path:
        return self.split.images / self._images[self.names[index]]

    def names_by_id(self) -> dict[int, str]:
        """The image that each whole-number id in a COCO results file means."""
        return {int(name): name for name in self.names if name.isdecimal()}

    def annotations(self, index: int, size: Size) -> Annotations:
        """The usable labels of an image of this size."""
        return visdrone.usable_annotations(self._table(index), size)

    def rows(self, index: int) -> Floats:
        """(N, 8) annotation rows as written, with empty and repeated ones."""
        return self._table(index).values

    def _table(self, index: int) -> Table:
        if self.split.annotations is None or not self.labelled:
            return Table(self.image_path(index), np.zeros((0, 8)), [], [])
        return visdrone.read_annotation_table(self.split.annotations / self._annotations[self.names[index]])

    def _check_pairing(self) -> None:
        unlabelled = [name for name in self.names if name not in self._annotations]
        if self.labelled and unlabelled:
            raise InputError(
                f"{self.split.annotations}/{unlabelled[0]}.txt is missing (images without an annotation "
                f"file: {len(unlabelled)}); an image with no objects needs an empty one"
            )
        unmapped = sum(name not in self._roadmaps for name in self.names)
        if self.split.roadmaps and unmapped:
            warnings.warn(
                f"{self.split.roadmaps} has no road map for {unmapped} of {len(self)} images; "
                "theirs are estimated",
                stacklevel=4,
            )


def split_names(root: str | PathLike[str]) -> list[str]:
    return list(find_splits(Path(root).expanduser().absolute()))


def open_dataset(
    root: str | PathLike[str],
    split: str | None = None,
    *,
    roadmaps: str | PathLike[str] | None = None,
    default_split: str = "train",
) -> Dataset:
    """Open one split of a VisDrone dataset.

    Args:
        root: the dataset's root, or one split's folder.
        split: such as "train", "val" or "test-dev". Left out, it is the only split, or else `default_split`.
        roadmaps: a folder of road maps named like the images, in place of the split's own `roadmap/`.
    """
    found = find_split(Path(root).expanduser().absolute(), split, default_split)
    if roadmaps is not None:
        folder = Path(roadmaps).expanduser().absolute()
        if not folder.is_dir():
            raise InputError(f"the road map folder {roadmaps} does not exist")
        found = found._replace(roadmaps=find_folder(folder, "roadmap") or folder)
    return Dataset(found)
