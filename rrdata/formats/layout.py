"""Finding a dataset's splits, and each image's files."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from rrdata.errors import InputError

_SPLIT_NAME = re.compile(r"(?:^|[-_ ])(train|val|test-dev|test-challenge|test)$")
_SEARCH_DEPTH = 3  # a download's folder, a split's, and the copy of it that unzipping makes


class Split(NamedTuple):
    name: str
    images: Path
    annotations: Path | None
    roadmaps: Path | None


def find_splits(root: Path) -> dict[str, Split]:
    """The splits under a dataset's root, or the one that `root` is."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder" if root.exists() else f"{root} does not exist")
    splits: dict[str, Split] = {}
    for split in _search(root, _SEARCH_DEPTH):
        if split.name in splits:
            both = f"{splits[split.name].images.parent} and {split.images.parent}"
            raise InputError(f"{both} are both the {split.name} split; give the folder of one")
        splits[split.name] = split
    if not splits:
        raise InputError(
            f"{root} holds no dataset: expected images/ and annotations/ in it or in its split folders, "
            "such as VisDrone2019-DET-train/ or train/"
        )
    return splits


def find_split(root: Path, name: str | None, default: str) -> Split:
    """The named split. With no name, the only one, or else `default`."""
    splits = find_splits(root)
    if len(splits) == 1:
        (only,) = splits.values()
        # A folder such as flight3/ does not say which split it is, so it may serve as any.
        if name is None or not _SPLIT_NAME.search(only.name):
            return only
    wanted = _split_name(name or default)
    if wanted not in splits:
        raise InputError(f"{root} has no {name or default} split; it has {', '.join(splits)}")
    return splits[wanted]


def list_files(folder: Path, suffixes: Collection[str]) -> dict[str, str]:
    """Visible files' relative paths, sorted by name: the path without its suffix."""

    def refuse(error: OSError) -> None:
        raise error

    files: dict[str, str] = {}
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = filter(_is_visible, folders)
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        for file in filter(_is_visible, names):
            stem, dot, suffix = file.rpartition(".")
            if dot + suffix.lower() in suffixes:
                if prefix + stem in files:
                    raise InputError(f"{folder}: {files[prefix + stem]} and {prefix + file} share one name")
                files[prefix + stem] = prefix + file
    return dict(sorted(files.items()))


def find_folder(parent: Path, *names: str) -> Path | None:
    """The subfolder with the first of these lower-case names, in any letter case."""
    folders = {child.name.lower(): child for child in _subfolders(parent)}
    return next((folders[name] for name in names if name in folders), None)


def _search(folder: Path, depth: int) -> list[Split]:
    images = find_folder(folder, "images")
    if images is not None:
        name = _split_name(Path(os.path.abspath(folder)).name)  # noqa: PTH100  # a link's own name counts
        annotations = find_folder(folder, "annotations")
        return [Split(name, images, annotations, find_folder(folder, "roadmap", "roadmaps"))]
    return [split for child in _subfolders(folder) for split in _search(child, depth - 1)] if depth else []


def _subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return sorted(Path(entry.path) for entry in entries if _is_visible(entry.name) and entry.is_dir())


def _split_name(text: str) -> str:
    name = re.sub(r"valid(ation)?$", "val", text.lower().replace("test_", "test-"))
    match = _SPLIT_NAME.search(name)
    return match[1] if match else name


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "lost+found"))
