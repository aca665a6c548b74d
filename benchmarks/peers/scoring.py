"""From result files to figures, and soft-NMS."""

import contextlib
import io
import json
from functools import partial
from pathlib import Path

import cv2
import hotcoco
import numpy as np

import rrdata
from benchmarks.peers.timing import each, median_ms, report
from rrdata import geometry
from rrdata.geometry.softnms import soft_nms
from rrtrain.scoring import Truth, read_results, score

NMS_BOXES, MIN_SCORE = 9000, 0.01


def write_as_coco(results: Path, data: rrdata.Dataset, truth: Path, detections: Path) -> None:
    """With only the fields that hotcoco needs, and no ignored regions."""
    objects, table = [], read_results(results, Truth.of(data)).table
    for image, sample in enumerate(data):
        for box, label in zip(geometry.to_xywh(sample.boxes).tolist(), sample.labels.tolist(), strict=True):
            record = {"image_id": image, "category_id": label + 1, "bbox": box, "area": box[2] * box[3]}
            objects.append(record | {"id": len(objects) + 1, "iscrowd": 0})
    found = [
        {"image_id": image, "category_id": label + 1, "bbox": box, "score": confidence}
        for image, box, confidence, label in zip(*(field.tolist() for field in table), strict=True)
    ]
    images = [{"id": at, "width": one.size[0], "height": one.size[1]} for at, one in enumerate(data)]
    categories = [{"id": label + 1, "name": name} for label, name in enumerate(data.classes)]
    truth.write_text(json.dumps({"images": images, "categories": categories, "annotations": objects}))
    detections.write_text(json.dumps(found))


def run_scoring(results: Path, scored: Path, scratch: Path, rounds: int) -> None:
    truth, detections = scratch / "truth.json", scratch / "detections.json"
    data = rrdata.open_dataset(scored, default_split="val")
    write_as_coco(results, data, truth, detections)
    table = read_results(results, Truth.of(data)).table
    images = (table.select(table.images == image) for image in range(len(data)))
    arrays = {
        name: (geometry.from_xywh(one.xywh), one.scores, one.labels)
        for name, one in zip(data.names, images, strict=True)
    }

    def theirs(by_size: bool = False) -> object:
        objects = hotcoco.COCO(str(truth))
        evaluation = hotcoco.COCOeval(objects, objects.load_res(str(detections)), "bbox")
        evaluation.params.max_dets = [1, 10, 100, 500]
        if not by_size:
            evaluation.params.area_rng, evaluation.params.area_rng_lbl = [[0, 1e10]], ["all"]
        evaluation.evaluate()
        evaluation.accumulate()
        return evaluation

    unused = [rrdata.open_dataset(scored, default_split="val") for _ in range(rounds + 1)]
    peers = {"hotcoco": partial(theirs, True), "hotcoco without sizes": theirs}
    ours = {
        "rrtrain": partial(score, results, scored),
        "rrtrain, COCO's protocol": partial(score, results, scored, "coco"),
        "rrtrain, from arrays": lambda: score(arrays, unused.pop()),
        "rrtrain, from arrays, again": partial(score, arrays, data),
    }
    with contextlib.redirect_stdout(io.StringIO()):
        ms = median_ms(peers | ours, rounds)
    report(f"Scoring {results.name}", ms, {name: list(peers) for name in ours})


def run_soft_nms(root: Path, rounds: int) -> None:
    """Boxes jittered around the objects of the most crowded photo, as six test scales would pool them."""
    sample, rng = max(rrdata.open_dataset(root), key=lambda one: len(one.boxes)), np.random.default_rng(0)
    objects = sample.objects.select(rng.integers(len(sample.boxes), size=NMS_BOXES))
    jitter = rng.normal(0, 0.1, objects.boxes.shape) * np.tile(geometry.sizes(objects.boxes), 2)
    boxes = (objects.boxes + jitter).round().astype(np.float32)  # OpenCV takes only whole pixels
    rects, scores = geometry.to_xywh(boxes).astype(np.int32), rng.random(NMS_BOXES).astype(np.float32) ** 3
    cases = {
        "spread over ten classes": rng.integers(10, size=NMS_BOXES),
        "in their objects' classes": objects.labels,
    }
    for case, labels in cases.items():
        by_class = [(rects[labels == label], scores[labels == label]) for label in np.unique(labels)]
        jobs = {
            "OpenCV": each(lambda one: cv2.dnn.softNMSBoxes(*one, MIN_SCORE, 0), by_class),
            "rrtrain": partial(soft_nms, boxes, scores, labels, MIN_SCORE),
        }
        report(f"Soft-NMS of {NMS_BOXES} boxes {case}", median_ms(jobs, rounds), {"rrtrain": ["OpenCV"]})
