"""A YOLO dataset's YAML file. Only paths and names are read: a `download:` script is never run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rrdata.formats import layout
from rrdata.formats.split import MAX_CLASSES, checked_classes
from rrdata.formats.table import read_text
from rrdata.utils import FileError

_USUAL_FILES = ("data.yaml", "dataset.yaml", "data.yml")


class Description(NamedTuple):
    classes: tuple[str, ...]
    keypoints: bool
    home: Path
    splits: list[tuple[str, list[str]]]  # each one's name, and its entries as written
    places: dict[str, Path | None]  # where each entry is now


def find_yaml(folder: Path) -> Path | None:
    """The folder's dataset description, among any other YAML files."""
    files = layout.files_in(folder, ".yaml", ".yml")
    for usual in (file for name in _USUAL_FILES for file in files if file.name.lower() == name):
        return usual
    files = [file for file in files if all(key in file.read_bytes().lower() for key in (b"names", b"train"))]
    if len(files) > 1:
        raise FileError(files[0], None, f"{files[1].name} describes a dataset too; give the path of one")
    return files[0] if files else None


def read_yaml(path: Path) -> Description:
    content, splits = _load(path), []
    for key, entries in content.items():
        name = layout.split_name(key)
        if name in layout.SPLITS and key.replace("_", "-").startswith(name) and entries:
            entries = [str(entry) for entry in (entries if isinstance(entries, list) else [entries])]
            if name == "test" and layout.split_name(entries[0]).startswith("test-"):
                name = layout.split_name(entries[0])
            splits.append((name, entries))
    stated = layout.absolute(path.parent / Path(str(content.get("path", "."))).expanduser())
    # A copy of a dataset still names the original, so what lies beside the file comes first.
    bases = [stated, path.parent] if stated.is_relative_to(path.parent) else [path.parent, stated]
    exact = {entry: locate(entry, bases, moved=False) for _, entries in splits for entry in entries}
    guessed = {entry: place or locate(entry, bases) for entry, place in exact.items()}
    # A guess that lands on another entry's folder is wrong, and would mix the splits.
    taken = list(guessed.values())
    places = {
        entry: place if exact[entry] or taken.count(place) == 1 else None for entry, place in guessed.items()
    }
    first = next(filter(None, places.values()), path)
    home = next((base for base in bases if first.is_relative_to(base)), path.parent)
    return Description(_classes(content, path), "kpt_shape" in content, home, splits, places)


def locate(entry: str, bases: Sequence[Path], moved: bool = True) -> Path | None:
    """Where a listed path is now. With `moved`, one from another machine is looked for too."""
    path = Path(entry.strip().replace("\\", "/")).expanduser()
    # Roboflow writes ../train/images for a folder that lies beside the YAML file.
    exact = [Path(*path.parts[1:]), path] if path.parts[:1] == ("..",) and len(path.parts) > 1 else [path]
    tails = layout.tails(path) if moved else []
    # A bare images/ could be any split's, and a bare file name any folder's.
    tails = [tail for tail in tails if len(tail.parts) > 1 or tail.stem.lower().startswith(layout.SPLITS)]
    places = (base / relative for group in (exact, tails) for base in bases for relative in group)
    return next((layout.absolute(place) for place in places if place.exists()), None)


def _load(path: Path) -> dict[str, Any]:
    try:
        # BaseLoader builds only text, lists and tables: it runs nothing, and a class called "no" stays "no".
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise FileError(
            path, mark and mark.line + 1, f"not valid YAML: {getattr(error, 'problem', error)}"
        ) from error
    if not isinstance(content, dict):
        raise FileError(path, None, "expected keys such as train, val and names")
    return {
        key.strip().lower(): value for key, value in content.items() if value not in ("", "null", "~", "None")
    }


def _classes(content: dict[str, Any], path: Path) -> tuple[str, ...]:
    names, count = content.get("names"), str(content.get("nc", ""))
    if isinstance(names, dict):
        if set(names) != set(map(str, range(len(names)))):
            raise FileError(path, None, f"the keys of names must be 0 to {len(names) - 1}")
        names = [names[str(label)] for label in range(len(names))]
    elif names is None and count.isdecimal():
        names = list(range(min(int(count), MAX_CLASSES + 1)))
    if not isinstance(names, list):
        raise FileError(path, None, "expected the classes, as in `names: [car, bus]`")
    if count and count != str(len(names)):
        raise FileError(path, None, f"nc is {count}, but there are {len(names)} names")
    return checked_classes(names, path)
