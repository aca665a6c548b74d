"""Class names, and the text files that list them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from rrdata.formats import layout
from rrdata.formats.table import read_text
from rrdata.utils import FileError

MAX_CLASSES = 2000
# Endings, in the order of trust. Roboflow writes _darknet.labels and _classes.txt, and CVAT labelmap.txt.
NAME_FILES = ("classes.txt", "obj.names", ".names", ".labels", "_classes.txt", "labels.txt", "labelmap.txt")
_COMMENT = re.compile(r"^\s*#(?!\d+\s*$).*|\s#(?!\d).*|(?:^|\s)//.*")  # but "#1" or "pier #2 east" is a name


def class_name(written: object) -> str:
    """A name as it was `written`, with its spaces tidied."""
    return " ".join(str(written).split())


def checked_classes(names: Sequence[object], path: Path) -> tuple[str, ...]:
    """The `names` that the file at `path` gives, tidied. They must be distinct and not empty."""
    classes = tuple(map(class_name, names))
    if not 0 < len(classes) <= MAX_CLASSES:
        raise FileError(path, None, f"{len(classes)} classes; there must be from 1 to {MAX_CLASSES}")
    if "" in classes:
        raise FileError(path, None, f"class {classes.index('')} has no name")
    for name, count in Counter(classes).items():
        if count > 1:
            raise FileError(path, None, f"two classes are called {name!r}; classes are matched by name")
    return classes


def find_name_file(folders: Iterable[Path]) -> Path | None:
    """The list of class names in the first of these `folders` that has one."""
    for folder in filter(Path.is_dir, folders):
        files = layout.files_in(folder, *NAME_FILES)
        for wanted in NAME_FILES:
            named = [file for file in files if wanted in (file.name.lower(), file.suffix.lower())]
            if len(named) > 1:
                raise FileError(named[0], None, f"{named[1].name} lists classes too; keep only the right one")
            if named:
                return named[0]
    return None


def read_names(path: Path) -> tuple[str, ...]:
    """The classes in the file at `path`, one a line, past blank lines and comments."""
    lines = [_COMMENT.sub("", line).strip() for line in read_text(path).splitlines()]
    if path.name.lower() == "labelmap.txt":  # name:colour:parts:actions, with a background that is no class
        lines = [line.partition(":")[0] for line in lines if not line.startswith("background:")]
    return checked_classes(list(filter(None, lines)), path)
