"""COCO results files: a JSON list of detections, or a whole COCO file whose annotations have scores."""

from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import BeforeValidator, FiniteFloat, TypeAdapter

from rrdata.formats import Bbox, read_json


class _Detection(TypedDict):
    image_id: int | str
    category_id: int
    bbox: Bbox
    score: FiniteFloat
    file_name: NotRequired[str | None]
    category_name: NotRequired[str | None]


class _Image(TypedDict):
    id: int | str
    file_name: NotRequired[str | None]


class _Category(TypedDict):
    id: int
    name: NotRequired[str | None]


class _Results(TypedDict):
    annotations: list[_Detection]
    images: NotRequired[list[_Image]]
    categories: NotRequired[list[_Category]]


_SCHEMA: TypeAdapter[_Results] = TypeAdapter(
    Annotated[_Results, BeforeValidator(lambda top: {"annotations": top} if isinstance(top, list) else top)]
)


def read_coco_results(path: Path) -> tuple[list[Any], list[Any], list[tuple[float, ...]], bool]:
    """Each detection's image, class, and box with score; and whether the images are given by name.

    Names stand in for ids if the file has one for every detection.
    """
    content = read_json(path, _SCHEMA, "COCO results")
    found = content["annotations"]
    files = {image["id"]: image.get("file_name") for image in content.get("images", [])}
    names = {category["id"]: category.get("name") for category in content.get("categories", [])}
    images = [one.get("file_name") or files.get(one["image_id"]) for one in found]
    classes = [one.get("category_name") or names.get(one["category_id"]) for one in found]
    return (
        images if all(images) else [one["image_id"] for one in found],
        classes if all(classes) else [one["category_id"] for one in found],
        [(*one["bbox"], one["score"]) for one in found],
        all(images),
    )
