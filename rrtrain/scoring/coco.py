"""COCO's protocol, through hotcoco."""

from collections.abc import Iterable

import numpy as np
from hotcoco import COCO, COCOeval

from rrdata import geometry
from rrdata.datasets import Dataset
from rrdata.formats import crowds_of
from rrdata.geometry import Floats
from rrdata.imaging import read_size
from rrdata.utils import InputError
from rrtrain.scoring.scores import CAPS, NO_OBJECTS, Scores, as_figures


def detection_cap(densest: int) -> int:
    """COCO's usual cap of 100 would put a ceiling on recall in a crowded image."""
    return max(CAPS[-1], 2 * densest)


def score_coco(results: Iterable[Floats], data: Dataset) -> Scores:
    """Ignored regions are crowd boxes, so a detection on one is neither true nor false."""
    truth, detections = [], []
    objects, densest = np.zeros(len(data.classes), int), 0
    for image, rows in enumerate(results):
        found = data.annotations(image, read_size(data.image_path(image)))
        labels = found.objects.labels
        objects += np.bincount(labels, minlength=len(objects))
        densest = max(densest, len(labels))
        detected = (np.unique(rows[:, 5]) - 1).tolist()
        crowds = crowds_of(data.split.labels, data.names[image], found.ignored, detected)
        real = np.column_stack([geometry.to_xywh(found.objects.boxes), labels])
        for is_crowd, part in enumerate([real, crowds]):
            truth.append(np.column_stack([np.full((len(part), 2), (image, is_crowd)), part]))
        detections.append(np.column_stack([np.full(len(rows), image), rows]))
    present = objects.nonzero()[0]
    if not len(present):
        raise InputError(NO_OBJECTS)

    known = np.concatenate(truth)
    image_ids, crowd, known_labels = known[:, [0, 1, 6]].astype(np.int64).T
    reference = COCO.from_arrays(
        [{"id": image, "width": 0, "height": 0} for image in range(len(data))],
        [{"id": label + 1, "name": name} for label, name in enumerate(data.classes)],
        image_ids,
        known_labels + 1,
        known[:, 2:6],
        iscrowd=crowd,
    )
    guesses = np.concatenate(detections)
    evaluation = COCOeval(reference, reference.load_res(guesses[np.isin(guesses[:, 6], present + 1)]), "bbox")
    evaluation.params.cat_ids = (present + 1).tolist()
    evaluation.params.max_dets = sorted({*CAPS, detection_cap(densest)})
    evaluation.params.area_rng, evaluation.params.area_rng_lbl = [[0, float("inf")]], ["all"]
    evaluation.evaluate()
    evaluation.accumulate()
    curves = evaluation.eval or {}
    precision = curves["precision"][:, :, :, 0, -1].mean(axis=1)  # (thresholds, classes)
    recall = curves["recall"][:, :, 0, : len(CAPS)].mean(axis=0)
    table = np.column_stack([precision.mean(axis=0), precision[0], precision[5], recall])
    names = [data.classes[label] for label in present]
    return Scores(
        "coco",
        as_figures(table.mean(axis=0)),
        dict(zip(names, map(as_figures, table), strict=True)),
        dict(zip(names, objects[present].tolist(), strict=True)),
    )
