"""The VisDrone toolkit's AP and AR over a whole split."""

from collections.abc import Iterable

import numpy as np

from rrdata.geometry import Flags, Floats
from rrdata.sample import VISDRONE_CLASSES
from rrdata.utils import InputError
from rrtrain.scoring.matching import THRESHOLDS, Matches
from rrtrain.scoring.scores import CAPS, NO_OBJECTS, Scores, as_figures

_AT_75 = THRESHOLDS.tolist().index(0.75)


def summarise(parts: Iterable[Matches]) -> Scores:
    """Combine the matches of a split's images, given in the order of their names."""
    confidences, categories, ranks, true, excused, objects = map(np.concatenate, zip(*parts, strict=True))
    objects = objects[:, 1 : len(VISDRONE_CLASSES) + 1]
    if not objects.any():
        raise InputError(NO_OBJECTS)

    present = np.flatnonzero(objects.sum(axis=0))
    table = []
    for label in present:
        rows, total = (categories == label + 1).nonzero()[0], objects[:, label].sum()
        rows = rows[(-confidences[rows]).argsort(kind="stable")]
        hits = true.take(rows, 0).T.copy()
        precisions = _average_precisions(hits, excused.take(rows, 0).T, total)
        recalls = [np.count_nonzero(hits & (ranks[rows] < cap)) / len(hits) / total for cap in CAPS]
        table.append([precisions.mean(), precisions[0], precisions[_AT_75], *recalls])
    # The toolkit counts a class once for each image that holds it.
    weights = np.count_nonzero(objects[:, present], axis=0)
    return Scores(
        "visdrone",
        as_figures(np.average(table, axis=0, weights=weights)),
        {VISDRONE_CLASSES[label]: as_figures(row) for label, row in zip(present, table, strict=True)},
        {VISDRONE_CLASSES[label]: int(objects[:, label].sum()) for label in present},
    )


def _average_precisions(true: Flags, excused: Flags, objects: int) -> Floats:
    """The area under the precision envelope, for each row of flags of detections in falling confidence."""
    areas = []
    for hits, skipped in zip(true, excused, strict=True):
        places = hits[~skipped].nonzero()[0]
        precision = np.arange(1, len(places) + 1) / (places + 1)
        areas.append(np.maximum.accumulate(precision[::-1]).sum() / objects)
    return np.array(areas)
