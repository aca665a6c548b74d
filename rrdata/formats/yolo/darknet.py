"""Darknet's obj.data and its lists of images, as CVAT and Roboflow also write them."""

import re
from pathlib import Path

from rrdata.formats import layout
from rrdata.formats.names import read_names
from rrdata.formats.table import read_text
from rrdata.formats.yolo.description import Description, locate, locate_entries, written_path
from rrdata.utils import FileError

_SETTING = re.compile(r"(?:^|[\r\n])[ \t]*([\w-]+)[ \t]*=([^#\r\n]*)")


def find_data_file(folder: Path) -> Path | None:
    """The Darknet description in `folder`, among any other files that end in .data."""
    files = []
    for path in filter(Path.is_file, layout.files_in(folder, ".data")):
        with path.open("rb") as file:
            if re.search(rb"(?im)^\W*(classes|names)\s*=", file.read(4096)):
                files.append(path)
    if len(files) > 1:
        raise FileError(files[0], None, f"{files[1].name} describes a dataset too; give the path of one")
    return files[0] if files else None


def read_data_file(path: Path) -> Description:
    """The Darknet description at `path`. Its paths start from wherever Darknet was run."""
    written = ((key.lower(), value.strip().strip("\"'")) for key, value in _SETTING.findall(read_text(path)))
    settings = {key: value for key, value in written if value}
    bases = [path.parent, path.parent.parent]

    def beside(entry: str) -> Path | None:
        return locate(written_path(entry).name, bases[:1])

    splits = [
        (layout.split_name(key), [entry])
        for key, entry in settings.items()
        # CVAT also writes `night = data/night.txt` for a subset of any other name.
        if layout.is_split_name(key) or (key != "names" and entry.lower() == f"data/{key}.txt")
    ]
    places = {entry: beside(entry) or place for entry, place in locate_entries(splits, bases).items()}
    if len(set(places.values())) < len(places):  # train/list.txt and valid/list.txt are not the one beside it
        places = locate_entries(splits, bases)
    classes = None
    if "names" in settings:
        name_file = beside(settings["names"]) or locate(settings["names"], bases)
        if name_file is None or not name_file.is_file():
            raise FileError(path, None, f"the names are in {settings['names']}, which does not exist")
        classes = read_names(name_file)
        if (count := settings.get("classes", str(len(classes)))) != str(len(classes)):
            raise FileError(path, None, f"classes is {count}, but {name_file.name} has {len(classes)} names")
    return Description(path, classes, path.parent, splits, places)


def bare_lists(folder: Path) -> Description:
    """Lists such as train.txt and valid.txt in `folder`, which nothing describes."""
    files = [file for file in layout.files_in(folder, ".txt") if layout.is_split_name(file.stem)]
    splits = [(layout.split_name(file.stem), [file.name]) for file in files]
    return Description(folder, None, folder, splits, {file.name: file for file in files})
