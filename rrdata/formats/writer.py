"""What every format's writer provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rrdata.formats.annotations import Annotations
from rrdata.formats.numbering import CocoIds
from rrdata.geometry import Size

Files = Iterator[tuple[Path, str]]  # each one's path in the output folder, and its text


class WrittenImage(NamedTuple):
    """An image that is already in the output folder."""

    name: str
    suffix: str
    size: Size
    annotations: Annotations


class WrittenSplit(NamedTuple):
    """A split whose images are written, and whose labels are next."""

    name: str
    images: list[WrittenImage]
    labelled: bool
    ids: CocoIds  # of its source


class Writer(ABC):
    """A format's folders and label files, for a dataset with these `classes`."""

    keeps_regions = False
    keeps_others = False

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes

    @abstractmethod
    def image_folder(self, split: str) -> Path:
        """Where the images of the split called `split` go. An InputError if it can have no such split."""

    @abstractmethod
    def label_files(self, split: WrittenSplit) -> Files:
        """The files that label `split`."""

    def root_files(self, splits: Sequence[str]) -> Files:
        """The files that describe a whole dataset with these `splits`."""
        yield from ()
