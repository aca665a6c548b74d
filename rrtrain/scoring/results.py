"""Reading any detector's results: a folder of VisDrone or YOLO text files, or a COCO results file."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.datasets import Dataset
from rrdata.formats import (
    NORMALISED,
    Table,
    checked_visdrone_rows,
    list_files,
    read_table,
    yolo_pixel_boxes,
)
from rrdata.geometry import Floats
from rrdata.imaging import read_size
from rrdata.sample import VISDRONE_CLASSES
from rrdata.utils import FileError, InputError
from rrtrain.scoring.coco_results import COCO_FILE, read_coco_results

_NOTHING = np.zeros((0, 6))


class Results(NamedTuple):
    rows: Iterable[Floats]  # for each image: left, top, width, height, confidence, label + 1
    missing: int  # images with no result, which have no detections
    unmatched: int  # results for no image of the split, left out


def read_results(path: Path, data: Dataset) -> Results:
    if (path / COCO_FILE).is_file() and not list_files(path, {".txt"}):
        path /= COCO_FILE
    if path.is_file():
        by_name = read_coco_results(path, data)
        rows: Iterable[Floats] = (by_name.get(name, _NOTHING) for name in data.names)
        return _counted(rows, list(by_name), path, data)
    if not path.is_dir():
        raise InputError(f"{path} does not exist")
    files = list_files(path, {".txt"})
    rows = (
        _read_text(path / files[name], data, index) if name in files else _NOTHING
        for index, name in enumerate(data.names)
    )
    return _counted(rows, list(files), path, data)


def _counted(rows: Iterable[Floats], names: list[str], path: Path, data: Dataset) -> Results:
    matched = len(set(names) & set(data.names))
    if not matched:
        found = f"it has {names[0]}" if names else "it has no results"
        raise InputError(
            f"nothing in {path} matches an image of the {data.split.name} split: "
            f"expected names such as {data.names[0]}, but {found}"
        )
    return Results(rows, missing=len(data) - matched, unmatched=len(names) - matched)


def _read_text(path: Path, data: Dataset, index: int) -> Floats:
    table = read_table(path)
    if not len(table.values):
        return _NOTHING
    if table.values.shape[1] in (5, 6) and (np.abs(table.values[:, 1:5]) <= NORMALISED).all():
        return _from_yolo(table, data, index)
    if data.classes != VISDRONE_CLASSES:
        raise FileError(
            path, table.lines[0], "not YOLO rows; VisDrone's result format serves only its own classes"
        )
    return checked_visdrone_rows(table).values[:, :6]


def _from_yolo(table: Table, data: Dataset, index: int) -> Floats:
    values = table.values
    if values.shape[1] == 5:
        cause = "YOLO rows without confidences cannot be ranked; predict with save_conf=True"
        raise FileError(table.path, table.lines[0], cause)
    boxes = yolo_pixel_boxes(table, len(data.classes), read_size(data.image_path(index)))
    return np.column_stack([geometry.to_xywh(boxes), values[:, 5], values[:, 0] + 1])
