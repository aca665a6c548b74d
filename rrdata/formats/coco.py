"""COCO JSON datasets."""

import mmap
import os
import re
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import Field, FiniteFloat, TypeAdapter
from typing_extensions import TypedDict

from rrdata import boxes as geometry
from rrdata.arrays import Boxes, Floats, Size
from rrdata.errors import FileError
from rrdata.formats import layout
from rrdata.formats.json_file import read_json
from rrdata.formats.split import IGNORED, Annotations, Found, Labels, Split, checked_classes, sort_rows
from rrdata.objects import Objects

_Length = Annotated[FiniteFloat, Field(ge=0)]
Bbox = tuple[FiniteFloat, FiniteFloat, _Length, _Length]
_NOT_DETECTION = ("captions", "person_keypoints", "panoptic", "stuff")
_LABEL, _CROWD, _TRUNCATION, _OCCLUSION, _POSITION = range(4, 9)  # the columns after the box


class _Image(TypedDict):
    id: int | str
    file_name: str
    width: NotRequired[int | None]
    height: NotRequired[int | None]


class _Annotation(TypedDict):
    image_id: int | str
    category_id: int
    bbox: Bbox
    iscrowd: NotRequired[bool | None]
    ignore: NotRequired[bool | None]
    truncation: NotRequired[FiniteFloat]
    occlusion: NotRequired[FiniteFloat]


class _Category(TypedDict):
    id: int
    name: str | int


class _File(TypedDict):
    images: list[_Image]
    categories: list[_Category]
    annotations: NotRequired[list[_Annotation]]


class CocoLabels(Labels):
    """Classes are the categories in the order of their ids. Crowd boxes are ignored regions."""

    format = "coco"

    def __init__(self, path: Path, content: _File, names: list[str]) -> None:
        categories = sorted(content["categories"], key=lambda category: category["id"])
        # Roboflow begins with an unused group, which may have the name of a class.
        if categories and categories[0]["name"] in [other["name"] for other in categories[1:]]:
            used = any(each["category_id"] == categories[0]["id"] for each in content.get("annotations", []))
            categories = categories if used else categories[1:]
        self.path, self.classes = path, checked_classes([category["name"] for category in categories], path)
        self.labels_by_id = {category["id"]: label for label, category in enumerate(categories)}
        self.ids_by_name = {name: image["id"] for image, name in zip(content["images"], names, strict=True)}
        self._names_by_id = {str(number): name for name, number in self.ids_by_name.items()}
        if len(self._names_by_id) < len(names) or len(self.labels_by_id) < len(categories):
            raise FileError(path, None, "two images, or two categories, have the same id")
        self._sizes = {
            name: (image.get("width"), image.get("height"))
            for image, name in zip(content["images"], names, strict=True)
        }

        self._numbers = {name: number for number, name in enumerate(names)}
        annotations = content.get("annotations", [])
        self.present = bool(annotations)
        rows = np.fromiter(
            map(self._row, annotations, range(len(annotations))), (np.float64, 10), len(annotations)
        )
        # One array, and not a million small objects whose counts would unshare the workers' pages.
        self._rows = rows[rows[:, -1].argsort(kind="stable")]
        self._starts = self._rows[:, -1].searchsorted(np.arange(len(names) + 1))

    def read(self, name: str, size: Size) -> Annotations:
        stated = self._sizes[name]
        if all(stated) and stated != size:
            hint = "; its boxes were drawn without its EXIF rotation" if stated == size[::-1] else ""
            raise FileError(
                self.path,
                None,
                f"{name} is listed as {stated[0]}x{stated[1]}, but is {size[0]}x{size[1]}{hint}",
            )
        rows = self._rows_of(name)
        crowds = np.flatnonzero(rows[:, _CROWD])
        # A region that is listed once for each class is one region.
        rows = np.delete(
            rows, np.delete(crowds, np.unique(rows[crowds, :4], axis=0, return_index=True)[1]), axis=0
        )

        def fault(row: int, cause: str) -> FileError:
            return FileError(self.path, None, f"annotations[{rows[row, _POSITION]:.0f}]: {cause}")

        labels = np.where(rows[:, _CROWD], IGNORED, rows[:, _LABEL]).astype(np.int64)
        return sort_rows(
            geometry.from_xywh(rows),
            labels,
            size,
            self.path,
            fault,
            rows[:, _TRUNCATION] > 0,
            rows[:, _OCCLUSION],
        )

    def crowds(self, name: str) -> Floats:
        """(N, 5) left, top, width, height and label, since COCO's score holds a crowd to its class."""
        rows = self._rows_of(name)
        return rows[rows[:, _CROWD] > 0, : _LABEL + 1]

    def _rows_of(self, name: str) -> Floats:
        number = self._numbers[name]
        return self._rows[self._starts[number] : self._starts[number + 1]]

    def _row(self, annotation: _Annotation, position: int) -> tuple[float, ...]:
        name, label = (
            self._names_by_id.get(str(annotation["image_id"])),
            self.labels_by_id.get(annotation["category_id"]),
        )
        if name is None or label is None:
            unknown = (
                f"image_id {annotation['image_id']}"
                if name is None
                else f"category {annotation['category_id']}"
            )
            raise FileError(self.path, None, f"annotations[{position}] has the unknown {unknown}")
        crowd = bool(annotation.get("iscrowd") or annotation.get("ignore"))
        state = annotation.get("truncation", 0), annotation.get("occlusion", 0)
        return *annotation["bbox"], label, crowd, *state, position, self._numbers[name]


def find_splits(root: Path) -> list[Found]:
    """The COCO files in or near a folder, or beside it if it is one split's images."""
    folders = [
        each
        for folder in layout.folders_near(root)
        for each in (folder, layout.find_folder(folder, "annotations"))
        if each
    ]
    found = [as_split(file) for folder in folders for file in _coco_files(folder)]
    if found or layout.split_name(root.name) not in layout.SPLITS:
        return found
    home = root.parent.parent if root.parent.name.lower() == "images" else root.parent
    beside = layout.find_folder(home, "annotations")
    return [
        split
        for split in map(as_split, _coco_files(beside) if beside else [])
        if split.name == layout.split_name(root.name)
    ]


def as_split(path: Path) -> Found:
    home = path.parent.parent if path.parent.name.lower() == "annotations" else path.parent
    name = layout.split_name(path.stem)
    if name not in layout.SPLITS:
        name = layout.split_name(home.name)
    return Found(name, path, partial(_open, name, path, home))


def annotation_records(objects: Objects, crowds: Floats, image_id: int) -> list[dict[str, Any]]:
    """One image's annotations, without their ids. `crowds` is as `CocoLabels.crowds` gives it."""

    def record(box: list[float], label: float, crowd: int) -> dict[str, Any]:
        ids = {"image_id": image_id, "category_id": int(label) + 1}
        return {**ids, "bbox": box, "area": round(box[2] * box[3], 3), "iscrowd": crowd}

    boxes = geometry.to_xywh(objects.boxes.astype(np.float64)).round(3).tolist()
    states = zip(
        boxes, objects.labels.tolist(), objects.truncated.tolist(), objects.occlusion.tolist(), strict=True
    )
    return [
        *(
            record(box, label, 0) | {"truncation": int(cut), "occlusion": hidden}
            for box, label, cut, hidden in states
        ),
        *(record(box, label, 1) for *box, label in crowds.round(3).tolist()),
    ]


def crowds_of(labels: Labels, name: str, regions: Boxes, classes: Sequence[float]) -> Floats:
    """An image's crowd rows: a COCO file's own, or else each ignored region once for each of these labels."""
    if isinstance(labels, CocoLabels):
        return labels.crowds(name)
    boxes = geometry.to_xywh(regions.astype(np.float64))
    return np.column_stack([boxes.repeat(len(classes), axis=0), np.tile(classes, len(boxes))])


def _coco_files(folder: Path) -> list[Path]:
    def is_coco(file: Path) -> bool:
        if file.name.lower().startswith(_NOT_DETECTION) or not file.stat().st_size:
            return False
        with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(b'"images"') >= 0 and content.find(b'"file_name"') >= 0

    return list(filter(is_coco, layout.files_in(folder, ".json")))


def _open(name: str, path: Path, home: Path) -> Split:
    content = read_json(path, TypeAdapter(_File), "a COCO dataset")
    files = [
        os.path.normpath(image["file_name"].replace("\\", "/")).replace(os.sep, "/")
        for image in content["images"]
    ]
    if not files:
        raise FileError(path, None, "lists no images")
    folder, files = _image_folder(name, path, home, files)
    images: dict[str, str] = {}
    for file in files:
        layout.add_once(images, file.rpartition(".")[0] or file, file, folder)
    if len(images) < len(files):
        raise FileError(path, None, "lists an image twice")
    labels = CocoLabels(path, content, list(images))
    own = () if path.parent == home else (path.parent,)
    return Split(name, home, folder, dict(sorted(images.items())), labels, own, layout.find_roadmaps(home))


def _image_folder(name: str, path: Path, home: Path, files: list[str]) -> tuple[Path, list[str]]:
    """The folder that file names start from, and the names made relative to a folder that holds them all."""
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
    # Tools such as Label Studio write their server's paths, so try the ends of the names too.
    first = Path(files[0])
    starts = [files[0].removesuffix(tail.as_posix()) for tail in (first, *layout.tails(first))]
    for start, folder in product(starts, filter(None, places)):
        if (folder / files[0].removeprefix(start)).is_file():
            files = [file.removeprefix(start) for file in files]
            if not any(re.match(r"/|\.\./|\w:", file) for file in files):
                return folder, files
            # Names become output paths, so they must not lead out of their folder.
            paths = [layout.absolute(folder / file) for file in files]
            common = Path(os.path.commonpath([each.parent for each in paths]))
            return common, [each.relative_to(common).as_posix() for each in paths]
    raise FileError(path, None, f"its first image, {files[0]}, is not in {home} or its image folders")
