"""COCO results files: a JSON list of detections."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import Field, FiniteFloat, TypeAdapter
from typing_extensions import TypedDict

from rrdata.arrays import Floats
from rrdata.dataset import Dataset
from rrdata.errors import FileError
from rrdata.formats.json_file import read_json
from rrdata.photo import IMAGE_SUFFIXES

COCO_FILE = "results.json"
_Length = Annotated[FiniteFloat, Field(ge=0)]


class _Detection(TypedDict):
    image_id: int | str
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, _Length, _Length]
    score: FiniteFloat
    file_name: NotRequired[str]
    category_name: NotRequired[str]


def read_coco_results(path: Path, data: Dataset) -> dict[str, Floats]:
    """(N, 6) rows by image name. Names are used where a detection has them, and else its ids."""
    detections = read_json(path, TypeAdapter(list[_Detection]), "COCO results")
    names, by_id = set(data.names), data.names_by_id()
    labels = _labels_by_id({detection["category_id"] for detection in detections}, data)
    labels_by_name = {name: label for label, name in enumerate(data.classes)}

    def image_of(key: int | str) -> str:
        if isinstance(key, int):
            return by_id.get(key, str(key))
        stem, dot, suffix = key.rpartition(".")
        name = stem if key not in names and dot + suffix.lower() in IMAGE_SUFFIXES else key
        return name if name in names else PurePosixPath(name).name

    rows = defaultdict(list)
    for number, detection in enumerate(detections, 1):
        name = detection.get("category_name")
        label = labels.get(detection["category_id"]) if name is None else labels_by_name.get(name)
        if label is None:
            category = name or detection["category_id"]
            cause = (
                f"detection {number} has the category {category!r}; the classes are {', '.join(data.classes)}"
            )
            raise FileError(path, None, cause)
        image = image_of(detection.get("file_name", detection["image_id"]))
        rows[image].append((*detection["bbox"], detection["score"], label + 1))
    return {image: np.array(found) for image, found in rows.items()}


def coco_records(name: str, file_name: str, rows: Floats, classes: Sequence[str]) -> list[dict[str, Any]]:
    """One image's rows as detections that name their image and class, so that no id can be misread."""
    image = {"image_id": name, "file_name": file_name}
    return [
        image
        | {
            "category_id": int(category),
            "category_name": classes[int(category) - 1],
            "bbox": box,
            "score": score,
        }
        for *box, score, category in rows.tolist()
    ]


def format_coco_results(records: list[dict[str, Any]]) -> str:
    return json.dumps(records, separators=(",", ":"))


def _labels_by_id(used: set[int], data: Dataset) -> dict[int, int]:
    """Ids count from 1, as in COCO and today's Ultralytics, unless a 0 shows that they count from 0."""
    first = 0 if 0 in used else 1
    return {first + label: label for label in range(len(data.classes))}
