"""COCO's protocol, through faster-coco-eval."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from rrdata import boxes as geometry
from rrdata.arrays import Floats
from rrdata.dataset import Dataset
from rrdata.errors import InputError
from rrdata.formats.coco import crowds_of
from rrdata.photo import read_size
from rrtrain.scoring.scores import CAPS, NO_OBJECTS, Scores, as_figures


def detection_cap(densest: int) -> int:
    """COCO's usual cap of 100 would put a ceiling on recall in a crowded image."""
    return max(CAPS[-1], 2 * densest)


def score_coco(results: Iterable[Floats], data: Dataset) -> Scores:
    """Ignored regions are crowd boxes, so a detection on one is neither true nor false."""
    truth: list[dict[str, Any]] = []
    detections: list[dict[str, Any]] = []
    objects, densest = np.zeros(len(data.classes), int), 0
    for image, rows in enumerate(results):
        found = data.annotations(image, read_size(data.image_path(image)))
        objects += np.bincount(found.objects.labels, minlength=len(objects))
        densest = max(densest, len(found.objects.labels))
        boxes = geometry.to_xywh(found.objects.boxes).tolist()
        for box, label in zip(boxes, found.objects.labels.tolist(), strict=True):
            truth.append(_record(truth, image, label + 1, box, iscrowd=0))
        detected = (np.unique(rows[:, 5]) - 1).tolist()
        for *box, label in crowds_of(data.split.labels, data.names[image], found.ignored, detected).tolist():
            truth.append(_record(truth, image, label + 1, box, iscrowd=1))
        for *box, score, category in rows.tolist():
            detections.append(_record(detections, image, category, box, iscrowd=0, score=score))
    present = objects.nonzero()[0]
    if not len(present):
        raise InputError(NO_OBJECTS)

    shared = {
        "images": [{"id": image + 1} for image in range(len(data))],
        "categories": [{"id": int(label) + 1} for label in present],
    }
    evaluation = COCOeval_faster(
        COCO(shared | {"annotations": truth}), COCO(shared | {"annotations": detections}), "bbox"
    )
    evaluation.params.maxDets = sorted({*CAPS, detection_cap(densest)})
    evaluation.params.areaRng, evaluation.params.areaRngLbl = [[0, float("inf")]], ["all"]
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"][:, :, :, 0, -1].mean(axis=1)  # (thresholds, classes)
    recall = evaluation.eval["recall"][:, :, 0, : len(CAPS)].mean(axis=0)
    table = np.column_stack([precision.mean(axis=0), precision[0], precision[5], recall])
    names = [data.classes[label] for label in present]
    return Scores(
        "coco",
        as_figures(table.mean(axis=0)),
        dict(zip(names, map(as_figures, table), strict=True)),
        dict(zip(names, objects[present].tolist(), strict=True)),
    )


def _record(
    earlier: list[Any], image: int, category: float, box: list[float], **more: float
) -> dict[str, Any]:
    ids = {"id": len(earlier) + 1, "image_id": image + 1, "category_id": int(category)}
    return {**ids, "bbox": box, "area": box[2] * box[3], **more}
