"""Scoring a split's detections by a named protocol."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import cast

import numpy as np

from rrdata.datasets import Dataset
from rrdata.formats import VisDroneLabels
from rrdata.geometry import Floats
from rrdata.imaging import read_size
from rrdata.utils import InputError
from rrtrain.scoring.detections import Detections
from rrtrain.scoring.matching import ImageRows, match_images
from rrtrain.scoring.official import summarise
from rrtrain.scoring.scores import Scores

_AT_ONCE = 64  # images, whose arrays then stay in the processor's cache


def choose_protocol(data: Dataset, protocol: str | None = None) -> str:
    """The official protocol depends on details that only VisDrone's own annotation files keep."""
    if protocol == "visdrone" and data.format != "visdrone":
        raise InputError("the official protocol needs VisDrone's own annotation files; use --protocol coco")
    return protocol or ("visdrone" if data.format == "visdrone" else "coco")


def score(detections: Mapping[str, Detections], data: Dataset, protocol: str | None = None) -> Scores:
    """Score the detections of each image, by name."""
    each = (detections[name] for name in data.names)
    return score_rows(
        (np.column_stack([one.xywh(), one.scores, one.labels + 1]) for one in each), data, protocol
    )


def score_rows(results: Iterable[Floats], data: Dataset, protocol: str | None = None) -> Scores:
    """Score each image's (N, 6) rows of left, top, width, height, confidence and label + 1."""
    data.require_labels("scoring")
    if choose_protocol(data, protocol) == "visdrone":
        images = counted_rows(results, data)
        return summarise(map(match_images, iter(lambda: list(islice(images, _AT_ONCE)), [])))
    from rrtrain.scoring.coco import score_coco

    return score_coco(results, data)


def counted_rows(results: Iterable[Floats], data: Dataset) -> Iterator[ImageRows]:
    """What the official protocol counts in each image of a VisDrone split."""
    labels = cast(VisDroneLabels, data.split.labels)
    for index, rows in enumerate(results):
        size = partial(read_size, data.image_path(index))
        yield ImageRows.of(labels.table(data.names[index]).values, rows, size)
