"""The labels in a COCO JSON file."""

import mmap
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter

from rrdata import geometry
from rrdata.formats.annotations import MAX_NUMBER, Rows, around_points, around_turned
from rrdata.formats.json_file import read_json
from rrdata.formats.names import checked_classes, class_name
from rrdata.formats.sizes import fit_only_turned, require_pixels, require_size
from rrdata.formats.split import Labels
from rrdata.geometry import Size
from rrdata.utils import FileError

_Number = Annotated[float, Field(allow_inf_nan=False, ge=-MAX_NUMBER, le=MAX_NUMBER)]
_Length = Annotated[float, Field(allow_inf_nan=False, ge=0, le=MAX_NUMBER)]
_Side = Annotated[int, Field(ge=0, lt=2**31)]
Bbox = tuple[_Number, _Number, _Length, _Length]
_CLASS, _CROWD, _TRUNCATION, _OCCLUSION, _DEGREES, _POSITION, _IMAGE = range(4, 11)  # columns after the box
_USE_OF = rb'"category_id"\s*:\s*"?%d\b'


class _Image(TypedDict):
    id: int | str
    file_name: str
    width: NotRequired[_Side | None]
    height: NotRequired[_Side | None]


class _Attributes(TypedDict):
    rotation: NotRequired[_Number | None]  # CVAT's: degrees about the box's centre


class _Annotation(TypedDict):
    image_id: int | str
    category_id: int
    bbox: NotRequired[Annotated[Bbox | None, BeforeValidator(lambda box: box or None)]]
    bbox_mode: NotRequired[Literal[1, "BoxMode.XYWH_ABS", "xywh"]]  # Detectron2's other modes are not COCO's
    segmentation: NotRequired[Any]
    iscrowd: NotRequired[bool | None]
    ignore: NotRequired[bool | None]
    truncation: NotRequired[_Number]
    occlusion: NotRequired[_Number]
    attributes: NotRequired[
        Annotated[_Attributes, BeforeValidator(lambda it: it if type(it) is dict else {})]
    ]


class _Category(TypedDict):
    id: int
    name: str | int
    supercategory: NotRequired[Any]


class CocoFile(TypedDict):
    images: list[_Image]
    categories: list[_Category]
    annotations: NotRequired[list[_Annotation]]


def read_coco(path: Path) -> CocoFile:
    """The content of the COCO file at `path`, checked."""
    if not path.stat().st_size:
        raise FileError(path, None, "is empty")
    content = read_json(path, TypeAdapter(CocoFile), "a COCO dataset")
    annotations = content.get("annotations")
    if annotations is None and mentions(path, b'"bbox"'):
        raise FileError(path, None, "has boxes, but not under the key 'annotations', which COCO needs")
    if annotations and not any("bbox" in each or "segmentation" in each for each in annotations):
        raise FileError(path, None, "no annotation has the key 'bbox', which COCO needs")
    return content


def mentions(path: Path, *patterns: bytes) -> bool:
    """Whether the file at `path` matches all the `patterns`, which is far quicker than parsing it."""
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return all(bool(re.search(pattern, content)) for pattern in patterns)


class CocoLabels(Labels):
    """Classes are the categories in the order of their ids. Crowd boxes are ignored regions.

    Args:
        path: of the file.
        content: what it holds.
        names: of its images, in its order.
        sisters: the files of the dataset's other splits, which must have the same classes.
    """

    format = "coco"

    def __init__(self, path: Path, content: CocoFile, names: list[str], sisters: Sequence[Path]) -> None:
        categories = sorted(content["categories"], key=lambda category: category["id"])
        annotations = content.get("annotations", [])
        self._path, self.present = path, bool(annotations)
        self.unused_parents = {
            position
            for position in _unused_parents(categories, {each["category_id"] for each in annotations})
            if not any(mentions(file, _USE_OF % categories[position]["id"]) for file in sisters)
        }
        self.classes = tuple(class_name(category["name"]) for category in categories)
        checked_classes([name for at, name in enumerate(self.classes) if at not in self.unused_parents], path)

        images = content["images"]
        self.image_ids = {name: image["id"] for image, name in zip(images, names, strict=True)}
        self._classes_by_id = {category["id"]: position for position, category in enumerate(categories)}
        self._numbers = {name: number for number, name in enumerate(names)}
        numbers_by_id = {str(image["id"]): number for number, image in enumerate(images)}
        if len(numbers_by_id) < len(images) or len(self._classes_by_id) < len(categories):
            raise FileError(path, None, "two images, or two categories, have the same id")
        self._sizes = np.array([(image.get("width") or 0, image.get("height") or 0) for image in images])

        # One array, and not a million small objects whose counts would unshare the workers' pages.
        rows = np.fromiter(
            (self._row(each, position, numbers_by_id) for position, each in enumerate(annotations)),
            (np.float64, _IMAGE + 1),
            len(annotations),
        )
        rows[:, :4] = around_turned(geometry.from_xywh(rows), np.radians(rows[:, _DEGREES]))
        self._rows = rows[rows[:, _IMAGE].argsort(kind="stable")]
        self._starts = self._rows[:, _IMAGE].searchsorted(np.arange(len(names) + 1))
        # One tool wrote the whole file, so what one photo shows of it holds for the others.
        stated = self._sizes[rows[:, _IMAGE].astype(np.int64)]
        self._drawn_upright = bool(fit_only_turned(rows[:, :4], stated).any())

    @property
    def class_ids(self) -> Sequence[int]:
        return list(self._classes_by_id)

    def stated_size(self, name: str) -> Size | None:
        return None if self._drawn_upright else self._size_of(name)

    def read(self, name: str, size: Size) -> Rows:
        number = self._numbers[name]
        values = self._rows[self._starts[number] : self._starts[number + 1]]

        def fault(row: int, cause: str) -> FileError:
            return FileError(self._path, None, f"annotations[{values[row, _POSITION]:.0f}]: {cause}")

        crowd = values[:, _CROWD] > 0
        rows = Rows(
            values[:, :4],
            values[:, _CLASS].astype(np.int64),
            self._path,
            fault,
            values[:, _TRUNCATION] > 0,
            values[:, _OCCLUSION],
            crowd=crowd if crowd.any() else None,
        )
        require_pixels(rows.boxes, fault)
        require_size(rows, name, self._size_of(name), size, self._drawn_upright)
        return rows

    def _size_of(self, name: str) -> Size | None:
        width, height = self._sizes[self._numbers[name]].tolist()
        return (width, height) if width and height else None

    def _row(
        self, annotation: _Annotation, position: int, numbers_by_id: dict[str, int]
    ) -> tuple[float, ...]:
        image_id, category_id = annotation["image_id"], annotation["category_id"]
        image, category = numbers_by_id.get(str(image_id)), self._classes_by_id.get(category_id)
        if image is None or category is None:
            unknown = f"image_id {image_id}" if image is None else f"category {category_id}"
            raise FileError(self._path, None, f"annotations[{position}] has the unknown {unknown}")
        box = annotation.get("bbox") or self._around_outline(annotation.get("segmentation"), position)
        crowd = bool(annotation.get("iscrowd") or annotation.get("ignore"))
        state = annotation.get("truncation", 0), annotation.get("occlusion", 0)
        degrees = annotation.get("attributes", {}).get("rotation") or 0
        return *box, category, crowd, *state, degrees, position, image

    def _around_outline(self, polygons: Any, position: int) -> Sequence[float]:
        """For a row with no box: one around its polygons, or else an empty one, to be dropped and counted."""
        if not polygons or polygons == [[]]:
            return 0, 0, 0, 0
        try:
            left, top, right, bottom = around_points(np.hstack(polygons, dtype=np.float64))
        except (OverflowError, TypeError, ValueError) as error:
            cause = f"annotations[{position}] has no bbox, and its segmentation is no list of polygons"
            raise FileError(self._path, None, cause) from error
        return left, top, right - left, bottom - top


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
