"""Reading result files as they are written, before it is known what their numbers stand for."""

import csv
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.datasets import Dataset
from rrdata.formats import (
    NORMALISED,
    Table,
    checked_visdrone_rows,
    list_files,
    read_names,
    read_table,
    read_text,
    yolo_pixel_boxes,
)
from rrdata.geometry import Floats
from rrdata.utils import FileError, InputError
from rrtrain.scoring.boxes import BoxTable
from rrtrain.scoring.naming import find_named
from rrtrain.scoring.writing import COCO_FILE, CSV_COLUMNS, CSV_FILE

_ONE_FILE = (COCO_FILE, "predictions.json", CSV_FILE)  # the second is Ultralytics'
_MOST_CLASSES = 10**6


class Written(NamedTuple):
    """Results in a file's own terms.

    Attributes:
        form: "visdrone", "yolo", "coco" or "csv".
        table: its images and labels are positions in the next two lists.
        images: names, or if not `named`, ids.
        classes: all names, or all ids.
        named: whether the images are given by name.
    """

    form: str
    table: BoxTable
    images: list[Any]
    classes: list[Any]
    named: bool = True

    @classmethod
    def of(cls, form: str, images: list[Any], classes: list[Any], rows: Any, named: bool = True) -> Written:
        """From each detection's image, class, and row of left, top, width, height and score."""
        keys = [{key: at for at, key in enumerate(dict.fromkeys(column))} for column in (images, classes)]
        places, labels = (
            np.fromiter(map(known.get, column), np.int64)
            for known, column in zip(keys, (images, classes), strict=True)
        )
        rows = np.array(rows, np.float64).reshape(-1, 5)
        return cls(
            form, BoxTable(places, rows[:, :4], rows[:, 4], labels), list(keys[0]), list(keys[1]), named
        )


def read_written(path: Path, data: Dataset) -> Written:
    """The file or folder at `path`. Of text files, only those for an image of `data` are opened."""
    if path.is_dir():
        files = list_files(path, {".txt"})
        names_file = None if "classes" in data.names else files.pop("classes", None)
        places = find_named(list(files), data.names).tolist()
        whole = next((path / name for name in _ONE_FILE if (path / name).is_file()), None)
        if whole is None or max(places, default=-1) >= 0:
            return _read_folder(path, files, places, data, path / names_file if names_file else None)
        path = whole
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    if path.suffix.lower() in (".csv", ".tsv"):
        return _read_csv(path)
    from rrtrain.scoring.coco_results import read_coco_results  # whose schema is slow to build

    return Written.of("coco", *read_coco_results(path))


def _read_folder(
    folder: Path, files: dict[str, str], places: list[int], data: Dataset, names_file: Path | None
) -> Written:
    if not files:
        raise InputError(f"{folder} holds no results: no .txt files, and none of {', '.join(_ONE_FILE)}")
    tables = {row: read_table(folder / file) for row, file in enumerate(files.values()) if places[row] >= 0}
    tables = {row: table for row, table in tables.items() if len(table.values)}
    normalised = sum(bool((np.abs(table.values[:, 1:5]) <= NORMALISED).all()) for table in tables.values())
    is_yolo = 2 * normalised > len(tables)
    parts: list[Floats] = [np.zeros((0, 6))] * len(files)
    for row, table in tables.items():
        parts[row] = (
            _yolo_rows(table, data, places[row]) if is_yolo else checked_visdrone_rows(table).values[:, :6]
        )
    found = BoxTable.joined(parts)
    ids, labels = found.labels_in_use()
    classes = ids.tolist()
    if is_yolo and names_file:
        names = read_names(names_file)
        if classes[-1] >= len(names):
            raise FileError(
                names_file, None, f"names {len(names)} classes, but a result has class {classes[-1]}"
            )
        classes = [names[number] for number in classes]
    return Written("yolo" if is_yolo else "visdrone", found._replace(labels=labels), list(files), classes)


def _yolo_rows(table: Table, data: Dataset, image: int) -> Floats:
    """Rows of class, box and confidence, which a tracker follows with an id."""
    values, columns = table.values, table.values.shape[1]
    if columns == 5:
        raise table.fault(0, "YOLO rows without confidences cannot be ranked; predict with save_conf=True")
    if columns not in (6, 7) or (values[:, 6:] % 1).any():
        raise table.fault(
            0, f"{columns} columns; expected class, centre x, centre y, width, height, confidence"
        )
    table.require(
        (values[:, 5] >= 0) & (values[:, 5] <= 1),
        "the confidence {5} is not between 0 and 1; if it is a track's id, predict with save_conf=True",
    )
    boxes = yolo_pixel_boxes(table._replace(values=values[:, :6]), _MOST_CLASSES, data.image_size(image))
    return np.column_stack([geometry.to_xywh(boxes), values[:, 5], values[:, 0]])


def _read_csv(path: Path) -> Written:
    """The table that `predict` writes, also after a spreadsheet has saved it again."""
    lines = read_text(path).splitlines()
    headers = ([word.strip(' "') for word in re.split(r"[,;|\t]", line.lower())] for line in lines)
    start, header = next((each for each in enumerate(headers, 1) if {*each[1]} >= {*CSV_COLUMNS}), (0, []))
    if not header:
        raise FileError(path, None, f"expected a header with the columns {', '.join(CSV_COLUMNS)}")
    columns = [header.index(name) for name in CSV_COLUMNS]
    separator = max(",;|\t", key=lines[start - 1].count)
    decimal_mark = "," if separator == ";" else "."
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    images, classes, rows = [], [], []
    try:
        for cells in reader:
            if not "".join(cells).strip():
                continue
            if len(cells) <= max(columns) or "".join(cells[len(header) :]).strip():
                raise ValueError(f"{len(cells)} cells, but the header has {len(header)}")
            image, name, *numbers = (cells[column].strip() for column in columns)
            score, left, top, right, bottom = (float(text.replace(decimal_mark, ".")) for text in numbers)
            if not (left <= right and top <= bottom and np.isfinite(score + right - left + bottom - top)):
                raise ValueError("a number is not finite, or the box ends before it starts")
            images.append(image.removeprefix("'"))
            classes.append(name.removeprefix("'"))
            rows.append((left, top, right - left, bottom - top, score))
    except (ValueError, csv.Error) as error:
        raise FileError(path, start + reader.line_num, str(error)) from error
    return Written.of("csv", images, classes, rows)
