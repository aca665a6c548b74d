"""YOLO label files: a class and a box or polygon a line, as shares of the image."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from rrdata.formats.annotations import Rows
from rrdata.formats.split import Labels
from rrdata.formats.table import Table, check_header, read_table
from rrdata.formats.yolo.polygons import other_meaning, polygon_rows
from rrdata.geometry import Flags, Floats, Size
from rrdata.utils import FileError

NORMALISED = 1.5  # the numbers can pass 0 and 1 a little where a box leaves the image
_LONG_ROWS_SAMPLED = 200
_COLUMNS = "class, centre x, centre y, width, height"
_HEADER_POSITIONS = {
    r"categ|class|label": 0,
    r"^(c?x|xc|xcent..|cent..x)$": 1,
    r"^(c?y|yc|ycent..|cent..y)$": 2,
    r"width|^w$": 3,
    r"height|^h$": 4,
    r"left|top|right|bottom|^[xy]m(in|ax)$": -1,
}


class YoloLabels(Labels):
    """An image with no file is background.

    Args:
        classes: the names of the numbers in the first column.
        files: the path of each image's label file, by the image's name.
        keypoints: whether the columns after the box are keypoints, and not a polygon.
    """

    format = "yolo"

    def __init__(self, classes: tuple[str, ...], files: Mapping[str, str], keypoints: bool) -> None:
        self.classes, self.present = classes, bool(files)
        self._files, self._keypoints = files, keypoints

    def read(self, name: str, size: Size) -> Rows:
        table = read_table(Path(self._files[name]), ragged=True) if name in self._files else Table.empty()
        if self._keypoints:
            table = table._replace(values=table.values[:, :5])
        if table.values.shape[1] > 5:
            self._refuse_ambiguous(table)
        boxes = yolo_pixel_boxes(table, len(self.classes), size)
        return Rows(boxes, table.values[:, :1].ravel().astype(np.int64), table.path, table.fault)

    def _refuse_ambiguous(self, table: Table) -> None:
        values, long = table.values, np.flatnonzero(polygon_rows(table))
        if values.shape[1] == 6 and not (values[:, 1] % 1).any():
            raise table.fault(0, f"column 2 looks like a track id; expected {_COLUMNS}")
        if (
            values.shape[1] == 6
            and _are_inside(values[:, 2:6]).all()
            and _are_inside(values[:, 1:5]).mean() < 0.5
        ):
            raise table.fault(0, f"column 2 looks like a confidence; expected {_COLUMNS}")
        if len(long) and all(map(other_meaning, values[long])) and not self._holds_polygons:
            raise table.fault(long[0], f"the row is ambiguous: it could be {other_meaning(values[long[0]])}")

    @cached_property
    def _holds_polygons(self) -> bool:
        """Whether most long rows are clearly polygons. A few real ones in a thousand look like more."""
        clear: list[bool] = []
        for file in self._files.values():
            with suppress(FileError):  # it is raised when the file's own image is read
                table = read_table(Path(file), ragged=True)
                clear += [not other_meaning(row) for row in table.values[polygon_rows(table)]]
            if len(clear) >= _LONG_ROWS_SAMPLED:
                break
        return 2 * sum(clear) > len(clear)


def _are_inside(boxes: Floats) -> Flags:
    """Whether each centre and size lies in the image, give or take a twentieth."""
    return (np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 <= 0.55).all(axis=1)


def yolo_pixel_boxes(table: Table, classes: int, size: Size) -> Floats:
    """(N, 4) xyxy of the rows of `table`, checked against this many `classes`, on an image of this `size`.

    A sixth column, such as a confidence, is passed over.
    """
    values = table.values
    if not len(values):
        return np.zeros((0, 4))
    check_header(table, _HEADER_POSITIONS, _COLUMNS)
    columns = np.isfinite(values).sum(axis=1)
    is_polygon = polygon_rows(table)
    table.require(
        is_polygon | (columns == 5) | (columns == 6), f"expected {_COLUMNS}, or a class and a polygon"
    )
    table.require(
        (values[:, 0] >= 0) & (values[:, 0] < classes) & (values[:, 0] % 1 == 0),
        f"unknown class {{0}}; the dataset's are 0 to {classes - 1}",
    )
    table.require(is_polygon[:, None] | (values[:, 3:5] >= 0), "the size {3} x {4} is negative")
    boxes = np.concatenate([values[:, 1:3] - values[:, 3:5] / 2, values[:, 1:3] + values[:, 3:5] / 2], axis=1)
    extreme = np.abs(values[:, 1:5]).max(axis=1)
    if is_polygon.any():
        xs, ys = values[is_polygon, 1::2], values[is_polygon, 2::2]
        boxes[is_polygon] = np.array(
            [np.nanmin(xs, 1), np.nanmin(ys, 1), np.nanmax(xs, 1), np.nanmax(ys, 1)]
        ).T
        extreme[is_polygon] = np.abs(boxes[is_polygon]).max(axis=1)
    table.require(
        extreme <= NORMALISED, "the numbers look like pixels; YOLO's are shares of the image, from 0 to 1"
    )
    return boxes * (size * 2)
