"""From a YOLO split's folders and lists to its images and their label files."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rrdata.formats import layout
from rrdata.formats.names import NAME_FILES
from rrdata.formats.table import read_text
from rrdata.formats.yolo.description import locate
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.utils import FileError


class SplitFiles(NamedTuple):
    """A split's files, before anything in them is read."""

    folder: Path  # that holds all the images
    images: dict[str, str]  # paths in that folder, by name
    labels: dict[str, str]  # whole paths, by the image's name
    label_folders: tuple[Path, ...]
    orphans: list[Path]


def gather(sources: list[Path], home: Path) -> SplitFiles:
    """The files of the `sources`: folders, lists of images, or images. Listed paths may start from `home`."""
    by_parent: dict[str, list[str]] = defaultdict(list)  # text, since there can be millions
    for source in sources:
        for parent, file in map(os.path.split, _image_files(source, home)):
            by_parent[parent].append(file)
    folder = Path(os.path.commonpath([*by_parent, *filter(Path.is_dir, sources)] or [home]))
    images: dict[str, str] = {}
    labels: dict[str, str] = {}
    label_folders, orphans = [], []
    for parent, files in by_parent.items():
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        stems = {file.rpartition(".")[0]: file for file in files}
        for file in files:
            layout.add_once(images, prefix + file.rpartition(".")[0], prefix + file, folder)
        label_folders.append(own := label_folder(Path(parent)))
        paired = layout.pair_files(stems, own, ".txt", nested=False)
        labels |= {prefix + stem: f"{own}{os.sep}{file}" for stem, file in paired.files.items()}
        orphans += [path for path in paired.orphans if not path.name.lower().endswith(NAME_FILES)]
    # A list may leave images out on purpose, and then their labels are no orphans.
    orphans = sorted(orphans) if all(map(Path.is_dir, sources)) else []
    return SplitFiles(folder, dict(sorted(images.items())), labels, tuple(label_folders), orphans)


def label_folder(images: Path) -> Path:
    """The last images/ in the path `images` becomes labels/. Without one, labels lie beside the images."""
    for folder in (images, *images.parents):
        if folder.name.lower() in ("images", "jpegimages"):
            labels = layout.find_folder(folder.parent, "labels")
            return layout.descend(labels, images.relative_to(folder)) if labels else images
    return images


def _image_files(source: Path, home: Path) -> Iterator[str]:
    if source.is_dir():
        files = layout.list_files(source, IMAGE_SUFFIXES).values()
        yield from (os.path.normpath(f"{source}/{file}") for file in files)
    elif source.suffix.lower() in IMAGE_SUFFIXES:
        yield str(source)
    else:
        yield from _listed_images(source, home)


def _listed_images(source: Path, home: Path) -> Iterator[str]:
    bases = list(dict.fromkeys([source.parent, home]))
    guesses: dict[Path, str] = {}
    for line, entry in enumerate(read_text(source).splitlines(), 1):
        entry = entry.strip().strip('"')
        if not entry or entry.startswith("# "):
            continue
        image = locate(entry, bases, moved=False)
        if image is None and (image := locate(entry, bases)) and guesses.setdefault(image, entry) != entry:
            raise FileError(source, line, f"{entry} and {guesses[image]} would both be {image}")
        if image is None or image.suffix.lower() not in IMAGE_SUFFIXES:
            raise FileError(source, line, f"there is no image {entry[:200]}")
        yield str(image)
