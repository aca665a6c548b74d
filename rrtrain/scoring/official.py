"""The VisDrone toolkit's AP and AR over a whole split."""

from collections.abc import Iterable

import numpy as np

from rrdata.arrays import Flags, Floats
from rrdata.errors import InputError
from rrdata.formats.visdrone import CLASSES
from rrtrain.scoring.matching import THRESHOLDS, Matches
from rrtrain.scoring.scores import CAPS, NO_OBJECTS, Scores, as_figures

_AT_75 = THRESHOLDS.tolist().index(0.75)


def summarise(images: Iterable[Matches]) -> Scores:
    """Combine the matches of a split's images, given in the order of their names."""
    images = list(images)
    objects = np.array([image.objects for image in images])[:, 1 : len(CLASSES) + 1]
    if not objects.any():
        raise InputError(NO_OBJECTS)
    order = np.argsort(-np.concatenate([image.confidences for image in images]), kind="stable")
    ranks = np.concatenate([np.arange(len(image.confidences)) for image in images])
    categories = np.concatenate([image.categories for image in images])[order]
    true = np.concatenate([image.true for image in images])
    excused = np.concatenate([image.excused for image in images])

    present = np.flatnonzero(objects.sum(axis=0))
    table = []
    for label in present:
        rows, total = order[categories == label + 1], objects[:, label].sum()
        precisions = _average_precisions(true[rows], excused[rows], total)
        hits = true[rows].mean(axis=1)
        recalls = [hits[ranks[rows] < cap].sum() / total for cap in CAPS]
        table.append([precisions.mean(), precisions[0], precisions[_AT_75], *recalls])
    # The toolkit counts a class once for each image that holds it.
    weights = np.count_nonzero(objects[:, present], axis=0)
    return Scores(
        "visdrone",
        as_figures(np.average(table, axis=0, weights=weights)),
        {CLASSES[label]: as_figures(row) for label, row in zip(present, table, strict=True)},
        {CLASSES[label]: int(objects[:, label].sum()) for label in present},
    )


def _average_precisions(true: Flags, excused: Flags, objects: int) -> Floats:
    """(thresholds,) area under the precision envelope of detections in falling confidence."""
    precision = true.cumsum(axis=0) / np.maximum((~excused).cumsum(axis=0), 1)
    envelope = np.maximum.accumulate(precision[::-1], axis=0)[::-1]
    return (envelope * true).sum(axis=0) / objects
