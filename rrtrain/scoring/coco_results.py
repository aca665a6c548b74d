"""COCO results files: a JSON list of detections."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple, NotRequired

import numpy as np
from pydantic import FiniteFloat, TypeAdapter
from typing_extensions import TypedDict

from rrdata.datasets import Dataset
from rrdata.formats import Bbox, CocoLabels, read_json
from rrdata.geometry import Floats
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.utils import FileError

COCO_FILE = "results.json"


class _Detection(TypedDict):
    image_id: int | str
    category_id: int
    bbox: Bbox
    score: FiniteFloat
    file_name: NotRequired[str]
    category_name: NotRequired[str]


class CocoIds(NamedTuple):
    """A COCO dataset's own ids, which results for it must use."""

    images: dict[str, int | str]  # by name
    categories: list[int]  # by label


def coco_ids(data: Dataset) -> CocoIds | None:
    labels = data.split.labels
    return CocoIds(labels.ids_by_name, list(labels.labels_by_id)) if isinstance(labels, CocoLabels) else None


def read_coco_results(path: Path, data: Dataset) -> dict[str, Floats]:
    """(N, 6) rows by image name. Names are used where a detection has them, and else its ids."""
    detections = read_json(path, TypeAdapter(list[_Detection]), "COCO results")
    ids = coco_ids(data)
    # Without ids of the dataset's, they count from 1 as in today's Ultralytics, unless a 0 shows otherwise.
    first = 0 if any(detection["category_id"] == 0 for detection in detections) else 1
    categories = ids.categories if ids else range(first, first + len(data.classes))
    labels = {category: label for label, category in enumerate(categories)}
    labels_by_name = {name: label for label, name in enumerate(data.classes)}
    image_of = _image_finder(path, data, ids)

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


def _image_finder(path: Path, data: Dataset, ids: CocoIds | None) -> Callable[[int | str], str]:
    """From an id, name or file name to the image's name. Ultralytics gives only the stem, or its number."""
    known: dict[int | str, str] = {name: name for name in data.names}
    stems: dict[int | str, list[str]] = defaultdict(list)
    for name in data.names:
        stem = PurePosixPath(name).name
        stems[stem].append(name)
        if stem.isdecimal() and not ids:
            stems[int(stem)].append(name)
    known |= {number: name for name, number in ids.images.items()} if ids else {}

    @cache
    def find(key: int | str) -> str:
        if isinstance(key, str) and key not in known and PurePosixPath(key).suffix.lower() in IMAGE_SUFFIXES:
            key = key.rpartition(".")[0]
        if key in known:
            return known[key]
        matches = stems.get(key if isinstance(key, int) else PurePosixPath(key).name, [str(key)])
        if len(matches) > 1:
            raise FileError(path, None, f"the image {key!r} could be {matches[0]} or {matches[1]}")
        return matches[0]

    return find
