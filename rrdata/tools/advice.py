"""What a training split's figures say about training on it."""

from collections.abc import Sequence

import numpy as np

from rrdata.datasets import Survey

_FEW_OBJECTS = 30
_SMALL_SIDE, _TINY_SIDE = 8, 4  # pixels: a cell of a YOLO's finest grid, and one of RRNet's heatmap
_MANY = 0.1  # as a share of the objects


def advise(classes: Sequence[str], found: Survey, input_side: int) -> list[str]:
    """Sentences on classes that are too rare and objects that are too small.

    Args:
        classes: the split's names.
        found: its survey.
        input_side: what a detector shrinks each photo's long side to.
    """
    if not len(found.labels):
        return []
    advice = []
    counts = np.bincount(found.labels, minlength=len(classes)).tolist()
    if rare := [
        f"{name} ({count})" for name, count in zip(classes, counts, strict=True) if count < _FEW_OBJECTS
    ]:
        advice.append(
            f"under {_FEW_OBJECTS} training objects of {', '.join(rare)}: such a class's AP is mostly noise, "
            "and FillDuck has few donors; label more, or merge it with --map OLD=NEW"
        )
    sizes = np.sqrt(found.sizes.prod(axis=1))
    shrinking = np.minimum(input_side / np.maximum(found.long_sides, 1), 1).repeat(found.objects_per_image)
    if (shrunk := np.median(sizes * shrinking)) < _SMALL_SIDE:
        advice.append(
            f"at an input of {input_side} pixels the median object is {shrunk:.1f} pixels across; "
            "use a larger input, or train on crops (`rrdata export --crops` or `--tile`)"
        )
    if (tiny := np.mean(sizes < _TINY_SIDE)) > _MANY:
        advice.append(
            f"{tiny:.0%} of the objects are under {_TINY_SIDE} pixels across even at full size; "
            "enlarge the photos with recipe.working_scale"
        )
    return advice
