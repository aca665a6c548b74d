"""Sharing a sample's pastes among classes and donors."""

import numpy as np

from rrdata.geometry import Floats, Ints
from rrdata.utils import compiled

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
    uses = np.zeros(len(kinds))
    _share(count, kinds, weights, merits, bounds, hand_on, np.zeros((3, len(weights))), uses)
    return uses


_ROW = "float64[::1]"


@compiled(
    f"void(float64, int64[::1], {_ROW}, {_ROW}, {_ROW}, boolean, float64[:, ::1], {_ROW})", allocates=False
)
def _share(
    count: float,
    kinds: Ints,
    weights: Floats,
    merits: Floats,
    bounds: Floats,
    hand_on: bool,
    by_class: Floats,
    uses: Floats,
) -> None:
    left, open_merits, rates = by_class[0], by_class[1], by_class[2]
    for done in range(_PASSES):
        for kind in range(len(weights)):
            open_merits[kind] = 0
        for donor in range(len(kinds)):
            open_merits[kinds[donor]] += merits[donor] * (uses[donor] < bounds[donor] - 1e-9)
        if hand_on or not done:
            open_weight = 1e-12
            for kind in range(len(weights)):
                open_weight += weights[kind] * (open_merits[kind] > 0)
            for kind in range(len(weights)):
                left[kind] = count * weights[kind] * (open_merits[kind] > 0) / open_weight
        for kind in range(len(weights)):
            rates[kind] = left[kind] / (open_merits[kind] + 1e-12)
        for donor in range(len(kinds)):
            added, room = rates[kinds[donor]] * merits[donor], bounds[donor] - uses[donor]
            added = added if added < room else room
            uses[donor] += added
            left[kinds[donor]] -= added
            count -= added


def draw_donors(uses: Floats, rng: np.random.Generator) -> Ints:
    """Each donor's row, repeated its expected `uses` rounded up or down, in a random order."""
    totals = (uses.cumsum() + rng.random()).astype(np.int64)
    rows = totals.searchsorted(np.arange(totals[-1]), side="right")
    rng.shuffle(rows)
    return rows
