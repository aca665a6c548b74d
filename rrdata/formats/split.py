"""What every format provides: a split's image files, and a reader of their labels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from rrdata.formats.annotations import Rows
from rrdata.geometry import Floats, Size
from rrdata.utils import FileError, InputError

MAX_CLASSES = 2000


class Labels(ABC):
    """A split's label files, before any class map."""

    format: str
    classes: tuple[str, ...]  # the files' own, in their order
    present: bool  # false for a split with no labels at all
    unused_parents: Collection[int] = ()  # positions of the classes that only group others
    image_ids: dict[str, int | str] | None = None  # by name, if the format numbers its images
    has_visdrone_rows = False

    @property
    def class_ids(self) -> Sequence[int]:
        """The number that the files give each class."""
        return range(len(self.classes))

    @abstractmethod
    def read(self, name: str, size: Size) -> Rows:
        """The rows of the image with this `name` and `size`."""

    def stated_size(self, name: str) -> Size | None:
        """The size of the image with this `name`, if the labels give it."""
        return None

    def visdrone_rows(self, name: str) -> Floats:
        """Eight columns of every row for the image with this `name`, which the official score needs."""
        raise InputError("the official protocol needs VisDrone's own annotation files; use --protocol coco")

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
    no_images: FileError | None = None  # set if only the labels were found
    notes: Sequence[str] = ()  # what the user should know of how it was read


class SplitLocation(NamedTuple):
    """A split that has been seen but not yet read."""

    name: str
    place: Path
    open: Callable[[], Split]


def class_name(written: object) -> str:
    return " ".join(str(written).split())


def checked_classes(names: Sequence[object], path: Path) -> tuple[str, ...]:
    classes = tuple(map(class_name, names))
    if not 0 < len(classes) <= MAX_CLASSES:
        raise FileError(path, None, f"{len(classes)} classes; there must be from 1 to {MAX_CLASSES}")
    if "" in classes:
        raise FileError(path, None, f"class {classes.index('')} has no name")
    if len(set(classes)) < len(classes):
        twice = next(name for name in classes if classes.count(name) > 1)
        raise FileError(path, None, f"two classes are called {twice!r}; classes are matched by name")
    return classes
