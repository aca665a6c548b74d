"""The training recipe."""

from collections.abc import Sequence

from rrdata.transforms.base import Step
from rrdata.transforms.compose import Compose
from rrdata.transforms.fillduck.transform import FillDuck
from rrdata.transforms.geometry import PAPER_SCALES, HorizontalFlip, MultiScale, RandomCrop
from rrdata.transforms.ignore import MaskIgnore


def train_recipe(
    *, crop: int | tuple[int, int] = 512, scales: Sequence[float] = PAPER_SCALES, fillduck: Step | bool = True
) -> Compose:
    """Scale, hide ignored regions, paste, flip and crop.

    `fillduck` is True for `FillDuck()`, False for no pasting, or a step such as `FillDuck.paper()`.
    """
    pasting = FillDuck() if fillduck is True else fillduck
    steps = [MultiScale(scales), MaskIgnore(), pasting, HorizontalFlip(), RandomCrop(crop)]
    return Compose(step for step in steps if callable(step))
