"""What every format provides: a split's image files, and a reader of their labels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from rrdata.formats import layout
from rrdata.formats.annotations import Rows
from rrdata.geometry import Floats, Size
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.utils import FileError, InputError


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
        """The label files that must exist for the images with these `names`, and do not."""
        return []


class Split(NamedTuple):
    """A split's files."""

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
    held_out: dict[Path, Path] | None = None  # images that are left out, each with its twin in val


class SplitLocation(NamedTuple):
    """A split that has been seen but not yet read."""

    name: str
    place: Path
    open: Callable[[], Split]


class ImageFolder(NamedTuple):
    """A folder of images that may be a split."""

    name: str  # of that split
    home: Path  # the folder that holds the split
    images: Path

    def list_images(self) -> dict[str, str]:
        """Their paths in the folder, by name. There must be some."""
        files = layout.list_files(self.images, IMAGE_SUFFIXES)
        if not files:
            raise FileError(self.images, None, "holds no images")
        return files

    def split(self, images: dict[str, str], labels: Labels) -> Split:
        """The split of these `images` and `labels`, with any road maps that lie beside the folder."""
        roadmaps = layout.find_roadmaps(self.home) if self.images.parent == self.home else None
        return Split(self.name, self.home, self.images, images, labels, roadmaps=roadmaps)
