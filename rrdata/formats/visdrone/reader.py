"""Reading VisDrone-DET annotation and result files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rrdata import geometry
from rrdata.formats.annotations import Rows
from rrdata.formats.sizes import require_pixels
from rrdata.formats.split import Labels
from rrdata.formats.table import Table, check_header, read_table
from rrdata.geometry import Floats, Size
from rrdata.sample import VISDRONE_CLASSES
from rrdata.utils import FileError, FileMemo

IGNORED_REGION, OTHERS = 0, 11  # the categories around the ten classes
SCORE, CATEGORY, TRUNCATION, OCCLUSION = 4, 5, 6, 7  # the columns after left, top, width, height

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


class VisDroneLabels(Labels):
    """The classes are all twelve categories; the default class map takes the first and the last away.

    Args:
        folder: of the annotation files.
        files: their paths in it, by the image's name.
        present: false for a split that has no annotations at all.
    """

    format = "visdrone"
    classes = ("ignored regions", *VISDRONE_CLASSES, "others")
    has_visdrone_rows = True

    def __init__(self, folder: Path, files: dict[str, str], present: bool = False) -> None:
        self._folder, self._files, self.present = folder, files, present
        self._scored: FileMemo[Floats] = FileMemo()

    def read(self, name: str, size: Size) -> Rows:
        table = self._table(name)
        rows = table.values
        categories = rows[:, CATEGORY].astype(np.int64)
        return Rows(
            geometry.from_xywh(rows),
            categories,
            table.path,
            table.fault,
            rows[:, TRUNCATION] > 0,
            rows[:, OCCLUSION],
            # The two categories around the classes have score 0 as a rule, so it says nothing of them.
            unscored=(rows[:, SCORE] == 0) & (categories % OTHERS > 0),
        )

    def visdrone_rows(self, name: str) -> Floats:
        if name not in self._files:
            return self._table(name).values
        # A training loop scores the same split again and again.
        return self._scored.read(
            name, lambda: self._folder / self._files[name], lambda _: self._table(name).values
        ).copy()

    def _table(self, name: str) -> Table:
        for fault in self.missing([name]):
            raise fault
        table = checked_visdrone_rows(
            read_table(self._folder / self._files[name]) if self.present else Table.empty()
        )
        scores = table.values[:, SCORE]
        table.require(
            (scores == 0) | (scores == 1),
            f"the score is {{4}}, but an annotation's is 0 or 1; the columns are {_COLUMNS}",
        )
        require_pixels(geometry.from_xywh(table.values), table.fault)
        return table

    def missing(self, names: Sequence[str]) -> list[FileError]:
        cause = "is missing; an image with no objects needs an empty annotation file"
        absent = [name for name in names if name not in self._files] if self.present else []
        return [FileError(self._folder / f"{name}.txt", None, cause) for name in absent]


def checked_visdrone_rows(table: Table) -> Table:
    """The annotation or result rows of `table`, checked and widened to eight columns."""
    check_header(table, _HEADER_POSITIONS, _COLUMNS)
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
