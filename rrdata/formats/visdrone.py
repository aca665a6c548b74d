"""VisDrone-DET annotation and result files."""

import re
from pathlib import Path

import numpy as np

from rrdata import boxes as geometry
from rrdata.arrays import Boxes, Floats, Ints, Size
from rrdata.errors import FileError
from rrdata.formats.table import Table, read_table
from rrdata.objects import EMPTY_ROW, REPEATED_ROW, Annotations, Objects

CLASSES = (
    "pedestrian",
    "people",
    "bicycle",
    "car",
    "van",
    "truck",
    "tricycle",
    "awning-tricycle",
    "bus",
    "motor",
)
IGNORED_REGION, OTHERS = 0, 11  # the categories around the ten classes
SCORE, CATEGORY, TRUNCATION, OCCLUSION = 4, 5, 6, 7  # the columns after left, top, width, height
MAX_ROWS, MAX_REGIONS = 20_000, 500  # in one annotation file

_COLUMNS = "left,top,width,height,score,category,truncation,occlusion"
# Header words that give a column's meaning away, and the position where it belongs (-1: nowhere).
_HEADER_POSITIONS = {
    r"left|^x(min|1)?$": 0,
    r"top|^y(min|1)?$": 1,
    r"width|^w$": 2,
    r"height|^h$": 3,
    r"score|conf": SCORE,
    r"categ|class|label": CATEGORY,
    r"trunc": TRUNCATION,
    r"occl": OCCLUSION,
    r"right|bottom|cent(er|re)|^[xy](max|2)$|^c[xy]$": -1,
}


def read_annotation_table(path: Path) -> Table:
    """Eight columns of every row as written, which is what scoring needs."""
    table = checked_rows(read_table(path))
    scores, categories = table.values[:, SCORE], table.values[:, CATEGORY]
    table.require(
        (scores == 0) | (scores == 1),
        f"the score is {{4}}, but an annotation's is 0 or 1; the columns are {_COLUMNS}",
    )
    if len(scores) > MAX_ROWS or np.count_nonzero(categories == IGNORED_REGION) > MAX_REGIONS:
        raise FileError(
            path, None, f"over the limit of {MAX_ROWS} rows or {MAX_REGIONS} ignored regions an image"
        )
    return table


def result_rows(boxes: Boxes, scores: Floats, labels: Ints) -> Floats:
    """(N, 6) left, top, width, height, confidence and category, rounded as a result file holds them."""
    xywh = geometry.to_xywh(boxes.astype(np.float64))
    return np.column_stack([xywh.round(2), scores.astype(np.float64).round(5), labels + 1])


def format_results(rows: Floats) -> str:
    return "".join("{:.2f},{:.2f},{:.2f},{:.2f},{:.5f},{:.0f},-1,-1\n".format(*row) for row in rows.tolist())


def format_annotations(rows: Ints) -> str:
    return "".join(",".join(map(str, row)) + "\n" for row in rows.tolist())


def usable_annotations(table: Table, size: Size) -> Annotations:
    """Sort annotation rows into objects, ignored regions and others, clipped to the image."""
    rows = table.values
    written = geometry.from_xywh(rows).astype(np.float32)
    boxes = geometry.clip(written, size)
    filled = geometry.has_area(boxes)
    # Rows repeat if box, score and category do; their other columns may differ.
    keys = np.ascontiguousarray(rows[:, : CATEGORY + 1]).view(f"V{8 * (CATEGORY + 1)}").ravel()
    first = np.zeros(len(rows), bool)
    first[np.unique(keys, return_index=True)[1]] = True
    usable = filled & first

    categories = rows[:, CATEGORY].astype(np.int64)
    is_region = categories == IGNORED_REGION
    is_object = ~is_region & (categories != OTHERS) & (rows[:, SCORE] != 0)
    objects = Objects(
        boxes,
        categories - 1,
        pasted=np.zeros(len(rows), bool),
        truncated=(rows[:, TRUNCATION] > 0) | (boxes != written).any(axis=1),
        occlusion=rows[:, OCCLUSION].astype(np.int64),
    )
    return Annotations(
        objects.select(usable & is_object),
        ignored=boxes[usable & is_region],
        others=boxes[usable & ~is_region & ~is_object],
        dropped=[
            FileError(table.path, table.lines[row], REPEATED_ROW if filled[row] else EMPTY_ROW)
            for row in (~usable).nonzero()[0].tolist()
        ],
    )


def checked_rows(table: Table) -> Table:
    """Annotation or result rows, widened to eight columns."""
    _check_header(table)
    count, columns = table.values.shape
    if count and not 6 <= columns <= 8:
        guess = {5: " (YOLO labels have 5)", 10: " (video annotations have 10)"}.get(columns, "")
        raise FileError(table.path, table.lines[0], f"{columns} columns{guess}; expected {_COLUMNS}")
    if columns < 8:
        table = table._replace(values=np.pad(table.values, ((0, 0), (0, 8 - columns))))
    categories = table.values[:, CATEGORY]
    table.require(
        (categories >= IGNORED_REGION) & (categories <= OTHERS) & (categories % 1 == 0),
        f"unknown category {{5}}; VisDrone's are 0 to 11, and the columns are {_COLUMNS}",
    )
    table.require(table.values[:, 2:4] >= 0, "the size {2} x {3} is negative")
    return table


def _check_header(table: Table) -> None:
    """Refuse a header that shows the columns to be in another order, or to be corners."""
    if len(table.header) != table.values.shape[1]:
        return
    for position, name in enumerate(table.header):
        word = re.sub(r"[^a-z0-9]", "", name.lower())
        meant = [at for pattern, at in _HEADER_POSITIONS.items() if re.search(pattern, word)]
        if meant and position not in meant:
            raise FileError(
                table.path,
                table.lines[0],
                f"the header above calls column {position + 1} {name.strip()!r}; expected {_COLUMNS}",
            )
