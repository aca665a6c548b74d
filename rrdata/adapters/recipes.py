"""Deciding which photos a recipe may draw from inside a framework's dataset."""

from collections.abc import Sequence

from rrdata.fillduck import default_fillduck
from rrdata.sample import Sample
from rrdata.transforms import Compose, PhotoDrawer, Step


def recipe_for(data: Sequence[Sample], recipe: Step | None) -> Compose:
    """`recipe`, drawing from `data` if those are its donors and it has no photos yet.

    A framework's dataset may be split into folds afterwards, and drawing from all of it would then leak.
    Donors are known to be training photos.
    """
    steps = Compose([] if recipe is None else [recipe])
    drawers = [step for step in steps.steps if isinstance(step, PhotoDrawer)]
    pasting = default_fillduck(steps)
    if drawers and all(step.data is None for step in drawers) and pasting and pasting.has_donors(data):
        return steps.drawing_from(data)
    return steps
