"""Looking through a dataset's folders."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from rrdata.utils import FileError

SPLITS = ("train", "val", "test", "test-dev", "test-challenge")
_SPLIT_WORD = re.compile(
    r"(?<![a-z])(train(?:ing)?|val(?:id(?:ation)?)?|test[-_ ]?(?:dev|challenge)|test(?:ing)?)(?![a-z])"
)
# Folders that hold a split's files: there is no dataset to find below them, and they can be huge.
_LEAVES = ("images", "labels", "annotations", "roadmap", "roadmaps")
_SEARCH_DEPTH = 3  # a download's folder, a split's, and the copy of it that unzipping makes


def split_name(text: str) -> str:
    """One of `SPLITS` if the text names it, as instances_train2017 does; else the text."""
    words = _SPLIT_WORD.findall(text.lower())
    if not words:
        return text
    return re.sub(r"ing$|id(ation)?$", "", re.sub(r"test[-_ ]?(?=dev|ch)", "test-", words[-1]))


def folders_near(root: Path) -> Iterator[Path]:
    """The root and the folders a few levels below it, the shallowest first."""
    level = [root]
    for _ in range(_SEARCH_DEPTH + 1):
        yield from level
        level = [
            child
            for folder in level
            if not find_folder(folder, "images") or folder == root
            for child in subfolders(folder)
            if child.name.lower() not in _LEAVES
        ]


def list_files(folder: Path, suffixes: Collection[str]) -> dict[str, str]:
    """Visible files' relative paths, sorted by name: the path without its suffix."""

    def refuse(error: OSError) -> None:
        raise error

    files: dict[str, str] = {}
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # A link back to a folder above would list its files over and over.
        here = Path(parent).resolve()
        folders[:] = [
            name for name in folders if is_visible(name) and not here.is_relative_to((here / name).resolve())
        ]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        for file in filter(is_visible, names):
            stem, dot, suffix = file.rpartition(".")
            if dot + suffix.lower() in suffixes:
                add_once(files, prefix + stem, prefix + file, folder)
    return dict(sorted(files.items()))


def add_once(files: dict[str, str], name: str, file: str, folder: Path) -> None:
    if files.setdefault(name, file) != file:
        raise FileError(
            folder / file, None, f"has the same name as {files[name]}, so both would claim one label file"
        )


def split_folders(home: Path, images: Path) -> list[tuple[str, Path]]:
    """Names and image folders: images/train and so on, or else images/ as the one split of `home`."""
    return as_splits(subfolders(images)) or [(split_name(home.name), images)]


def as_splits(folders: list[Path]) -> list[tuple[str, Path]]:
    """Every folder with its split's name; none if they are parts of one, as park/ and train_station/."""
    names = [split_name(folder.name) for folder in folders]
    plainly = any(_SPLIT_WORD.fullmatch(folder.name.lower().strip("0123456789-_ ")) for folder in folders)
    are_splits = plainly or {"train", "val"} <= set(names) or set(names) <= set(SPLITS)
    return list(zip(names, folders, strict=True)) if are_splits else []


def find_roadmaps(home: Path) -> Path | None:
    return find_folder(home, "roadmap", "roadmaps")


def tails(path: Path) -> list[Path]:
    """Ever shorter ends of a path, by which one from another machine is looked for."""
    return [Path(*path.parts[start:]) for start in range(1, len(path.parts))]


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    """The visible files directly in a folder."""
    names = sorted(name for name in os.listdir(folder) if name.lower().endswith(suffixes))  # noqa: PTH208
    return [folder / name for name in names if is_visible(name)]


def find_folder(parent: Path, *names: str) -> Path | None:
    """The subfolder with the first of these lower-case names, in any letter case."""
    folders = {child.name.lower(): child for child in subfolders(parent)}
    return next((folders[name] for name in names if name in folders), None)


def subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return sorted(Path(entry.path) for entry in entries if is_visible(entry.name) and entry.is_dir())


def absolute(path: str | os.PathLike[str]) -> Path:
    """Without `~` and `..`. Unlike `resolve`, it keeps a link's own name, which may say what the split is."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "lost+found"))
