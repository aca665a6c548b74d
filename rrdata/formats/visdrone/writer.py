"""Writing VisDrone-DET annotation files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rrdata import geometry
from rrdata.formats.annotations import Annotations
from rrdata.formats.visdrone.reader import IGNORED_REGION, OTHERS
from rrdata.formats.writer import Files, Writer, WrittenSplit
from rrdata.geometry import Floats, Ints
from rrdata.sample import VISDRONE_CLASSES, facts_of
from rrdata.utils import InputError


class VisDroneWriter(Writer):
    """SPLIT/images and SPLIT/annotations. The `classes` must be VisDrone's, in any order or spelling."""

    keeps_regions = keeps_others = True

    def __init__(self, classes: Sequence[str]) -> None:
        super().__init__(classes)
        known = [facts_of(name).visdrone_name for name in classes]
        if None in known:
            raise InputError(
                f"VisDrone's format has no class {classes[known.index(None)]!r}; export in another format, "
                f"or --map it to one of {', '.join(VISDRONE_CLASSES)}"
            )
        self._labels = np.array([VISDRONE_CLASSES.index(name) for name in known])

    def image_folder(self, split: str) -> Path:
        return Path(split, "images")

    def label_files(self, split: WrittenSplit) -> Files:
        for name, _, _, found in split.images if split.labelled else ():
            objects = found.objects._replace(labels=self._labels[found.objects.labels])
            text = format_annotations(annotation_rows(found._replace(objects=objects)))
            yield Path(split.name, "annotations", f"{name}.txt"), text


def annotation_rows(found: Annotations) -> Floats:
    """(N, 8) rows of the objects, ignored regions and others in `found`."""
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
    """The text of (N, 8) `rows`. Whole numbers are written without decimals, as VisDrone's own are."""
    return "".join(",".join(f"{round(value, 2):.10g}" for value in row) + "\n" for row in rows.tolist())
