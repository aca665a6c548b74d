"""Writing result files. Numbers are written in full, so that the files score exactly as the arrays do."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rrdata.formats import CocoIds
from rrdata.geometry import Size
from rrdata.sample import VISDRONE_CLASSES
from rrdata.utils import InputError, write_atomically
from rrtrain.scoring.detections import Detections

COCO_FILE, CSV_FILE, NAMES_FILE = "results.json", "results.csv", "classes.txt"
CSV_COLUMNS = ("image", "class", "score", "left", "top", "right", "bottom")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


class ResultWriter:
    """Writes each image's detections as they come, or for a one-file form when it is finished.

    Args:
        out: the folder to write to.
        classes: the names that the detections' labels stand for.
        form: "visdrone" for NAME.txt; "coco" for results.json; "yolo" for labels/NAME.txt and classes.txt;
            or "csv" for results.csv. None is "visdrone" for VisDrone's own classes, and else "coco".
        ids: the ids to use in a COCO file. Without them, images and classes count from 1, as in exports.
        confidences: whether YOLO rows end in the confidence. Scoring needs it, and training refuses it.
    """

    def __init__(
        self,
        out: Path,
        classes: Sequence[str],
        form: str | None,
        ids: CocoIds | None = None,
        confidences: bool = True,
    ) -> None:
        is_visdrone = tuple(classes) == VISDRONE_CLASSES
        if form == "visdrone" and not is_visdrone:
            raise InputError("VisDrone result files can hold only VisDrone's ten classes; use --format coco")
        self.out, self.classes, self.ids, self.confidences = out, classes, ids, confidences
        self.form = form or ("visdrone" if is_visdrone else "coco")
        self._images: list[tuple[str, str, Detections]] = []

    def add(self, name: str, suffix: str, found: Detections, size: Size) -> None:
        """Take one image's detections.

        Args:
            name: the image's path from its folder, without the suffix.
            suffix: of the image's file, such as ".jpg".
            found: its detections.
            size: its upright width and height.
        """
        if self.form == "visdrone":
            rows = (
                f"{x},{y},{w},{h},{score},{label + 1},-1,-1\n" for x, y, w, h, score, label in _rows(found)
            )
            write_atomically(self.out / f"{name}.txt", "".join(rows))
        elif self.form == "yolo":
            write_atomically(self.out / "labels" / f"{name}.txt", "".join(self._yolo_lines(found, *size)))
        else:
            self._images.append((name, suffix, found))

    def finish(self) -> None:
        """Write the file that holds all the images, or YOLO's class names."""
        if self.form == "coco":
            write_atomically(self.out / COCO_FILE, f"[{','.join(self._coco_records())}]")
        elif self.form == "csv":
            write_atomically(self.out / CSV_FILE, self._csv_text())
        elif self.form == "yolo":
            write_atomically(self.out / NAMES_FILE, "".join(f"{name}\n" for name in self.classes))

    def _yolo_lines(self, found: Detections, width: int, height: int) -> Iterator[str]:
        for x, y, w, h, score, label in _rows(found):
            box = f"{(x + w / 2) / width} {(y + h / 2) / height} {w / width} {h / height}"
            yield f"{label} {box} {score}\n" if self.confidences else f"{label} {box}\n"

    def _coco_records(self) -> Iterator[str]:
        """Each also names its image and class, so that no id can be misread."""
        ids = self.ids or CocoIds.counted((name for name, _, _ in self._images), len(self.classes))
        for name, suffix, found in self._images:
            for *box, score, label in _rows(found):
                record = {
                    "image_id": ids.images[name],
                    "file_name": name + suffix,
                    "category_id": ids.categories[label],
                    "category_name": self.classes[label],
                    "bbox": box,
                    "score": score,
                }
                yield json.dumps(record, separators=(",", ":"))

    def _csv_text(self) -> str:
        text = io.StringIO()
        text.write("\ufeff")  # without this mark, Excel misreads names that are not ASCII
        table = csv.writer(text)
        table.writerow(CSV_COLUMNS)
        for name, suffix, found in self._images:
            table.writerows(
                (_as_cell(name + suffix), _as_cell(self.classes[label]), score, *box)
                for box, score, label in zip(*(field.tolist() for field in found), strict=True)
            )
        return text.getvalue()


def _rows(found: Detections) -> Iterator[tuple[Any, ...]]:
    """Left, top, width, height, score and label, as Python's numbers, whose text reads back exactly."""
    return zip(*found.xywh().T.tolist(), found.scores.tolist(), found.labels.tolist(), strict=True)


def _as_cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text
