"""Sharing a sample's pastes among classes and donors."""

import numpy as np

from rrdata.geometry import Floats, Ints

# A donor is pasted about this many times in one pass over the photos, or in large datasets in this share of
# them. More, and a detector learns the few donors of a rare class by heart.
MAX_USES, MAX_SHARE_OF_PHOTOS = 32, 1 / 16
_PASSES = 3  # each hands on what the bounds held back in the one before


def uses_per_pass(photos: int) -> float:
    """The bound on one donor's pastes in a pass over so many `photos`."""
    return max(MAX_USES, MAX_SHARE_OF_PHOTOS * photos)


def expected_uses(
    count: float, kinds: Ints, weights: Floats, merits: Floats, bounds: Floats, hand_on: bool = True
) -> Floats:
    """How often each donor is tried, on average, out of `count` tries.

    Classes (`kinds`) share them by their `weights`, however many donors each has, and a class's donors by
    their `merits`. What a donor may not take, by its entry in `bounds`, goes to the others of its class and,
    with `hand_on`, to other classes.
    """
    uses, left = np.zeros(len(kinds)), np.zeros(len(weights))
    for done in range(_PASSES):
        open_merits = merits * (uses < bounds - 1e-9)
        class_merits = np.bincount(kinds, open_merits, len(weights))
        if hand_on or not done:
            open_weights = weights * (class_merits > 0)
            left = (count - uses.sum()) * open_weights / max(open_weights.sum(), 1e-12)
        added = np.minimum((left / np.maximum(class_merits, 1e-12))[kinds] * open_merits, bounds - uses)
        uses, left = uses + added, left - np.bincount(kinds, added, len(weights))
        if left.sum() < 0.01:
            break
    return uses


def draw_donors(uses: Floats, rng: np.random.Generator) -> Ints:
    """Each donor's row, repeated its expected `uses` rounded up or down, in a random order."""
    totals = np.floor(uses.cumsum() + rng.random()).astype(np.int64)
    return rng.permutation(totals.searchsorted(np.arange(totals[-1]), side="right"))
