"""Finding a YOLO dataset's splits: from its data.yaml or obj.data, its lists, or its folders."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from rrdata.formats import layout
from rrdata.formats.foreign import holds_boxes, refuse_unread_labels
from rrdata.formats.names import MAX_CLASSES, checked_classes, find_name_file, read_names
from rrdata.formats.split import ImageFolder, Split, SplitLocation
from rrdata.formats.table import read_table
from rrdata.formats.yolo.darknet import bare_lists, find_data_file, read_data_file
from rrdata.formats.yolo.description import Description
from rrdata.formats.yolo.files import SplitFiles, gather, label_folder
from rrdata.formats.yolo.reader import YoloLabels
from rrdata.formats.yolo.yaml_file import find_yaml, read_yaml
from rrdata.sample import VISDRONE_CLASSES
from rrdata.utils import FileError


def find_splits(root: Path) -> list[SplitLocation]:
    """The splits that the file `root` describes, or those in or below the folder `root`."""
    if root.is_file():
        return _described(read_data_file(root) if root.suffix.lower() == ".data" else read_yaml(root))
    near = list(layout.folders_near(root))
    for find, read in ((find_yaml, read_yaml), (find_data_file, read_data_file)):
        if files := list(filter(None, map(find, near))):
            chosen = [file for file in files if file.parent == root] or files
            return [split for file in chosen for split in _described(read(file))]
    folders = _beside_label_folders(root, near)
    # Lists divide a folder that nothing else does.
    if len(folders) < 2 and (lists := next(filter(_lists_labelled_images, map(bare_lists, near)), None)):
        return _described(lists)
    return _undescribed(folders)


def find_beside_images(folders: list[ImageFolder]) -> list[SplitLocation]:
    """The `folders` as splits, if label files lie beside their images, as LabelImg and Roboflow keep them."""
    files = [Path(file) for each in folders for file in gather([each.images], each.home).labels.values()]
    are_labels = any(map(holds_boxes, files)) or not any(file.stat().st_size for file in files)
    return _undescribed(folders) if files and are_labels else []


def _beside_label_folders(root: Path, near: list[Path]) -> list[ImageFolder]:
    """SPLIT/images with SPLIT/labels, or images/SPLIT with labels/SPLIT."""
    if root.parent.name.lower() == "images" and layout.find_folder(root.parent.parent, "labels"):
        found = [ImageFolder(layout.split_name(root.name), root.parent.parent, root)]
    else:
        found = [
            ImageFolder(name, home, images)
            for home in near
            if (top := layout.find_folder(home, "images")) and layout.find_folder(home, "labels")
            for name, images in layout.split_folders(home, top)
        ]
    # Other formats keep their files in labels/ too.
    files = (file for each in found for file in label_folder(each.images).rglob("[!.]*.[tT][xX][tT]"))
    return found if any(file.name.lower() != "classes.txt" for file in files) else []


def _lists_labelled_images(lists: Description) -> bool:
    for place in filter(None, lists.places.values()):
        with suppress(FileError):  # Pascal VOC's lists have the same names, and hold no paths
            if any(map(holds_boxes, map(Path, gather([place], lists.home).labels.values()))):
                return True
    return False


def _described(description: Description) -> list[SplitLocation]:
    path, places = description.path, description.places

    def files_of(name: str, entries: list[str]) -> SplitFiles:
        for entry in entries:
            if not places[entry]:
                raise FileError(path, None, f"the {name} split is at {entry}, which does not exist")
        return gather([place for entry in entries if (place := places[entry])], description.home)

    def opened(name: str, entries: list[str]) -> Split:
        files = files_of(name, entries)
        classes = description.classes or _classes_near(description.home, files, highest)
        split = _split(name, description.home, files, classes, description.keypoints)
        return split._replace(notes=description.notes)

    listed = []
    for name, entries in description.splits:
        if name == "test" and len(description.splits) > 1 and not any(map(places.get, entries)):
            # It is often left in a template.
            warnings.warn(f"{path}: there is no test split at {entries[0]}", stacklevel=1)
        else:
            listed.append((name, entries))
    if not listed:
        raise FileError(path, None, "names no split; expected a line such as `train: images/train`")
    highest = cache(lambda: _highest_class(files_of(*each) for each in listed))
    return [SplitLocation(name, path, partial(opened, name, entries)) for name, entries in listed]


def _undescribed(folders: list[ImageFolder]) -> list[SplitLocation]:
    highest = cache(lambda: _highest_class(gather([each.images], each.home) for each in folders))

    def opened(name: str, home: Path, images: Path) -> Split:
        files = gather([images], home)
        # One split of a described dataset, unless it has names of its own.
        for folder in (home,) if find_name_file([home, home / "labels"]) else (home, home.parent):
            if file := find_yaml(folder):
                description = read_yaml(file)
                return _split(name, home, files, description.classes or (), description.keypoints)
        return _split(name, home, files, _classes_near(home, files, highest), False)

    return [SplitLocation(each.name, each.images, partial(opened, *each)) for each in folders]


def _classes_near(home: Path, files: SplitFiles, highest: Callable[[], int]) -> tuple[str, ...]:
    labels = label_folder(files.folder)
    if name_file := find_name_file([home, home / "labels", labels, files.folder, home.parent]):
        return read_names(name_file)
    dataset = home.parent if home.name.lower() in (*layout.SPLITS, "valid") else home
    if highest() < len(VISDRONE_CLASSES) and "visdrone" in dataset.name.lower():
        return VISDRONE_CLASSES  # Ultralytics' download, whose description stays inside their package
    return checked_classes(range(min(highest(), MAX_CLASSES) + 1), labels)


def _highest_class(splits: Iterator[SplitFiles]) -> int:
    tables = (read_table(Path(file), ragged=True) for files in splits for file in files.labels.values())
    return max((int(table.values[:, :1].max(initial=0)) for table in tables), default=0)


def _split(name: str, home: Path, files: SplitFiles, classes: tuple[str, ...], keypoints: bool) -> Split:
    folder = files.folder
    if not files.images:
        raise FileError(folder, None, f"holds no images of the {name} split")
    if not files.labels and name in map(layout.split_name, folder.parts[-2:]):  # a folder of its own
        refuse_unread_labels(label_folder(folder), [folder])
    if not files.labels and name == "train":
        cause = f"holds no label file for any of the {len(files.images)} training images"
        raise FileError(label_folder(folder), None, cause)
    labels = YoloLabels(classes, files.labels, keypoints)
    roadmaps = layout.find_roadmaps(folder.parent) if folder.name.lower() == "images" else None
    return Split(name, home, folder, files.images, labels, files.label_folders, roadmaps, files.orphans)
