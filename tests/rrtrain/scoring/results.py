"""Made-up results for the scoring tests."""

import numpy as np

from rrtrain.scoring import Detections, ResultWriter


def disturbed(data, rng, noise=1.5):
    """Boxes near the true ones, some twice and some of a wrong class, and some inside ignored regions."""
    found = {}
    for sample in data:
        rows = np.concatenate([np.arange(len(sample.boxes)), rng.integers(len(sample.boxes), size=15)])
        hidden = np.hstack([sample.ignored[:, :2] + 5, sample.ignored[:, :2] + 20])
        boxes = np.vstack([sample.boxes[rows] + rng.normal(0, noise, (len(rows), 4)), hidden])
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 1)
        labels = np.concatenate([sample.labels[rows], np.full(len(hidden), 3)])
        labels = np.where(
            rng.random(len(labels)) < 0.1, rng.integers(len(data.classes), size=len(labels)), labels
        )
        found[sample.name] = Detections(
            *(field.astype(np.float32) for field in (boxes, rng.random(len(boxes)))), labels
        )
    return found


def written(folder, data, found, form=None):
    writer = ResultWriter(folder, data.classes, form, data.coco_ids())
    for index, name in enumerate(data.names):
        writer.add(name, data.image_path(index).suffix, found[name], data.image_size(index))
    writer.finish()
    return folder
