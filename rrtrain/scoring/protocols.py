"""Scoring a split's detections by a named protocol."""

from collections.abc import Iterable

from rrdata.arrays import Floats
from rrdata.dataset import Dataset
from rrdata.errors import InputError
from rrdata.formats.visdrone import VisDroneLabels
from rrdata.photo import read_size
from rrtrain.scoring.matching import match_image
from rrtrain.scoring.official import summarise
from rrtrain.scoring.scores import Scores


def choose_protocol(data: Dataset, protocol: str | None = None) -> str:
    """The official protocol depends on details that only VisDrone's own annotation files keep."""
    if protocol == "visdrone" and data.format != "visdrone":
        raise InputError("the official protocol needs VisDrone's own annotation files; use --protocol coco")
    return protocol or ("visdrone" if data.format == "visdrone" else "coco")


def score(results: Iterable[Floats], data: Dataset, protocol: str | None = None) -> Scores:
    """Score each image's (N, 6) rows of left, top, width, height, confidence and label + 1."""
    data.require_labels("scoring")
    labels = data.split.labels
    if choose_protocol(data, protocol) == "visdrone" and isinstance(labels, VisDroneLabels):
        return summarise(
            match_image(labels.table(data.names[index]).values, rows, read_size(data.image_path(index)))
            for index, rows in enumerate(results)
        )
    from rrtrain.scoring.coco import score_coco

    return score_coco(results, data)
