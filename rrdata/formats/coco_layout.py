"""Finding a COCO dataset's JSON files, and the images that each lists."""

import mmap
import os
import re
from functools import partial
from itertools import product
from pathlib import Path

from pydantic import TypeAdapter

from rrdata.formats import layout
from rrdata.formats.coco import CocoFile, CocoLabels
from rrdata.formats.json_file import read_json
from rrdata.formats.split import Split, SplitLocation
from rrdata.utils import FileError

_NOT_DETECTION = ("captions", "person_keypoints", "panoptic", "stuff")


def find_splits(root: Path) -> list[SplitLocation]:
    """The COCO files in or near a folder, or beside it if it is one split's images."""
    folders = [
        each
        for folder in layout.folders_near(root)
        for each in (folder, layout.find_folder(folder, "annotations"))
        if each
    ]
    found = [as_split(file) for folder in folders for file in _coco_files(folder)]
    if found or layout.split_name(root.name) not in layout.SPLITS:
        return found
    home = root.parent.parent if root.parent.name.lower() == "images" else root.parent
    beside = layout.find_folder(home, "annotations")
    return [
        split
        for split in map(as_split, _coco_files(beside) if beside else [])
        if split.name == layout.split_name(root.name)
    ]


def as_split(path: Path) -> SplitLocation:
    home = path.parent.parent if path.parent.name.lower() == "annotations" else path.parent
    name = layout.split_name(path.stem)
    if name not in layout.SPLITS:
        name = layout.split_name(home.name)
    return SplitLocation(name, path, partial(_open, name, path, home))


def _coco_files(folder: Path) -> list[Path]:
    def is_coco(file: Path) -> bool:
        if file.name.lower().startswith(_NOT_DETECTION) or not file.stat().st_size:
            return False
        with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(b'"images"') >= 0 and content.find(b'"file_name"') >= 0

    return list(filter(is_coco, layout.files_in(folder, ".json")))


def _open(name: str, path: Path, home: Path) -> Split:
    content = read_json(path, TypeAdapter(CocoFile), "a COCO dataset")
    files = [
        os.path.normpath(image["file_name"].replace("\\", "/")).replace(os.sep, "/")
        for image in content["images"]
    ]
    if not files:
        raise FileError(path, None, "lists no images")
    found = _image_folder(name, path, home, files)
    absent = FileError(path, None, f"its first image, {files[0]}, is not in {home} or its image folders")
    folder, files = found or (home, files)
    images: dict[str, str] = {}
    for file in files:
        layout.add_once(images, file.rpartition(".")[0] or file, file, folder)
    if len(images) < len(files):
        raise FileError(path, None, "lists an image twice")
    labels = CocoLabels(path, content, list(images))
    own = () if path.parent == home else (path.parent,)
    split = Split(name, home, folder, dict(sorted(images.items())), labels, own, layout.find_roadmaps(home))
    return split if found else split._replace(no_images=absent)


def _image_folder(name: str, path: Path, home: Path, files: list[str]) -> tuple[Path, list[str]] | None:
    """The folder that file names start from, and the names made relative to a folder that holds them all."""
    inner = layout.find_folder(home, "images", "data")
    named = [
        folder
        for parent in filter(None, (home, inner))
        for folder in layout.subfolders(parent)
        if layout.split_name(folder.name) in (name, name.partition("-")[0])
        or path.stem.endswith(f"_{folder.name}")
    ]
    # val2017/ before val2014/ for instances_val2017.json.
    named.sort(key=lambda folder: folder.name.lower() not in path.stem.lower())
    places = [
        *(each for folder in named for each in (folder, layout.find_folder(folder, "images"))),
        inner,
        home,
        home.parent,
    ]
    # Tools such as Label Studio write their server's paths, so try the ends of the names too.
    first = Path(files[0])
    starts = [files[0].removesuffix(tail.as_posix()) for tail in (first, *layout.tails(first))]
    for start, folder in product(starts, filter(None, places)):
        if (folder / files[0].removeprefix(start)).is_file():
            files = [file.removeprefix(start) for file in files]
            if not any(re.match(r"/|\.\./|\w:", file) for file in files):
                return folder, files
            # Names become output paths, so they must not lead out of their folder.
            paths = [layout.absolute(folder / file) for file in files]
            common = Path(os.path.commonpath([each.parent for each in paths]))
            return common, [each.relative_to(common).as_posix() for each in paths]
    return None
