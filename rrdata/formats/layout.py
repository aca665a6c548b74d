"""Looking through a dataset's folders."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from rrdata.utils import FileError

SPLITS = ("train", "val", "test", "test-dev", "test-challenge")
_SPLIT_WORD = re.compile(
    r"(?<![a-z])(train(?:ing)?|val(?:id(?:ation)?)?|test[-_ ]?(?:dev|challenge)|test(?:ing)?)(?![a-z])"
)
# Folders that hold a split's files: there is no dataset to find below them, and they can be huge.
_LEAVES = ("images", "jpegimages", "imagesets", "labels", "annotations", "roadmap", "roadmaps")
SEARCH_DEPTH = 3  # a download's folder, a split's, and the copy of it that unzipping makes


def split_name(text: str) -> str:
    """One of `SPLITS` if `text` names it, as instances_train2017 does; else the text."""
    words = _SPLIT_WORD.findall(text.lower())
    if not words:
        return text
    return re.sub(r"ing$|id(ation)?$", "", re.sub(r"test[-_ ]?(?=dev|ch)", "test-", words[-1]))


def is_split_name(text: str) -> bool:
    """Whether `text` is a split's name and nothing more, as Valid and train2017 are, and car_train is not."""
    return bool(_SPLIT_WORD.fullmatch(text.lower().strip("0123456789-_ ")))


def sisters(path: Path) -> list[Path]:
    """The other splits beside one split's folder or file: those whose names differ only in the split."""
    pattern, is_split = _SPLIT_WORD.subn("/", path.name.lower())
    beside = sorted(path.parent.glob("*")) if is_split else []
    return [each for each in beside if each != path and _SPLIT_WORD.sub("/", each.name.lower()) == pattern]


def folders_near(root: Path) -> Iterator[Path]:
    """`root` and the folders a few levels below it, the shallowest first."""
    level = [root]
    for _ in range(SEARCH_DEPTH + 1):
        yield from level
        level = [
            child
            for folder in level
            if not find_folder(folder, "images") or folder == root
            for child in subfolders(folder)
            if child.name.lower() not in _LEAVES
        ]


def list_files(folder: Path, suffixes: Collection[str], nested: bool = True) -> dict[str, str]:
    """The paths in `folder` of its visible files with these lower-case `suffixes`, by name and in its order.

    A name is the path without its suffix. Subfolders are searched if `nested`.
    """

    def refuse(error: OSError) -> None:
        raise error

    files: dict[str, str] = {}
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # A link back to a folder above would list its files over and over.
        here = Path(parent).resolve()
        folders[:] = [
            name
            for name in folders
            if nested and is_visible(name) and not here.is_relative_to((here / name).resolve())
        ]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        for file in filter(is_visible, names):
            stem, dot, suffix = file.rpartition(".")
            if dot + suffix.lower() in suffixes:
                add_once(files, prefix + stem, prefix + file, folder)
    return dict(sorted(files.items()))


class Paired(NamedTuple):
    """The label files in a folder."""

    files: dict[str, str]  # paths in the folder, by the image's name
    orphans: list[Path]  # those of no image


def pair_files(images: dict[str, str], folder: Path, suffix: str, nested: bool = True) -> Paired:
    """Give each image its label file: of its name, or else of one that differs only as systems spell names.

    Args:
        images: paths by name.
        folder: of the label files. It need not exist.
        suffix: theirs, in lower case.
        nested: whether to look in its subfolders too.
    """
    spare: dict[str, str] = {}
    if folder.is_dir():
        spare = list_files(folder, {suffix}, nested)
    files = {name: spare.pop(name) for name in images if name in spare}
    if spare and len(files) < len(images):
        # Another letter case, macOS's spelling of accents, or a.jpg.txt for a.jpg.
        alone = [name for name in images if name not in files]
        wanted = [(_loosely(text), name) for name in alone for text in (name, images[name])]
        claims, offers = Counter(key for key, _ in wanted), Counter(map(_loosely, spare))
        by_key = {_loosely(name): name for name in spare}
        for key, name in wanted:
            if key in by_key and name not in files:
                if claims[key] > 1 or offers[key] > 1:
                    raise FileError(
                        folder / spare[by_key[key]], None, "differs from another name only in case"
                    )
                files[name] = spare.pop(by_key[key])
    return Paired(files, [folder / file for file in spare.values()])


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def descend(folder: Path, relative: Path) -> Path:
    """`folder` / `relative`, in the letter case that it has on the disk, if it is there."""
    for part in relative.parts:
        elsewhere = folder.is_dir() and not (folder / part).is_dir() and find_folder(folder, part.lower())
        folder = elsewhere or folder / part
    return folder


def add_once(files: dict[str, str], name: str, file: str, folder: Path) -> None:
    """Note among `files` that `name` is this `file` in `folder`, unless another has that name."""
    if files.setdefault(name, file) != file:
        raise FileError(
            folder / file, None, f"has the same name as {files[name]}, so both would claim one label file"
        )


def split_folders(home: Path, images: Path) -> list[tuple[str, Path]]:
    """Names and folders: the train/ and so on in `images`, or else `images` as the one split of `home`."""
    return as_splits(subfolders(images)) or [(split_name(home.name), images)]


def as_splits(folders: list[Path]) -> list[tuple[str, Path]]:
    """The `folders` with their splits' names; none if they are parts of one, as park/ and train_station/."""
    names = [split_name(folder.name) for folder in folders]
    plainly = any(is_split_name(folder.name) for folder in folders)
    are_splits = plainly or {"train", "val"} <= set(names) or set(names) <= set(SPLITS)
    return list(zip(names, folders, strict=True)) if are_splits else []


def find_roadmaps(home: Path) -> Path | None:
    """The folder of road maps in `home`, if it has one."""
    return find_folder(home, "roadmap", "roadmaps")


def tails(path: Path) -> list[Path]:
    """Ever shorter ends of `path`, by which one from another machine is looked for."""
    return [Path(*path.parts[start:]) for start in range(1, len(path.parts))]


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    """The visible files directly in `folder` whose names end in one of these lower-case `suffixes`."""
    names = sorted(name for name in os.listdir(folder) if name.lower().endswith(suffixes))  # noqa: PTH208
    return [folder / name for name in names if is_visible(name)]


def find_folder(parent: Path, *names: str) -> Path | None:
    """The subfolder of `parent` with the first of these lower-case `names`, in any letter case."""
    folders = {child.name.lower(): child for child in subfolders(parent)}
    return next((folders[name] for name in names if name in folders), None)


def subfolders(folder: Path) -> list[Path]:
    """The visible folders directly in `folder`, sorted."""
    with os.scandir(folder) as entries:
        return sorted(Path(entry.path) for entry in entries if is_visible(entry.name) and entry.is_dir())


def absolute(path: str | os.PathLike[str]) -> Path:
    """`path` without `~` and `..`. Unlike `resolve`, it keeps a link's own name, which may name the split."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def is_visible(name: str) -> bool:
    """Whether a file or folder of this `name` is the user's, and not the system's."""
    return not name.startswith((".", "__MACOSX", "lost+found"))
