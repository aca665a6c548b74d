"""Finding a YOLO dataset's splits, from its data.yaml or from its folders."""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rrdata.formats import layout
from rrdata.formats.split import MAX_CLASSES, Split, SplitLocation, checked_classes
from rrdata.formats.table import read_table, read_text
from rrdata.formats.yolo import YoloLabels
from rrdata.formats.yolo_yaml import find_yaml, locate, read_yaml
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.sample import VISDRONE_CLASSES
from rrdata.utils import FileError

_NAME_FILES = ("classes.txt", "obj.names", "classes.names")


def splits_in_yaml(path: Path) -> list[SplitLocation]:
    classes, keypoints, home, listed, places = read_yaml(path)

    def opened(name: str, entries: list[str]) -> Split:
        sources = [source for source in map(places.get, entries) if source]
        for entry in entries:
            if not places[entry]:
                raise FileError(path, None, f"the {name} split is at {entry}, which does not exist")
        return _split(name, home, sources, classes, keypoints)

    found = []
    for name, entries in listed:
        if (
            name == "test" and len(listed) > 1 and not any(map(places.get, entries))
        ):  # often left in a template
            warnings.warn(f"{path}: there is no test split at {entries[0]}", stacklevel=1)
        else:
            found.append(SplitLocation(name, path, partial(opened, name, entries)))
    if not found:
        raise FileError(path, None, "names no split; expected a line such as `train: images/train`")
    return found


def splits_in_folders(root: Path) -> list[SplitLocation]:
    """SPLIT/images with SPLIT/labels, or images/SPLIT with labels/SPLIT, where no YAML file lists them."""
    if root.parent.name.lower() == "images" and layout.find_folder(root.parent.parent, "labels"):
        return _undescribed([(layout.split_name(root.name), root.parent.parent, root)])
    places = []
    for home in layout.folders_near(root):
        top = layout.find_folder(home, "images")
        if top and layout.find_folder(home, "labels"):
            places += [(name, home, images) for name, images in layout.split_folders(home, top)]
    return _undescribed(places)


def splits_beside_images(folders: list[Path]) -> list[SplitLocation]:
    """Folders in which each label file lies beside its image, as LabelImg and Darknet keep them."""
    if not any(
        layout.list_files(each, {".txt"}).keys() & layout.list_files(each, IMAGE_SUFFIXES) for each in folders
    ):
        return []
    return _undescribed([(layout.split_name(folder.name), folder, folder) for folder in folders])


def _undescribed(places: list[tuple[str, Path, Path]]) -> list[SplitLocation]:
    every = [images for _, _, images in places]
    return [
        SplitLocation(name, images, partial(_open_folder, name, home, images, every))
        for name, home, images in places
    ]


def _open_folder(name: str, home: Path, images: Path, every: list[Path]) -> Split:
    has_names = any((folder / file).is_file() for folder in (home, home / "labels") for file in _NAME_FILES)
    for folder in (home,) if has_names else (home, home.parent):
        if description := find_yaml(folder):
            classes, keypoints, *_ = read_yaml(description)
            return _split(name, home, [images], classes, keypoints)
    return _split(name, home, [images], _classes_without_yaml(home, images, every), False)


def _classes_without_yaml(home: Path, images: Path, every: list[Path]) -> tuple[str, ...]:
    for folder in (home, home / "labels", _label_folder(images), home.parent):
        for file in (folder / name for name in _NAME_FILES):
            if file.is_file():
                return checked_classes([line for line in read_text(file).splitlines() if line.strip()], file)
    highest = 0
    for each in every:
        folder = _label_folder(each)
        files = layout.list_files(folder, {".txt"}) if folder.is_dir() else {}
        for name in files.keys() & layout.list_files(each, IMAGE_SUFFIXES):
            highest = max(
                highest, int(read_table(folder / files[name], ragged=True).values[:, :1].max(initial=0))
            )
    dataset = home.parent if home.name.lower() in (*layout.SPLITS, "valid") else home
    if highest < len(VISDRONE_CLASSES) and "visdrone" in dataset.name.lower():
        return VISDRONE_CLASSES  # Ultralytics' download, whose description stays inside their package
    return checked_classes(range(min(highest, MAX_CLASSES) + 1), _label_folder(images))


def _split(name: str, home: Path, sources: list[Path], classes: tuple[str, ...], keypoints: bool) -> Split:
    paths = [file for source in sources for file in _image_files(source, home)]
    if not paths:
        raise FileError(sources[0], None, "holds no images")
    parents = {os.path.dirname(path) for path in paths}  # noqa: PTH120  # text, since there can be millions
    folder = Path(os.path.commonpath([*parents, *(source for source in sources if source.is_dir())]))
    label_folders = {parent: _label_folder(Path(parent)) for parent in parents}
    on_disk = {
        parent: {file.stem: str(file) for file in layout.files_in(labels, ".txt")} if labels.is_dir() else {}
        for parent, labels in label_folders.items()
    }
    images: dict[str, str] = {}
    label_files = {}
    for path in paths:
        parent, file = os.path.split(path)
        relative = path[len(str(folder)) :].lstrip(os.sep).replace(os.sep, "/")
        image = relative.rpartition(".")[0]
        layout.add_once(images, image, relative, folder)
        if label_file := on_disk[parent].get(file.rpartition(".")[0]):
            label_files[image] = label_file
    if name == "train" and not label_files:
        raise FileError(
            _label_folder(folder), None, f"holds no label file for any of the {len(images)} training images"
        )
    labels = YoloLabels(classes, label_files, keypoints)
    roadmaps = layout.find_roadmaps(folder.parent) if folder.name.lower() == "images" else None
    # A list may leave images out on purpose, and then their labels are no orphans.
    spare = {file for files in on_disk.values() for file in files.values()} - set(label_files.values())
    listed = not all(map(Path.is_dir, sources))
    orphans = [Path(file) for file in sorted(spare) if not listed and not file.endswith(_NAME_FILES)]
    return Split(
        name,
        home,
        folder,
        dict(sorted(images.items())),
        labels,
        tuple(label_folders.values()),
        roadmaps,
        orphans,
    )


def _image_files(source: Path, home: Path) -> Iterator[str]:
    if source.is_dir():
        yield from (
            os.path.normpath(f"{source}/{file}")
            for file in layout.list_files(source, IMAGE_SUFFIXES).values()
        )
        return
    for line, entry in enumerate(read_text(source).splitlines(), 1):
        if entry := entry.strip().strip('"'):
            image = locate(entry, [source.parent, home])
            if image is None or image.suffix.lower() not in IMAGE_SUFFIXES:
                raise FileError(source, line, f"there is no image {entry}")
            yield str(image)


def _label_folder(images: Path) -> Path:
    """The last images/ in the path becomes labels/. Without such a folder, labels lie beside the images."""
    for folder in (images, *images.parents):
        if folder.name.lower() == "images":
            labels = layout.find_folder(folder.parent, "labels")
            return labels / images.relative_to(folder) if labels else images
    return images
