"""Writing result files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rrdata.arrays import Floats
from rrdata.errors import InputError
from rrdata.files import write_atomically
from rrdata.formats import visdrone
from rrtrain.scoring.coco_results import COCO_FILE, CocoIds, coco_records, format_coco_results


class ResultWriter:
    """VisDrone's NAME.txt for each image, or one COCO file. The default is VisDrone's for its own classes."""

    def __init__(
        self, out: Path, classes: Sequence[str], form: str | None, ids: CocoIds | None = None
    ) -> None:
        is_visdrone = tuple(classes) == visdrone.CLASSES
        if form == "visdrone" and not is_visdrone:
            raise InputError("VisDrone result files can hold only VisDrone's ten classes; use --format coco")
        self.out, self.classes, self.ids = out, classes, ids
        self.form = form or ("visdrone" if is_visdrone else "coco")
        self._records: list[dict[str, Any]] = []

    def add(self, name: str, suffix: str, rows: Floats) -> None:
        if self.form == "visdrone":
            write_atomically(self.out / f"{name}.txt", visdrone.format_results(rows))
        else:
            self._records += coco_records(name, name + suffix, rows, self.classes, self.ids)

    def finish(self) -> None:
        if self.form == "coco":
            write_atomically(self.out / COCO_FILE, format_coco_results(self._records))
