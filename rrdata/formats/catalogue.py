"""The formats, in the order in which a folder is searched for them."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rrdata.utils import InputError

if TYPE_CHECKING:
    from rrdata.formats.split import ImageFolder, SplitLocation
    from rrdata.formats.writer import Writer


class Format(NamedTuple):
    """A sub-package that offers `find_splits` and `Writer`. It loads on first use, as parsers are slow to."""

    name: str  # of the sub-package, and in `--format`
    expected: str  # what a message tells the user to bring
    suffixes: tuple[str, ...] = ()  # of the files that can stand for a dataset
    beside_images: bool = False  # whether it also offers `find_beside_images`

    def find_splits(self, root: Path) -> list[SplitLocation]:
        """The splits in or below the folder `root`, or that the file `root` describes."""
        found: list[SplitLocation] = import_module(f"rrdata.formats.{self.name}").find_splits(root)
        return found

    def find_beside_images(self, folders: list[ImageFolder]) -> list[SplitLocation]:
        """These `folders` as splits, if label files of this format lie among their images."""
        if not self.beside_images:
            return []
        found: list[SplitLocation] = import_module(f"rrdata.formats.{self.name}").find_beside_images(folders)
        return found


FORMATS = (
    # First, since converters leave their output beside VisDrone's own files, and lose the regions.
    Format("visdrone", "VisDrone's images/ and annotations/"),
    Format("yolo", "YOLO's data.yaml, obj.data or images/ and labels/", (".yaml", ".yml", ".data"), True),
    Format("coco", "a COCO JSON file", (".json",)),
    Format("voc", "Pascal VOC's XML files", beside_images=True),
)
FORMAT_NAMES = tuple(each.name for each in FORMATS)


def make_writer(name: str, classes: Sequence[str]) -> Writer:
    """A writer of the format called `name`, for a dataset with these `classes`."""
    if name not in FORMAT_NAMES:
        raise InputError(f"there is no format {name!r}; the formats are {', '.join(FORMAT_NAMES)}")
    writer: Writer = import_module(f"rrdata.formats.{name}").Writer(classes)
    return writer
