"""VisDrone-DET annotation and result files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rrdata import geometry
from rrdata.formats import layout
from rrdata.formats.annotations import Annotations, Rows
from rrdata.formats.split import Labels, Split, SplitLocation
from rrdata.formats.table import Table, check_header, read_table
from rrdata.geometry import Boxes, Floats, Ints, Size
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.sample import VISDRONE_CLASSES
from rrdata.utils import FileError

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
    format = "visdrone"
    classes = ("ignored regions", *VISDRONE_CLASSES, "others")
    has_visdrone_rows = True

    def __init__(self, folder: Path, files: dict[str, str]) -> None:
        self._folder, self._files, self.present = folder, files, bool(files)

    def read(self, name: str, size: Size) -> Rows:
        table = self.table(name)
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
        return self.table(name).values

    def table(self, name: str) -> Table:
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
        return table

    def missing(self, names: Sequence[str]) -> list[FileError]:
        cause = "is missing; an image with no objects needs an empty annotation file"
        absent = [name for name in names if name not in self._files] if self.present else []
        return [FileError(self._folder / f"{name}.txt", None, cause) for name in absent]


def find_splits(root: Path) -> tuple[list[SplitLocation], list[SplitLocation]]:
    """The splits that have annotation files, and the folders of images that have no labels of any kind."""
    homes = [folder for folder in layout.folders_near(root) if layout.find_folder(folder, "images")]
    if root in homes and layout.find_folder(root, "annotations"):
        # An archive with no top folder may have been unpacked beside the other splits.
        beside = [
            home for home in homes if home.parent == root and layout.split_name(home.name) in layout.SPLITS
        ]
        homes = [root, *(beside if layout.split_name(root.name) not in layout.SPLITS else [])]
    annotated, bare = [], []
    for home in homes:
        top, annotations = layout.find_folder(home, "images") or home, layout.find_folder(home, "annotations")
        for name, images in layout.split_folders(home, top):
            folder = annotations / images.relative_to(top) if annotations else None
            if folder and _holds_annotations(folder, images):
                annotated.append(SplitLocation(name, images, partial(_open, name, home, images, folder)))
            elif not layout.find_folder(home, "labels"):
                bare.append(unlabelled(name, home, images))
    return annotated, bare


def unlabelled(name: str, home: Path, images: Path) -> SplitLocation:
    return SplitLocation(name, images, partial(_open, name, home, images, None))


def _holds_annotations(folder: Path, images: Path) -> bool:
    if not any(map(_is_annotation_file, folder.rglob("[!.]*"))):
        return False
    if layout.files_in(folder, ".json"):  # COCO's folder has the same name, and may hold a stray text file
        return bool(layout.list_files(folder, {".txt"}).keys() & layout.list_files(images, IMAGE_SUFFIXES))
    return True


def _is_annotation_file(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and not path.name.lower().startswith(("readme", "license"))


def _open(name: str, home: Path, folder: Path, annotations: Path | None) -> Split:
    images = layout.list_files(folder, IMAGE_SUFFIXES)
    if not images:
        raise FileError(folder, None, "holds no images")
    roadmaps = layout.find_roadmaps(home) if folder.parent == home else None
    if annotations is None:
        other = layout.find_folder(home, "annotations")
        if other and layout.files_in(other, ".xml"):
            raise FileError(
                other, None, "holds Pascal VOC files, which cannot be read; convert them to YOLO or COCO"
            )
        return Split(name, home, folder, images, VisDroneLabels(home, {}), (), roadmaps)
    files = layout.list_files(annotations, {".txt"})
    orphans = [annotations / file for image, file in files.items() if image not in images]
    return Split(
        name, home, folder, images, VisDroneLabels(annotations, files), (annotations,), roadmaps, orphans
    )


def result_rows(boxes: Boxes, scores: Floats, labels: Ints) -> Floats:
    """(N, 6) left, top, width, height, confidence and category, rounded as a result file holds them."""
    xywh = geometry.to_xywh(boxes.astype(np.float64))
    return np.column_stack([xywh.round(2), scores.astype(np.float64).round(5), labels + 1])


def format_results(rows: Floats) -> str:
    return "".join("{:.2f},{:.2f},{:.2f},{:.2f},{:.5f},{:.0f},-1,-1\n".format(*row) for row in rows.tolist())


def annotation_rows(found: Annotations) -> Floats:
    """(N, 8) rows of objects, ignored regions and others."""
    objects = found.objects
    states = np.column_stack(
        [np.ones(len(objects.labels)), objects.labels + 1, objects.truncated, objects.occlusion]
    )
    unscored = [(0, IGNORED_REGION, 0, 0)] * len(found.ignored) + [(0, OTHERS, 0, 0)] * len(found.others)
    boxes = np.concatenate([objects.boxes, found.ignored, found.others], dtype=np.float64)
    return np.column_stack(
        [geometry.to_xywh(boxes.round(2)), np.concatenate([states, np.reshape(unscored, (-1, 4))])]
    )


def format_annotations(rows: Floats | Ints) -> str:
    """Whole numbers are written without decimals, as VisDrone's own are."""
    return "".join(",".join(f"{round(value, 2):.10g}" for value in row) + "\n" for row in rows.tolist())


def checked_visdrone_rows(table: Table) -> Table:
    """Annotation or result rows, widened to eight columns."""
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
