"""Trying FillDuck on some of its donors' photos, to see what it pastes and to hold that to the weights."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rrdata.fillduck.quotas import expected_uses
from rrdata.geometry import Floats, Ints
from rrdata.sample import Names, Sample

TRIAL_PHOTOS, _ROUNDS = 64, 5
_MOST_LISTED = 10
_PRIOR = 4  # pastes added to both sides of a ratio, so that a few draws cannot swing it
_MAX_GAIN = 6.0  # more would starve the other classes for the sake of one that cannot be placed
_FALLS_SHORT = 0.7  # of its weight's share; a class below that is reported


class Trial(NamedTuple):
    """What one sample got."""

    offered: Ints  # the bank's rows that suited it
    tried: Ints  # the class of each patch that was tried
    placed: Ints  # and of each that found a place


class Balance(NamedTuple):
    """Corrections that make the pastes follow the weights and the bound on reuse."""

    gains: Floats  # for each class's weight, since large objects find fewer free places
    bounds: Floats  # on each bank donor's tries in a sample that it suits


class Forecast(NamedTuple):
    """For each class: its weight, its donors in the bank, and the patches that a whole photo gets."""

    names: Names
    weights: Floats
    donors: Ints
    patches: Floats
    bounded: Floats  # what the bound on reuse allows, in patches a photo
    unmatched: list[str]  # excluded photos that are not among the donors

    def shortfalls(self) -> dict[int, str]:
        """By label, why a class gets far less than its weight's share."""
        promised = self.weights / max(float(self.weights.sum()), 1e-12) * self.patches.sum()
        reasons = {}
        for label in np.flatnonzero((self.weights > 0) & (self.patches <= _FALLS_SHORT * promised)).tolist():
            if not self.donors[label]:
                reasons[label] = "it has no clean donor of its own in the bank"
            elif self.bounded[label] < promised[label]:
                reasons[label] = f"its donors ({self.donors[label]}) would be repeated too often"
            else:
                reasons[label] = "too few of its donors suit the scenes and fit on their roads"
        return reasons

    def __str__(self) -> str:
        def name(label: int) -> str:
            return self.names[label] if self.names else f"class {label}"

        total = self.patches.sum()
        pasted = [label for label in (-self.patches).argsort(kind="stable").tolist() if self.patches[label]]
        shares = [f"{name(label)} {self.patches[label] / total:.0%}" for label in pasted]
        text = f"FillDuck pastes about {total:.1f} patches a photo, with a bank of {self.donors.sum()} donors"
        parts = [f"{text}: {_listed(shares, ', ')}" if shares else text]
        if short := [
            f"{name(label)} gets less than its weight: {why}" for label, why in self.shortfalls().items()
        ]:
            parts.append(_listed(short, "; "))
        if self.unmatched:
            parts.append(f"excluded, but not among the donors' photos: {_listed(self.unmatched, ', ')}")
        return "; ".join(parts)


def _listed(items: list[str], separator: str) -> str:
    more = [f"and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
    return separator.join(items[:_MOST_LISTED] + more)


def calibrate(
    attempt: Callable[[Sample, Balance, np.random.Generator], Trial],
    photos: Sequence[Sample],
    weights: Floats,
    kinds: Ints,
    ceilings: Floats,
    uses_per_photo: float,
) -> tuple[Balance, Floats]:
    """The balance, and the patches of each class that a photo then gets.

    Args:
        attempt: pastes in one photo.
        photos: the photos to try.
        weights: of the classes.
        kinds: the class of each donor in the bank.
        ceilings: the patches of each class that the bound on reuse allows in a photo.
        uses_per_photo: the bound on one donor's pastes, averaged over all photos.
    """
    classes, rng = np.arange(len(weights)), np.random.default_rng(0)
    balance, targets = Balance(np.ones(len(weights)), np.full(len(kinds), np.inf)), weights
    offers = np.zeros(len(kinds))
    tries = places = corrections = np.full(len(weights), float(_PRIOR))
    for done in range(1, _ROUNDS + 1):
        offered, tried, placed = map(
            np.concatenate, zip(*(attempt(each, balance, rng) for each in photos), strict=True)
        )
        placed = np.bincount(placed, minlength=len(weights))
        if done == _ROUNDS or not placed.any():
            break
        offers += np.bincount(offered, minlength=len(kinds))
        tries, places = tries + np.bincount(tried, minlength=len(weights)), places + placed
        # A donor that suits one scene in ten, and finds a place in half, may be tried 20 times as often.
        bounds = uses_per_photo * len(photos) * done / np.maximum(offers, 1) * (tries / places)[kinds]
        if done == 1:  # a class with few donors hands most of its weight on
            targets = expected_uses(
                placed.sum() / len(photos), classes, weights, np.ones(len(weights)), ceilings
            )
            corrections = tries / places
        else:
            promised = targets * placed.sum() / max(float(targets.sum()), 1e-12)
            corrections = corrections * (promised + _PRIOR) / (placed + _PRIOR)
        corrections = np.minimum(corrections / corrections[targets > 0].min(initial=np.inf), _MAX_GAIN)
        balance = Balance(
            np.where(targets > 0, corrections * targets / np.maximum(weights, 1e-12), 1), bounds
        )
    return balance, placed / len(photos)
