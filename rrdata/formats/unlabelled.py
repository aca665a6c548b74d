"""Folders of images that no format describes."""

from functools import partial
from pathlib import Path

from rrdata.formats import layout
from rrdata.formats.foreign import refuse_unread_labels
from rrdata.formats.split import ImageFolder, Split, SplitLocation
from rrdata.formats.visdrone.reader import VisDroneLabels
from rrdata.imaging import IMAGE_SUFFIXES


def image_folders(root: Path) -> list[ImageFolder]:
    """The images/ folders near `root`; or else its split folders, or itself, if they hold the images."""
    found = [
        ImageFolder(name, home, images)
        for home in layout.folders_near(root)
        if (top := layout.find_folder(home, "images"))
        for name, images in layout.split_folders(home, top)
    ]
    if found:
        return found
    holders = [each for each in (root, *layout.subfolders(root)) if layout.files_in(each, *IMAGE_SUFFIXES)]
    named = [folder for _, folder in layout.as_splits([folder for folder in holders if folder != root])]
    return [ImageFolder(layout.split_name(each.name), each, each) for each in named or [root][: len(holders)]]


def as_split(folder: ImageFolder) -> SplitLocation:
    """`folder` as a split like VisDrone's test-challenge: its classes, and no annotations."""
    return SplitLocation(folder.name, folder.images, partial(_open, folder))


def _open(folder: ImageFolder) -> Split:
    if folder.images.parent == folder.home:  # so whatever else is in its home is about these images
        refuse_unread_labels(folder.home, [folder.images])
    return folder.split(folder.list_images(), VisDroneLabels(folder.home, {}))
