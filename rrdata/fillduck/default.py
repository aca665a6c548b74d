"""The default FillDuck."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.fillduck import quotas
from rrdata.fillduck.bank import DonorBank, scene_look
from rrdata.fillduck.bank_building import load_bank
from rrdata.fillduck.base import MAX_PASTES, NO_DONOR_CLASS, NO_ROAD, Pasting, Plan
from rrdata.fillduck.blending import Pastes
from rrdata.fillduck.choice import ClassChoice, ClassKey
from rrdata.fillduck.donors import ClassNorms, own_patches
from rrdata.fillduck.exclusions import Excluded, Exclusions
from rrdata.fillduck.forecast import TRIAL_PHOTOS, Balance, Forecast, Trial, calibrate
from rrdata.fillduck.paper import PaperFillDuck
from rrdata.fillduck.patches import Patches, margins, with_margins
from rrdata.fillduck.placement import place
from rrdata.geometry import Flags, Floats, Ints, Perspective, fit_perspective
from rrdata.roads import Road
from rrdata.sample import Origin, Sample
from rrdata.transforms import Compose
from rrdata.utils import InputError, in_parallel

DENSITY = 0.00007  # above the paper's, since estimated maps hold only the surest part of the road
_NOMINAL_PIXELS = 2e6  # every photo counts as this large, so the number of pastes ignores resolution
_MAX_OWN = 32  # donors of the sample's own that are tried; keeps the cost linear in the number of objects
_SPOTS_PER_TRY = 32
_SPARE_TRIES = 2  # for each paste, where the balance makes up for the small donors' better luck
_LEVEL_SPOTS = 32  # tell the usual size of objects on the road
_OWN_MERIT = 0.4  # beside the bank's donors, which are known to be clear; its cube if partly hidden
_OWN_USES = 2  # beside a bank, which may hold the same donor
_UNUSABLE = (
    "every donor is cut off, hidden, too small, odd, or too close to other objects or an ignored region"
)
_NOTHING = np.zeros(0, np.int64)


class _Offer(NamedTuple):
    """The patches that may be pasted in one sample: its own, and then the bank's."""

    patches: Patches
    kinds: Ints  # the class that each is drawn for
    levels: Floats  # a patch is resized by exp(the destination's level - this)
    native: Floats  # the resizing at which it is as sharp as the photo
    merits: Floats
    bounds: Floats
    rows: Ints  # in the bank; -1 for the sample's own


class FillDuck(Pasting):
    """Copy small, rare objects to free places on the road, sized for perspective and blended in.

    A paste never covers an object, an "others" box, an ignored region or another paste. If nothing can be
    pasted, the sample's `no_paste_reason` says why. With donors, `forecast` says what a photo gets.

    Args:
        classes: names or labels to copy. By default VisDrone's six small classes; on other data, all.
        density: pastes to aim for per road pixel, counting any photo as two megapixels; at least five.
        donors: samples whose objects may be pasted anywhere, such as the training split. Their bank is built
            now, or found in the cache. Without it, a sample gets copies of its own objects only.
        weights: how often classes are pasted, relative to each other. The default favours rare ones.
        pastes: patches to aim for in each photo, in place of `density`.
        exclude: objects that are never copied: (name, row) pairs as in `sample.origins`, or a file of them.
    """

    paper = PaperFillDuck

    def __init__(
        self,
        classes: Iterable[ClassKey] | None = None,
        density: float = DENSITY,
        *,
        donors: Sequence[Sample] | None = None,
        weights: Mapping[Any, float] | None = None,
        pastes: int | None = None,
        exclude: Exclusions | None = None,
    ) -> None:
        super().__init__(ClassChoice.of(classes, weights), density)
        if pastes is not None and not (isinstance(pastes, Integral) and 0 <= pastes <= MAX_PASTES):
            raise InputError(f"pastes must be a whole number from 0 to {MAX_PASTES}, not {pastes}")
        if pastes is not None and density != DENSITY:
            raise InputError("give either pastes or density, not both")
        self.pastes, self._excluded = pastes, Excluded(exclude)
        self.bank: DonorBank | None = None
        self.forecast: Forecast | None = None
        self._balance: Balance | None = None
        if donors is not None:
            self._take_donors(donors)

    def _take_donors(self, donors: Sequence[Sample]) -> None:
        self.bank = bank = load_bank(donors, self.choice)
        self._bank_classes = names = donors[0].classes
        counts = dict(zip(bank.index.photo_names.tolist(), bank.index.photo_objects.tolist(), strict=True))
        if problems := self._excluded.problems(counts):
            raise InputError(f"an excluded object is not among the donors: {problems[0]}")
        self._bank_weights = weights = self.choice.table(names, bank.index.class_counts)
        patches = bank.patches
        unwanted = (weights[patches.labels] == 0) | self._excluded.flags(
            patches.photos[:, None], patches.rows
        )
        self._allowed = bank.usable & ~(unwanted & (patches.labels >= 0)).any(axis=1)

        def with_road(turn: int) -> Sample:
            sample = donors[turn * len(donors) // count]
            sample.roadmap.road()
            if sample.canvas.source:
                sample.canvas.source.forget()  # planning reads no pixels
            return sample

        count = min(len(donors), TRIAL_PHOTOS)
        photos = list(in_parallel(with_road, count, "trying the donors"))
        bound = quotas.uses_per_pass(len(donors)) / len(donors)
        usable = np.bincount(bank.index.kinds[self._allowed], minlength=len(weights))
        self._balance, placed = calibrate(
            lambda *arguments: self._attempt(*arguments)[1],
            photos,
            weights,
            bank.index.kinds,
            usable * bound,
            bound,
        )
        if self.density and self.pastes != 0:
            unmatched = self._excluded.strangers(counts)
            self.forecast = Forecast(names, weights, usable, placed, usable * bound, unmatched)

    def has_donors(self, data: Sequence[Sample]) -> bool:
        """Whether the bank was made from `data`, as far as its photos' names and objects tell."""
        if self.bank is None or len(data) != len(self.bank.index.photo_names):
            return False
        known = zip(self.bank.index.photo_names.tolist(), self.bank.index.photo_objects.tolist(), strict=True)
        return all((data[at].name, len(data[at].boxes)) == photo for at, photo in enumerate(known))

    def donors_of(self, label: int) -> list[Origin]:
        """The bank's objects of the class `label` that may be pasted."""
        if not self.bank:
            return []
        patches = self.bank.patches
        rows, slots = ((patches.labels == label) & self._allowed[:, None]).nonzero()
        return list(map(Origin, patches.photos[rows].tolist(), patches.rows[rows, slots].tolist()))

    def outliers_of(self, label: int) -> list[Origin]:
        """The donors' objects of the class `label` that are passed over as odd, the oddest first."""
        if not self.bank:
            return []
        photos, rows, _ = self.bank.index.outliers[self.bank.index.outliers[:, 2] == label].T
        return list(map(Origin, self.bank.index.photo_names[photos].tolist(), rows.tolist()))

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan | str:
        if self.bank is not None and sample.classes != self._bank_classes:
            sample = self._with_shared_classes(sample, self.bank)
        return self._attempt(sample, self._balance, rng)[0]

    def _attempt(
        self, sample: Sample, balance: Balance | None, rng: np.random.Generator
    ) -> tuple[Plan | str, Trial]:
        nothing = Trial(_NOTHING, _NOTHING, _NOTHING)
        weights = self._weights(sample)
        wanted = weights[sample.labels] > 0
        unusable = _UNUSABLE if wanted.any() else NO_DONOR_CLASS
        if self._excluded:
            # A photo with no name could be any, so only the bank is safe.
            photos = sample.objects.photos
            wanted &= (photos != "") & ~self._excluded.flags(photos, sample.objects.rows)
        norms = self.bank.norms if self.bank else ClassNorms.of([sample])
        own = own_patches(sample, wanted & norms.are_usual(sample), _MAX_OWN, rng)
        if not len(own.cores) and not self.bank:
            return unusable, nothing
        road = sample.roadmap.road()
        if road.is_empty:
            return NO_ROAD, nothing

        perspective = fit_perspective(sample.objects, sample.size)
        offer = self._own_offer(own, perspective, weights)
        if self.bank and balance:
            offer = self._with_bank(offer, self.bank, balance, sample, perspective, road, rng)
            weights = weights * np.append(balance.gains, np.ones(len(weights) - len(balance.gains)))
        if not len(offer.rows):
            return f"{unusable}, and none in the bank suits the scene", nothing

        count = self.count(road.share_of_photo * _NOMINAL_PIXELS) if self.pastes is None else self.pastes
        # With a bank the classes' shares come before the number of pastes, unless the user set that.
        tries, hand_on = (_SPARE_TRIES * count, self.pastes is not None) if self.bank else (count, True)
        uses = quotas.expected_uses(tries, offer.kinds, weights, offer.merits, offer.bounds, hand_on)
        picks = quotas.draw_donors(uses, rng)
        plan, found = self._place(sample, offer, picks, count, road, perspective, rng)
        tried = offer.kinds[picks[: len(found)]]
        return plan, Trial(offer.rows[offer.rows >= 0], tried, tried[found])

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
        if self.bank and len(counts) == len(known) and sample.classes == self._bank_classes:
            return self._bank_weights
        counts[: len(known)] = known
        return self.choice.table(sample.classes, counts)

    def _own_offer(self, own: Patches, perspective: Perspective, weights: Floats) -> _Offer:
        count = len(own.cores)
        merits = _OWN_MERIT ** (1 + 2 * own.partly_hidden())
        bounds = np.full(count, float(_OWN_USES if self.bank else quotas.MAX_USES))
        levels = own.levels(perspective)
        return _Offer(own, own.kinds(weights), levels, np.ones(count), merits, bounds, np.full(count, -1))

    def _with_bank(
        self,
        own: _Offer,
        bank: DonorBank,
        balance: Balance,
        sample: Sample,
        perspective: Perspective,
        road: Road,
        rng: np.random.Generator,
    ) -> _Offer:
        log_zoom = np.log(sample.zoom)
        scene_size = perspective.scene_size(bank.index.class_sizes)
        if scene_size is None:  # no object to judge by, so take the usual size
            scene_size = log_zoom
        level = perspective.level(road.draw_spots(_LEVEL_SPOTS, rng).xy).mean()
        look = scene_look(scene_size + level - log_zoom, perspective.tilt, road.colour)
        rows = bank.shortlist(look, self._allowed, rng)
        levels, native = bank.index.levels[rows] - scene_size, np.full(len(rows), sample.zoom)
        theirs = bank.index.kinds[rows], levels, native, np.ones(len(rows)), balance.bounds[rows], rows
        patches = Patches.joined([own.patches, bank.patches.select(rows)])
        return _Offer._make([patches, *map(np.concatenate, zip(own[1:], theirs, strict=True))])

    def _place(
        self,
        sample: Sample,
        offer: _Offer,
        picks: Ints,
        count: int,
        road: Road,
        perspective: Perspective,
        rng: np.random.Generator,
    ) -> tuple[Plan | str, Flags]:
        """Place up to `count` of the `picks`, in order. Also returns which of those tried found a place."""
        if not len(picks):
            return "no paste was asked for, or the few donors that suit it are not due", np.zeros(0, bool)
        cores = offer.patches.cores
        table = np.column_stack([geometry.sizes(cores), margins(cores), offer.levels, offer.native])
        spots = road.draw_spots(_SPOTS_PER_TRY * len(picks), rng)
        ground = np.column_stack([spots.xy, spots.clearance, perspective.level(spots.xy)])
        obstacles = [sample.boxes, sample.others, sample.ignored, sample.paste_rects]
        placed, targets = np.zeros((2, len(picks), 4))
        left, top, right, bottom = map(float, sample.unpadded)
        place(
            np.ascontiguousarray(table[picks]),
            np.ascontiguousarray(ground),
            count,
            (left, top, right, bottom),
            np.ascontiguousarray(np.concatenate(obstacles, dtype=np.float64)),
            placed,
            targets,
        )
        kept = geometry.has_area(placed)
        found = kept[: kept.cumsum().searchsorted(count) + 1]
        picks, placed, targets = picks[kept], placed[kept], targets[kept]
        if not len(picks):
            return "no free place on the road fits a donor", found
        # A crop shows few of the pastes, so a bank donor is looked up only when it is drawn.
        rows = offer.rows[picks].tolist()
        origins = [partial(self.bank.canvas, row) if self.bank and row >= 0 else None for row in rows]
        layer = Pastes(sample.canvas, origins, with_margins(cores[picks]), targets, placed)
        return Plan(layer, offer.patches.select(picks).objects_at(placed)), found


def default_fillduck(recipe: Compose) -> FillDuck | None:
    """The `recipe`'s FillDuck, unless it has none or the paper's."""
    return next((step for step in recipe.steps if isinstance(step, FillDuck)), None)
