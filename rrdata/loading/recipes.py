"""The training recipe."""

from collections.abc import Sequence

from rrdata.fillduck import FillDuck
from rrdata.sample import Sample
from rrdata.transforms import (
    PAPER_SCALES,
    BalancedSampling,
    ColorJitter,
    Compose,
    HorizontalFlip,
    MaskIgnore,
    Mosaic,
    MultiScale,
    RandomCrop,
    RandomRotate90,
    Step,
)
from rrdata.utils import InputError

BALANCED, MOSAIC = 0.9, 0.75


def train_recipe(
    donors: Sequence[Sample] | None = None,
    *,
    crop: int | tuple[int, int] = 512,
    scales: Sequence[float] = PAPER_SCALES,
    fillduck: Step | bool = True,
    on_object: float = 0.0,
    balanced: float = BALANCED,
    mosaic: float = MOSAIC,
    turns: bool = False,
    colour: bool = False,
) -> Compose:
    """Choose an object, scale, hide ignored regions, paste, flip, and crop or make a mosaic.

    Sampling and mosaics draw from the loader's dataset. Outside a loader, call `drawing_from(data)` on the
    result, or they use only the photo that they are given.

    Args:
        donors: the samples that FillDuck may paste from, such as the training split.
        crop: the result's side, or (height, width).
        scales: the factors that each photo may be resized by.
        fillduck: True for `FillDuck(donors=donors)`, False for none, or a step such as `FillDuck.paper()`.
        on_object: `RandomCrop`'s. It matters only where `balanced` is 0.
        balanced: the share of windows that `BalancedSampling` places on an object; 0 leaves that step out.
        mosaic: the share of crops that are a `Mosaic` of four windows.
        turns: whether photos that were taken from straight above are turned at random.
        colour: whether each photo gets a `ColorJitter()`.
    """
    if not (callable(fillduck) or isinstance(fillduck, bool | None)):
        raise InputError(f"fillduck is True, False or a step such as FillDuck.paper(), not {fillduck!r}")
    if donors is not None and callable(fillduck):
        raise InputError("with a FillDuck of your own, give the donors to it: FillDuck(donors=...)")
    steps = [
        balanced and BalancedSampling(balanced),
        MultiScale(scales),
        MaskIgnore(),
        FillDuck(donors=donors) if fillduck is True else fillduck,
        HorizontalFlip(),
        turns and RandomRotate90(only_from_above=True),
        colour and ColorJitter(),
        mosaic and Mosaic(crop, mosaic, on_object=on_object),
        RandomCrop(crop, on_object),
    ]
    return Compose(step for step in steps if callable(step))
