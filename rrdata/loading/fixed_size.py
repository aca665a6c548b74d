"""The recipe for a detector that is tested with every photo resized to one long side, as Ultralytics' are."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.loading.settings import RecipeSettings
from rrdata.sample import Sample
from rrdata.transforms import PAPER_SCALES, Compose, rescale

_AROUND_ONE = (0.8, 1.0, 1.25)
_SIZED_PHOTOS = 500  # enough to choose the working scale
_STRIDE = 32


class FixedSizeRecipe(NamedTuple):
    recipe: Compose
    settings: RecipeSettings  # with the working scale filled in
    test_size: int  # the long side at which objects are as large as in training


def fixed_size_recipe(settings: RecipeSettings, data: Sequence[Sample]) -> FixedSizeRecipe:
    """The recipe of `settings` over `data`. The paper's scales, which only enlarge, become ones around 1."""
    some = [data[index] for index in range(0, len(data), -(-len(data) // _SIZED_PHOTOS))]
    settings = settings.for_objects(np.concatenate([geometry.sizes(sample.boxes) for sample in some]))
    if settings.scales == PAPER_SCALES:
        settings = settings.model_copy(update={"scales": _AROUND_ONE})
    long_side = np.median([max(sample.size) for sample in some]) * settings.scale
    test_size = max(round(long_side / _STRIDE), 1) * _STRIDE
    steps = settings.model_copy(update={"working_scale": 1.0}).build(data)
    return FixedSizeRecipe(Compose([partial(_to_long_side, test_size), steps]), settings, test_size)


def _to_long_side(length: int, sample: Sample, _: np.random.Generator) -> Sample:
    return rescale(sample, length / max(sample.size))
