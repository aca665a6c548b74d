"""Writing result files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rrdata.formats import format_results
from rrdata.geometry import Floats
from rrdata.sample import VISDRONE_CLASSES
from rrdata.utils import InputError, write_atomically
from rrtrain.scoring.coco_results import COCO_FILE, CocoIds, coco_records, format_coco_results


class ResultWriter:
    """VisDrone's NAME.txt for each image, or one COCO file. The default is VisDrone's for its own classes."""

    def __init__(
        self, out: Path, classes: Sequence[str], form: str | None, ids: CocoIds | None = None
    ) -> None:
        is_visdrone = tuple(classes) == VISDRONE_CLASSES
        if form == "visdrone" and not is_visdrone:
            raise InputError("VisDrone result files can hold only VisDrone's ten classes; use --format coco")
        self.out, self.classes, self.ids = out, classes, ids
        self.form = form or ("visdrone" if is_visdrone else "coco")
        self._records: list[dict[str, Any]] = []

    def add(self, name: str, suffix: str, rows: Floats) -> None:
        if self.form == "visdrone":
            write_atomically(self.out / f"{name}.txt", format_results(rows))
        else:
            self._records += coco_records(name, name + suffix, rows, self.classes, self.ids)

    def finish(self) -> None:
        if self.form == "coco":
            write_atomically(self.out / COCO_FILE, format_coco_results(self._records))
