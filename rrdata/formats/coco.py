"""The labels in a COCO JSON file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import Field, FiniteFloat
from typing_extensions import TypedDict

from rrdata import geometry
from rrdata.formats.annotations import Rows
from rrdata.formats.split import Labels, checked_classes, class_name
from rrdata.geometry import Boxes, Floats, Objects, Size
from rrdata.utils import FileError

_Length = Annotated[FiniteFloat, Field(ge=0)]
Bbox = tuple[FiniteFloat, FiniteFloat, _Length, _Length]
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
    supercategory: NotRequired[Any]


class CocoFile(TypedDict):
    images: list[_Image]
    categories: list[_Category]
    annotations: NotRequired[list[_Annotation]]


class CocoLabels(Labels):
    """Classes are the categories in the order of their ids. Crowd boxes are ignored regions."""

    format = "coco"

    def __init__(self, path: Path, content: CocoFile, names: list[str]) -> None:
        categories = sorted(content["categories"], key=lambda category: category["id"])
        used = {annotation["category_id"] for annotation in content.get("annotations", [])}
        self.path, self.unused_parents = path, _unused_parents(categories, used)
        self.classes = tuple(class_name(category["name"]) for category in categories)
        checked_classes([name for at, name in enumerate(self.classes) if at not in self.unused_parents], path)
        self.labels_by_id = {category["id"]: label for label, category in enumerate(categories)}
        self.ids_by_name = {name: image["id"] for image, name in zip(content["images"], names, strict=True)}
        self.image_ids = self.ids_by_name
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

    @property
    def class_ids(self) -> Sequence[int]:
        return list(self.labels_by_id)

    def stated_size(self, name: str) -> Size | None:
        width, height = self._sizes[name]
        return (width, height) if width and height else None

    def read(self, name: str, size: Size) -> Rows:
        stated = self._sizes[name]
        if all(stated) and stated != size:
            hint = "; its boxes were drawn without its EXIF rotation" if stated == size[::-1] else ""
            raise FileError(
                self.path,
                None,
                f"{name} is listed as {stated[0]}x{stated[1]}, but is {size[0]}x{size[1]}{hint}",
            )
        rows = self._rows_of(name)

        def fault(row: int, cause: str) -> FileError:
            return FileError(self.path, None, f"annotations[{rows[row, _POSITION]:.0f}]: {cause}")

        crowd = rows[:, _CROWD] > 0
        return Rows(
            geometry.from_xywh(rows),
            rows[:, _LABEL].astype(np.int64),
            self.path,
            fault,
            rows[:, _TRUNCATION] > 0,
            rows[:, _OCCLUSION],
            crowd=crowd if crowd.any() else None,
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


def _unused_parents(categories: list[_Category], used: set[int]) -> set[int]:
    """The positions of categories that have no objects and only group others, as Roboflow's first does."""
    names = [str(category["name"]) for category in categories]
    parents = [str(category.get("supercategory")) for category in categories]
    groups = set(parents)
    return {
        position
        for position, (category, name, parent) in enumerate(zip(categories, names, parents, strict=True))
        if category["id"] not in used
        and ((name in groups and name != parent) or (position == 0 and name in names[1:]))
    }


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
