"""What an epoch would hold, estimated by planning many crops without rendering them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from rrdata.datasets import Dataset, Survey
from rrdata.fillduck import Pasting, default_fillduck
from rrdata.geometry import Floats, Ints, Objects, sizes
from rrdata.loading import Stream
from rrdata.sample import Origin
from rrdata.transforms import Compose
from rrdata.utils import in_parallel

PLANNED_CROPS = 96


class ClassRow(NamedTuple):
    name: str
    labelled: int  # in the whole split
    real: int  # this and `pasted` are in one epoch's crops
    pasted: int
    weight: float | None
    donors: int | None  # in the bank
    sizes: tuple[float | None, ...]  # median square roots of area: as labelled, real in crops, pasted
    remark: str


class Epoch(NamedTuple):
    rows: list[ClassRow]
    uses: list[Counter[Origin]]  # by label: the pastes of each donor in the planned crops


def estimate_epoch(data: Dataset, surveyed: Survey, used: Ints, stream: Stream, recipe: Compose) -> Epoch:
    """For all of `data`, which was `surveyed`. The `recipe` and its `stream` have only the photos `used`."""
    planned = whole = _planned_objects(stream, recipe)
    if len(used) < len(data):  # without pastes, a crop needs no road map, so all photos are affordable
        plain = Compose(step for step in recipe.steps if not isinstance(step, Pasting))
        whole = _planned_objects(Stream(data, stream.seed), plain.drawing_from(data))
    counts = np.bincount(surveyed.labels, minlength=len(data.classes))
    is_used = np.isin(np.arange(len(data)), used).repeat(surveyed.objects_per_image)
    pasting = default_fillduck(recipe)
    forecast = pasting.forecast if pasting else None
    weights = pasting.choice.table(data.classes, counts) if pasting else None
    remarks = forecast.shortfalls() if forecast else {}

    rows, uses = [], []
    for label, name in enumerate(data.classes):
        own = surveyed.labels == label
        real, pasted = (whole.labels == label) & ~whole.pasted, (planned.labels == label) & planned.pasted
        # A class that is short of donors is pasted in proportion to them, and `used` favours such classes.
        surplus = is_used[own].mean() * len(data) / len(used) if label in remarks and own.any() else 1
        row = ClassRow(
            name,
            int(counts[label]),
            round(real.sum() * len(data) / PLANNED_CROPS),
            round(pasted.sum() * len(data) / PLANNED_CROPS / max(surplus, 1)),
            None if weights is None else float(weights[label]),
            int(forecast.donors[label]) if forecast else None,
            tuple(
                map(_median, (surveyed.sizes[own], sizes(whole.boxes[real]), sizes(planned.boxes[pasted])))
            ),
            f"less than its weight: {remarks[label]}" if label in remarks else "",
        )
        rows.append(row)
        uses.append(
            Counter(map(Origin, planned.photos[pasted].tolist(), planned.rows[pasted].tolist(), strict=True))
        )
    return Epoch(rows, uses)


def _planned_objects(stream: Stream, recipe: Compose) -> Objects:
    def plan(turn: int) -> Objects:
        return recipe(*stream.draw(*divmod(turn, len(stream.data)))).objects

    crops = zip(*in_parallel(plan, PLANNED_CROPS, "planning an epoch"), strict=True)
    return Objects._make(map(np.concatenate, crops))


def _median(sides: Floats) -> float | None:
    return float(np.median(np.sqrt(sides.prod(axis=1)))) if len(sides) else None
