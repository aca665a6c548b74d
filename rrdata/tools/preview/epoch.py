"""What an epoch would hold, estimated by planning many crops without rendering them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.datasets import Dataset, Survey
from rrdata.fillduck import FillDuck, Forecast
from rrdata.geometry import Floats, Objects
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
    weight: float | None  # these two are known only with a bank
    donors: int | None
    sizes: tuple[float | None, ...]  # median square roots of area: as labelled, real in crops, pasted
    remark: str


class Epoch(NamedTuple):
    rows: list[ClassRow]
    uses: list[Counter[Origin]]  # by label: the pastes of each donor in the planned crops


def default_fillduck(recipe: Compose) -> FillDuck | None:
    return next((step for step in recipe.steps if isinstance(step, FillDuck)), None)


def estimate_epoch(data: Dataset, surveyed: Survey, stream: Stream, recipe: Compose) -> Epoch:
    """For all of `data`, from the part that was `surveyed` and the `recipe`'s first crops of the `stream`."""

    def planned(turn: int) -> Objects:
        return recipe(*stream.draw(*divmod(turn, len(stream.data)))).objects

    crops = zip(*in_parallel(planned, PLANNED_CROPS, "planning an epoch"), strict=True)
    objects = Objects._make(map(np.concatenate, crops))
    sizes = np.sqrt(geometry.areas(objects.boxes))
    pasting = default_fillduck(recipe)
    forecast: Forecast | None = pasting.forecast if pasting else None
    remarks = forecast.shortfalls() if forecast else {}

    rows, uses = [], []
    for label, name in enumerate(data.classes):
        labelled = np.sqrt(surveyed.sizes[surveyed.labels == label].prod(axis=1))
        real, pasted = ((objects.labels == label) & (objects.pasted == flag) for flag in (False, True))
        row = ClassRow(
            name,
            round(len(labelled) * len(data) / len(surveyed.objects_per_image)),
            round(real.sum() * len(data) / PLANNED_CROPS),
            round(pasted.sum() * len(data) / PLANNED_CROPS),
            float(forecast.weights[label]) if forecast else None,
            int(forecast.donors[label]) if forecast else None,
            tuple(map(_median, (labelled, sizes[real], sizes[pasted]))),
            f"less than its weight: {remarks[label]}" if label in remarks else "",
        )
        rows.append(row)
        uses.append(Counter(map(Origin, objects.photos[pasted].tolist(), objects.rows[pasted].tolist())))
    return Epoch(rows, uses)


def _median(values: Floats) -> float | None:
    return float(np.median(values)) if len(values) else None
