"""The training recipe."""

from collections.abc import Sequence

from rrdata.errors import InputError
from rrdata.sample import Sample
from rrdata.transforms.base import Step
from rrdata.transforms.compose import Compose
from rrdata.transforms.fillduck.transform import FillDuck
from rrdata.transforms.geometry import PAPER_SCALES, HorizontalFlip, MultiScale, RandomCrop
from rrdata.transforms.ignore import MaskIgnore


def train_recipe(
    donors: Sequence[Sample] | None = None,
    *,
    crop: int | tuple[int, int] = 512,
    scales: Sequence[float] = PAPER_SCALES,
    fillduck: Step | bool = True,
    on_object: float = 0.0,
) -> Compose:
    """Scale, hide ignored regions, paste, flip and crop.

    `fillduck` is True for `FillDuck(donors=donors)`, False for no pasting, or a step such as
    `FillDuck.paper()`. `on_object` is `RandomCrop`'s.
    """
    if donors is not None and callable(fillduck):
        raise InputError("with a FillDuck of your own, give the donors to it: FillDuck(donors=...)")
    pasting = FillDuck(donors=donors) if fillduck is True else fillduck
    steps = [MultiScale(scales), MaskIgnore(), pasting, HorizontalFlip(), RandomCrop(crop, on_object)]
    return Compose(step for step in steps if callable(step))
