"""A YOLO dataset's YAML file. Only paths and names are read: a `download:` script is never run."""

import os
import re
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from rrdata.formats import layout
from rrdata.formats.names import MAX_CLASSES, checked_classes
from rrdata.formats.table import read_text
from rrdata.formats.yolo.description import Description, Entries, locate, locate_entries, written_path
from rrdata.utils import FileError

_USUAL_FILES = ("data.yaml", "dataset.yaml", "data.yml")


def find_yaml(folder: Path) -> Path | None:
    """The dataset description in `folder`, among any other YAML files."""
    files = layout.files_in(folder, ".yaml", ".yml")
    for usual in (file for name in _USUAL_FILES for file in files if file.name.lower() == name):
        return usual
    files = [file for file in files if all(key in file.read_bytes().lower() for key in (b"names", b"train"))]
    if len(files) > 1:
        raise FileError(files[0], None, f"{files[1].name} describes a dataset too; give the path of one")
    return files[0] if files else None


def read_yaml(path: Path) -> Description:
    """The description in the YAML file at `path`."""
    content, splits = _load(path), Entries()
    for key, value in content.items():
        name = layout.split_name(key)
        if name in layout.SPLITS and key.replace("_", "-").startswith(name) and value:
            entries = _texts(value if isinstance(value, list) else [value], key, path)
            if name == "test" and layout.split_name(entries[0]).startswith("test-"):
                name = layout.split_name(entries[0])
            splits.append((name, entries))
    (stated,) = _texts([content.get("path", ".")], "path", path)
    bases, notes = _bases(path, written_path(stated), [entry for _, entries in splits for entry in entries])
    places = locate_entries(splits, bases)
    first = next(filter(None, places.values()), path)
    home = next((base for base in bases if first.is_relative_to(base)), path.parent)
    return Description(path, _classes(content, path), home, splits, places, "kpt_shape" in content, notes)


def _bases(path: Path, stated: Path, entries: list[str]) -> tuple[list[Path], list[str]]:
    """The folders that the entries start from, and a note if `path:` also leads to another dataset."""
    here, there = path.parent, layout.absolute(path.parent / stated)
    # A copy of a dataset still names the original, so what lies beside the file comes first.
    near = [there, here] if there.is_relative_to(here) else [here, there]
    as_ultralytics = [] if stated == Path() else [Path.cwd(), *_ultralytics_datasets()]
    moved = [here / tail for tail in layout.tails(stated)]
    candidates = [*near, *(layout.absolute(folder / stated) for folder in as_ultralytics), *moved]
    for entry in entries:
        found = {base: place for base in candidates if (place := locate(entry, [base], moved=False))}
        if found:
            base, used = next(iter(found.items()))
            others = [place for place in found.values() if not place.samefile(used)]
            notes = [
                f"{path}: using {used}, and not {other}, which it could also mean" for other in others[:1]
            ]
            return near if base in near else [base, here], notes
    return near, []


def _ultralytics_datasets() -> list[Path]:
    """Where Ultralytics looks for a relative `path:`: the folder in its settings, or else its default."""
    folder = os.environ.get("YOLO_CONFIG_DIR") or platformdirs.user_config_dir(roaming=True)
    settings = Path(folder, "Ultralytics", "settings.json").expanduser()
    if settings.is_file() and isinstance(datasets := _load_settings(settings).get("datasets_dir"), str):
        return [Path(datasets)]
    return [Path.cwd() / "datasets"]


def _load_settings(path: Path) -> dict[str, Any]:
    from pydantic import TypeAdapter

    from rrdata.formats.json_file import read_json

    return read_json(path, TypeAdapter(dict[str, Any]), "Ultralytics' settings")


def _load(path: Path) -> dict[str, Any]:
    try:
        # BaseLoader builds only text, lists and tables: it runs nothing, and a class called "no" stays "no".
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise FileError(
            path, mark and mark.line + 1, f"not valid YAML: {getattr(error, 'problem', error)}"
        ) from error
    except RecursionError as error:
        raise FileError(path, None, "not valid YAML: it is nested too deeply") from error
    if not isinstance(content, dict):
        raise FileError(path, None, "expected keys such as train, val and names")
    return {
        key.strip().lower(): value for key, value in content.items() if value not in ("", "null", "~", "None")
    }


def _texts(values: list[Any], key: str, path: Path) -> list[str]:
    """Nested values are refused, not spelled out: aliases can make them astronomically long."""
    if not all(isinstance(value, str) for value in values):
        raise FileError(path, None, f"{key} holds a list or table where text belongs")
    return values


def _classes(content: dict[str, Any], path: Path) -> tuple[str, ...]:
    names, (count,) = content.get("names"), _texts([content.get("nc", "")], "nc", path)
    if isinstance(names, dict):
        if set(names) != set(map(str, range(len(names)))):
            raise FileError(path, None, f"the keys of names must be 0 to {len(names) - 1}")
        names = [names[str(label)] for label in range(len(names))]
    elif names is None and re.fullmatch(r"\d{1,9}", count):
        names = list(map(str, range(min(int(count), MAX_CLASSES + 1))))
    if not isinstance(names, list):
        raise FileError(path, None, "expected the classes, as in `names: [car, bus]`")
    if count and count != str(len(names)):
        raise FileError(path, None, f"nc is {count}, but there are {len(names)} names")
    return checked_classes(_texts(names, "names", path), path)
