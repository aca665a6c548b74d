"""Finding a COCO dataset's JSON files, and the images that each lists."""

import os
import re
from functools import partial
from itertools import product
from pathlib import Path

from rrdata.formats import layout
from rrdata.formats.coco.reader import CocoLabels, mentions, read_coco
from rrdata.formats.split import Split, SplitLocation
from rrdata.utils import FileError

_LEADS_OUT = re.compile(r"^(?:/|\.\./|\w:)+")
_NOT_DETECTION = ("captions", "person_keypoints", "panoptic", "stuff")


def find_splits(root: Path) -> list[SplitLocation]:
    """The COCO file `root`; or those in or near that folder, or beside it if it is one split's images."""
    if root.is_file():
        return [_as_split(root, list(filter(Path.is_file, layout.sisters(root))))]
    folders = [
        each
        for folder in layout.folders_near(root)
        for each in (folder, layout.find_folder(folder, "annotations"))
        if each
    ]
    files = [file for folder in folders for file in _coco_files(folder)]
    if files or layout.split_name(root.name) not in layout.SPLITS:
        others = [file for each in layout.sisters(root) if each.is_dir() for file in _coco_files(each)]
        return [_as_split(file, files + others) for file in files]
    home = root.parent.parent if root.parent.name.lower() == "images" else root.parent
    beside = layout.find_folder(home, "annotations")
    files = _coco_files(beside) if beside else []
    splits = (_as_split(file, files) for file in files)
    return [split for split in splits if split.name == layout.split_name(root.name)]


def _as_split(path: Path, all_files: list[Path]) -> SplitLocation:
    home = path.parent.parent if path.parent.name.lower() == "annotations" else path.parent
    name = layout.split_name(path.stem)
    if name not in layout.SPLITS:
        name = layout.split_name(home.name)
    sisters = [file for file in all_files if file != path]
    return SplitLocation(name, path, partial(_open, name, path, home, sisters))


def _coco_files(folder: Path) -> list[Path]:
    def is_coco(file: Path) -> bool:
        # A split's file that is empty or has other keys must be refused by name, not passed over.
        return mentions(file, b'"images"', b'"file_name"') or (
            layout.is_split_name(file.stem.removeprefix("instances_"))
            and (mentions(file, b'"bbox"', b'"categories"') or not file.stat().st_size)
        )

    files = layout.files_in(folder, ".json")
    return [file for file in files if not file.name.lower().startswith(_NOT_DETECTION) and is_coco(file)]


def _open(name: str, path: Path, home: Path, sisters: list[Path]) -> Split:
    content = read_coco(path)
    files = [
        os.path.normpath(image["file_name"].replace("\\", "/").replace("\0", "")).replace(os.sep, "/")
        for image in content["images"]
    ]
    if not files:
        raise FileError(path, None, "lists no images")
    found = _locate(files, _image_folders(name, path, home))
    absent = FileError(path, None, f"its first image, {files[0]}, is not in {home} or its image folders")
    # Names become output paths, so they must not lead out of their folder.
    folder, files = found or (home, [_LEADS_OUT.sub("", file) for file in files])
    images: dict[str, str] = {}
    for file in files:
        layout.add_once(images, file.rpartition(".")[0] or file, file, folder)
    if len(images) < len(files):
        raise FileError(path, None, "lists an image twice")
    labels = CocoLabels(path, content, list(images), sisters)
    own = () if path.parent == home else (path.parent,)
    split = Split(name, home, folder, dict(sorted(images.items())), labels, own, layout.find_roadmaps(home))
    return split if found else split._replace(no_images=absent)


def _image_folders(name: str, path: Path, home: Path) -> list[Path]:
    """Where file names may start from, the likeliest first."""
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
    return list(filter(None, places))


def _locate(files: list[str], folders: list[Path]) -> tuple[Path, list[str]] | None:
    """A folder that holds all the images, and their paths in it. None if even the first is nowhere."""
    first = _start_of(files[0], folders)
    if first is None:
        return None
    # Images that were uploaded in several goes have several prefixes, so each folder is looked for anew.
    starts: dict[str, tuple[str, Path]] = {}
    located = []
    for file in files:
        parent = file.rpartition("/")[0]
        if parent not in starts:
            like_first = file.startswith(first[0]) and os.path.isfile(first[1] / file.removeprefix(first[0]))  # noqa: PTH113
            starts[parent] = first if like_first else _start_of(file, [first[1], *folders]) or first
        prefix, folder = starts[parent]
        located.append((folder, file.removeprefix(prefix)))
    if all(folder == first[1] and not _LEADS_OUT.match(file) for folder, file in located):
        return first[1], [file for _, file in located]
    paths = [layout.absolute(folder / file) for folder, file in located]
    common = Path(os.path.commonpath([each.parent for each in paths]))
    return common, [each.relative_to(common).as_posix() for each in paths]


def _start_of(file: str, folders: list[Path]) -> tuple[str, Path] | None:
    """The prefix to cut off, as Label Studio's paths on its server have, and the folder that has the rest."""
    prefixes = [file.removesuffix(tail.as_posix()) for tail in (Path(file), *layout.tails(Path(file)))]
    for prefix, folder in product(prefixes, folders):
        if os.path.isfile(folder / file.removeprefix(prefix)):  # noqa: PTH113  # it allows overlong names
            return prefix, folder
    return None
