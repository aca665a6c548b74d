"""The training recipe."""

from collections.abc import Sequence

from rrdata.fillduck import FillDuck
from rrdata.sample import Sample
from rrdata.transforms import PAPER_SCALES, Compose, HorizontalFlip, MaskIgnore, MultiScale, RandomCrop, Step
from rrdata.utils import InputError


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
