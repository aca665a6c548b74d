"""YOLO label files: a class and a box or polygon a line, as shares of the image."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rrdata.formats.annotations import Rows
from rrdata.formats.split import Labels
from rrdata.formats.table import Table, check_header, read_table
from rrdata.geometry import Flags, Floats, Size

NORMALISED = 1.5  # the numbers can pass 0 and 1 a little where a box leaves the image
_OVERHANG = 0.05  # of the image: how far a detector's box may leave it
_KEYPOINT_REACH = 0.6  # of a box's side, from its centre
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
        boxes = yolo_pixel_boxes(table, len(self.classes), size)
        return Rows(boxes, table.values[:, :1].ravel().astype(np.int64), table.path, table.fault)


def yolo_pixel_boxes(table: Table, classes: int, size: Size) -> Floats:
    """(N, 4) xyxy of the rows of `table`, checked against this many `classes`, on an image of this `size`.

    A sixth column, such as a confidence, is passed over.
    """
    values = table.values
    if not len(values):
        return np.zeros((0, 4))
    check_header(table, _HEADER_POSITIONS, _COLUMNS)
    columns = np.isfinite(values).sum(axis=1)
    is_polygon = (columns >= 7) & (columns % 2 == 1)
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
        _refuse_false_polygons(table, is_polygon)
        xs, ys = values[is_polygon, 1::2], values[is_polygon, 2::2]
        boxes[is_polygon] = np.array(
            [np.nanmin(xs, 1), np.nanmin(ys, 1), np.nanmax(xs, 1), np.nanmax(ys, 1)]
        ).T
        extreme[is_polygon] = np.abs(boxes[is_polygon]).max(axis=1)
    table.require(
        extreme <= NORMALISED, "the numbers look like pixels; YOLO's are shares of the image, from 0 to 1"
    )
    return boxes * (size * 2)


def _refuse_false_polygons(table: Table, is_polygon: Flags) -> None:
    """Refuse a file whose long rows could all be boxes with more after them. A clear polygon settles it."""
    for doubt, cause in (
        (
            _may_be_tracked,
            "a box with a confidence and a track id, or a triangle; keep only the box's columns",
        ),
        (
            _may_have_keypoints,
            "a box with keypoints, or a polygon; for keypoints, put kpt_shape in data.yaml",
        ),
    ):
        if all(doubt(row[1:][np.isfinite(row[1:])]) for row in table.values[is_polygon]):
            raise table.fault(int(is_polygon.argmax()), f"the row is ambiguous: it could be {cause}")


def _may_be_tracked(numbers: Floats) -> bool:
    """Whether a box is followed by two numbers, of which one is whole."""
    return len(numbers) == 6 and _is_box(numbers[:4]) and bool((numbers[4:] % 1 == 0).any())


def _may_have_keypoints(numbers: Floats) -> bool:
    """Whether a box is followed by points that lie in it, as a polygon's later corners seldom would."""
    centre, sides, rest = numbers[:2], numbers[2:4], numbers[4:]

    def in_box(points: Floats) -> bool:
        placed = points[points.any(axis=1)]  # a hidden keypoint is at 0, 0
        return bool((np.abs(placed - centre) <= sides * _KEYPOINT_REACH).all())

    if not _is_box(numbers[:4]):
        return False
    triples = rest.reshape(-1, 3) if len(rest) % 3 == 0 else None
    if triples is not None and in_box(triples[:, :2]) and np.isin(triples[:, 2], (0, 1, 2)).all():
        return True  # each has its visibility
    for points in (rest.reshape(-1, 2), *(() if triples is None else [triples[:, :2]])):
        # A small polygon also lies in the box that its first corners would make; but so does its second
        # corner, and it neither fills that box nor surrounds the first.
        low, high = points.min(axis=0), points.max(axis=0)
        fills_box = (high - low > sides / 2).all() and (np.abs(low + high - 2 * centre) < sides / 3).all()
        if in_box(points) and (fills_box or not in_box(sides[None])):
            return True
    return False


def _is_box(numbers: Floats) -> bool:
    """Whether a centre and sides make a box that stays near the image."""
    centre, sides = numbers[:2], numbers[2:]
    return bool((sides > 0).all() and (np.abs(centre - 0.5) + sides / 2 <= 0.5 + _OVERHANG).all())
