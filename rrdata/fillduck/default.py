"""The default FillDuck."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rrdata.fillduck import placement
from rrdata.fillduck.bank import DonorBank, scene_look
from rrdata.fillduck.bank_building import load_bank
from rrdata.fillduck.base import NO_DONOR_CLASS, NO_ROAD, Pasting, Plan
from rrdata.fillduck.blending import Pastes
from rrdata.fillduck.choice import ClassChoice, ClassKey
from rrdata.fillduck.donors import own_patches
from rrdata.fillduck.paper import PaperFillDuck
from rrdata.fillduck.patches import Patches, with_margins
from rrdata.fillduck.perspective import Perspective, fit_perspective
from rrdata.geometry import Floats, Ints
from rrdata.roads import Road, Spots
from rrdata.sample import Sample
from rrdata.utils import InputError

DENSITY = 0.00007  # above the paper's, since estimated maps hold only the surest part of the road
_NOMINAL_PIXELS = 2e6  # every photo counts as this large, so the number of pastes ignores resolution
_MAX_OWN = 32  # donors of the sample's own that are tried; keeps the cost linear in the number of objects
_TRIES_PER_PASTE = 5
_OWN_MERIT = 0.4  # beside the bank's donors, which are known to be clear; its cube if partly hidden


class _Offer(NamedTuple):
    """The patches that may be pasted in one sample: its own, and then the bank's."""

    patches: Patches
    levels: Floats  # a patch is resized by exp(the destination's level - this)
    native: Floats  # the resizing at which it is as sharp as the photo
    rows: Ints  # in the bank; -1 for the sample's own


class FillDuck(Pasting):
    """Copy small, rare objects to free places on the road, sized for perspective and blended in.

    A paste never covers an object, an "others" box, an ignored region or another paste. If nothing can be
    pasted, the sample's `no_paste_reason` says why.

    Args:
        classes: names or labels to copy. By default VisDrone's six small classes; on other data, all.
        density: pastes to aim for per road pixel, counting any photo as two megapixels; at least five.
        donors: samples whose objects may be pasted anywhere, such as the training split. Their bank is built
            now, or found in the cache. Without it, a sample gets copies of its own objects only.
        weights: how often classes are drawn, relative to each other. The default favours rare ones.
    """

    paper = PaperFillDuck

    def __init__(
        self,
        classes: Iterable[ClassKey] | None = None,
        density: float = DENSITY,
        *,
        donors: Sequence[Sample] | None = None,
        weights: Mapping[Any, float] | None = None,
    ) -> None:
        super().__init__(ClassChoice.of(classes, weights), density)
        self.bank = None if donors is None else load_bank(donors, self.choice)
        self._bank_classes = None if donors is None else donors[0].classes

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan | str:
        if self.bank is not None and sample.classes != self._bank_classes:
            sample = self._with_shared_classes(sample, self.bank)
        weights = self._weights(sample)
        wanted = weights[sample.labels] > 0
        if not wanted.any() and not self.bank:
            return NO_DONOR_CLASS
        own = own_patches(sample, wanted, _MAX_OWN, rng)
        unusable = (
            "every donor is cut off, hidden, too small, or too close to other objects or an ignored region"
        )
        if not len(own.cores) and not self.bank:
            return unusable
        road = sample.roadmap.road()
        if road.is_empty:
            return NO_ROAD

        count = self.count(road.share_of_photo * _NOMINAL_PIXELS)
        spots = road.draw_spots(_TRIES_PER_PASTE * (count + 5), rng)
        perspective = fit_perspective(sample.objects, sample.size)
        levels = perspective.level(spots.xy)
        offer = self._offer(sample, own, perspective, road, float(levels.mean()), rng)
        if not len(offer.rows):
            return f"{unusable if wanted.any() else NO_DONOR_CLASS}, and none in the bank suits the scene"

        # Classes are drawn by their weights, however many donors each has.
        kinds = offer.patches.kinds(weights)
        merits = np.where(offer.rows < 0, _OWN_MERIT ** (1 + 2 * offer.patches.partly_hidden()), 1)
        chances = (weights[kinds] * merits / np.bincount(kinds, merits)[kinds]).cumsum()
        picks = chances.searchsorted(rng.random(len(levels)) * chances[-1])
        return self._place(sample, offer, picks, spots, np.exp(levels - offer.levels[picks]), count)

    def _with_shared_classes(self, sample: Sample, bank: DonorBank) -> Sample:
        """Where the sample or the donors have no class names, the other's must cover their labels."""
        names = sample.classes or self._bank_classes or ()
        highest = max(sample.labels.max(initial=0), len(bank.index.class_counts) - 1)
        if (sample.classes and self._bank_classes) or highest >= len(names):
            raise InputError("the sample's classes are not those of the donors")
        return sample.edited(classes=names)

    def _weights(self, sample: Sample) -> Floats:
        known = self.bank.index.class_counts if self.bank else sample.labels[:0]
        counts = np.bincount(sample.labels, minlength=max(len(sample.classes or ()), len(known)))
        counts[: len(known)] = known
        return self.choice.table(sample.classes, counts)

    def _offer(
        self,
        sample: Sample,
        own: Patches,
        perspective: Perspective,
        road: Road,
        level: float,
        rng: np.random.Generator,
    ) -> _Offer:
        count = len(own.cores)
        offer = _Offer(own, perspective.level_of(own), np.ones(count), np.full(count, -1))
        if not self.bank:
            return offer
        zoom = sample.zoom
        scene_size = perspective.scene_size(self.bank.index.class_sizes)
        if scene_size is None:  # no object to judge by, so take the usual size
            scene_size = np.log(zoom)
        rows = self.bank.shortlist(
            scene_look(scene_size + level - np.log(zoom), perspective.tilt, road.colour), rng
        )
        return _Offer(
            Patches.joined([own, self.bank.patches.select(rows)]),
            np.concatenate([offer.levels, self.bank.index.levels[rows] - scene_size]),
            np.concatenate([offer.native, np.full(len(rows), zoom)]),
            np.concatenate([offer.rows, rows]),
        )

    def _place(
        self, sample: Sample, offer: _Offer, picks: Ints, spots: Spots, factors: Floats, count: int
    ) -> Plan | str:
        cores, sources = offer.patches.cores[picks], with_margins(offer.patches.cores)[picks]
        placed = placement.standing_on(spots, cores, factors)
        targets = placed + (sources - cores) * factors[:, None]
        kept = placement.first_free(sample, spots, placed, targets, factors / offer.native[picks], count)
        if not len(kept):
            return "no free place on the road fits a donor"
        rows = offer.rows[picks[kept]].tolist()
        # A crop shows few of the pastes, so a bank donor is looked up only when it is drawn.
        origins = [partial(self.bank.canvas, row) if self.bank and row >= 0 else None for row in rows]
        layer = Pastes(sample.canvas, origins, sources[kept], targets[kept], placed[kept])
        return Plan(layer, offer.patches.select(picks[kept]).objects_at(placed[kept]))
