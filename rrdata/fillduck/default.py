"""The default FillDuck."""

import math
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
from rrdata.geometry import Flags, Floats, Ints, Perspective, Pixels, fit_perspective
from rrdata.roads import Road
from rrdata.sample import Origin, Sample
from rrdata.transforms import Compose
from rrdata.utils import InputError, in_parallel

DENSITY = 0.0001  # above the paper's, since estimated maps hold only the surest part of the road
_NOMINAL_PIXELS = 2e6  # every photo counts as this large, so the number of pastes ignores resolution
_MAX_OWN = 32  # donors of the sample's own that are tried; keeps the cost linear in the number of objects
_FEWEST_SPOTS, _SPOTS_PER_PASTE = 96, 8
_SPARE_TRIES = 2  # for each paste, where the balance makes up for the small donors' better luck
# In one photo a donor is tried at most so many times, or for this share of the pastes if that is more.
_MAX_COPIES, _MAX_SHARE = 3, 1 / 8
_HIDDEN_MERIT = 0.16  # of a partly hidden donor, beside a clear one
_OWN_USES = 2  # where a bank has nothing that suits
_UNUSABLE = (
    "every donor is cut off, hidden, too small, odd, or too close to other objects or an ignored region"
)
_NOTHING = np.zeros(0, np.int64)


class _Offer(NamedTuple):
    """The patches that may be pasted in one sample: the bank's, or else its own."""

    patches: Patches
    rows: Ints  # those of `patches` that are on offer; the other fields have an entry for each
    kinds: Ints  # the class that each is drawn for
    levels: Floats  # a patch is resized by exp(the destination's level - this)
    merits: Floats
    bounds: Floats
    bank: DonorBank | None


class FillDuck(Pasting):
    """Copy rare objects to free places on the road, sized for perspective and blended in.

    A paste never covers an object, an "others" box, an ignored region or another paste. If nothing can be
    pasted, the sample's `no_paste_reason` says why. With donors, `forecast` says what a photo gets.

    Args:
        classes: names or labels to copy. By default all; with no `donors`, only VisDrone's small ones.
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
        super().__init__(ClassChoice.of(classes, weights, only_small=donors is None), density)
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
        return list(
            map(Origin, patches.photos[rows].tolist(), patches.rows[rows, slots].tolist(), strict=True)
        )

    def outliers_of(self, label: int) -> list[Origin]:
        """The donors' objects of the class `label` that are passed over as odd, the oddest first."""
        if not self.bank:
            return []
        photos, rows, _ = self.bank.index.outliers[self.bank.index.outliers[:, 2] == label].T
        return list(map(Origin, self.bank.index.photo_names[photos].tolist(), rows.tolist(), strict=True))

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan | str:
        if self.bank is not None and sample.classes != self._bank_classes:
            sample = self._with_shared_classes(sample, self.bank)
        return self._attempt(sample, self._balance, rng)[0]

    def _attempt(
        self, sample: Sample, balance: Balance | None, rng: np.random.Generator
    ) -> tuple[Plan | str, Trial]:
        nothing = Trial(_NOTHING, _NOTHING, _NOTHING)
        weights = self._weights(sample)
        perspective = fit_perspective(sample.objects, sample.size)
        # Without a bank the donors are looked at first, which may save estimating the road.
        offer = None if self.bank else self._own_offer(sample, perspective, weights, rng)
        if isinstance(offer, str):
            return offer, nothing
        road = sample.roadmap.road()
        if road.is_empty:
            return NO_ROAD, nothing
        count = self.count(road.share_of_photo * _NOMINAL_PIXELS) if self.pastes is None else self.pastes
        xy, clearance = road.draw_spots(_FEWEST_SPOTS + _SPOTS_PER_PASTE * count, rng)
        spots = np.array([xy[:, 0], xy[:, 1], clearance, perspective.level(xy)])

        if self.bank and balance:
            level = float(spots[3].sum()) / len(xy)
            offer = self._bank_offer(self.bank, balance, sample.zoom, perspective, level, road, rng)
        offer = offer or self._own_offer(sample, perspective, weights, rng)
        if isinstance(offer, str):
            return f"{offer}, and none in the bank suits the scene", nothing
        if offer.bank and balance:
            weights = weights[: len(balance.gains)] * balance.gains
            # Where few donors suit a scene, they must not fill it with copies.
            offer = offer._replace(bounds=np.minimum(offer.bounds, max(_MAX_COPIES, _MAX_SHARE * count)))

        # With a bank the classes' shares come before the number of pastes, unless the user set that.
        tries, hand_on = (_SPARE_TRIES * count, self.pastes is not None) if self.bank else (count, True)
        uses = quotas.expected_uses(tries, offer.kinds, weights, offer.merits, offer.bounds, hand_on)
        picks = quotas.draw_donors(uses, rng)
        if self.pastes is not None:  # a second draw stands in for those that find no place
            picks = np.concatenate([picks, quotas.draw_donors(uses, rng)])
        plan, found = _placed(sample, offer, picks, count, spots)
        tried = offer.kinds[picks[: len(found)]]
        return plan, Trial(offer.rows if offer.bank else _NOTHING, tried, tried[found])

    def _with_shared_classes(self, sample: Sample, bank: DonorBank) -> Sample:
        """Where the sample or the donors have no class names, the other's must cover their labels."""
        names = sample.classes or self._bank_classes or ()
        highest = max(int(sample.labels.max(initial=0)), len(bank.index.class_counts) - 1)
        if (sample.classes and self._bank_classes) or highest >= len(names):
            raise InputError("the sample's classes are not those of the donors")
        return sample.edited(classes=names)

    def _weights(self, sample: Sample) -> Floats:
        known = self.bank.index.class_counts if self.bank else sample.labels[:0]
        is_known = self.bank and sample.classes == self._bank_classes
        if is_known and (sample.classes or sample.labels.max(initial=0) < len(known)):
            return self._bank_weights
        counts = np.bincount(sample.labels, minlength=max(len(sample.classes or ()), len(known)))
        counts[: len(known)] = known
        return self.choice.table(sample.classes, counts)

    def _own_offer(
        self, sample: Sample, perspective: Perspective, weights: Floats, rng: np.random.Generator
    ) -> _Offer | str:
        wanted = weights[sample.labels] > 0
        if not wanted.any():
            return NO_DONOR_CLASS
        if self._excluded:
            # A photo with no name could be any, so only the bank is safe.
            photos = sample.objects.photos
            wanted &= (photos != "") & ~self._excluded.flags(photos, sample.objects.rows)
        norms = self.bank.norms if self.bank else ClassNorms.of([sample])
        own = own_patches(sample, wanted & norms.are_usual(sample), _MAX_OWN, rng)
        if not (count := len(own.cores)):
            return _UNUSABLE
        merits = np.where(own.partly_hidden(), _HIDDEN_MERIT, 1.0)
        bounds = np.full(count, float(_OWN_USES if self.bank else quotas.MAX_USES))
        return _Offer(
            own, np.arange(count), own.kinds(weights), own.levels(perspective), merits, bounds, None
        )

    def _bank_offer(
        self,
        bank: DonorBank,
        balance: Balance,
        zoom: float,
        perspective: Perspective,
        level: float,
        road: Road,
        rng: np.random.Generator,
    ) -> _Offer | None:
        """The donors that suit a scene whose road has this mean `level`."""
        scene_size = perspective.scene_size(bank.index.class_sizes)
        if scene_size is None:  # no object to judge by, so take the usual size
            scene_size = math.log(zoom)
        look = scene_look(scene_size + level - math.log(zoom), perspective.tilt, road.colour)
        rows = bank.shortlist(look, self._allowed, rng)
        if not len(rows):
            return None
        kinds, levels = bank.index.kinds[rows], bank.index.levels[rows] - scene_size
        return _Offer(bank.patches, rows, kinds, levels, np.ones(len(rows)), balance.bounds[rows], bank)


def _placed(
    sample: Sample, offer: _Offer, picks: Ints, count: int, spots: Floats
) -> tuple[Plan | str, Flags]:
    """Place up to `count` of the `picks`, in order. Also returns which of those tried found a place."""
    if not len(picks):
        return "no paste was asked for, or the few donors that suit it are not due", np.zeros(0, bool)
    rows = offer.rows[picks]
    cores = offer.patches.cores[rows]
    table = np.empty((5, len(picks)))
    table[:2], table[2], table[3] = geometry.sizes(cores).T, margins(cores), offer.levels[picks]
    table[4] = sample.zoom if offer.bank else 1
    obstacles = np.concatenate([sample.boxes, sample.others, sample.ignored, sample.paste_rects], dtype=float)
    placed, targets = np.zeros((2, len(picks), 4))
    left, top, right, bottom = map(float, sample.unpadded)
    place(table, spots, count, (left, top, right, bottom), np.ascontiguousarray(obstacles), placed, targets)
    kept = placed[:, 2] > 0
    found = kept[: kept.cumsum().searchsorted(count) + 1]
    rows, placed = rows[kept], placed[kept]
    if not len(rows):
        return "no free place on the road fits a donor", found
    # A crop shows few of the pastes, so a bank donor is looked up only when it is drawn.
    donors = partial(_from_bank, offer.bank, rows) if offer.bank else None
    patches = offer.patches.select(rows)
    layer = Pastes(sample.canvas, donors, with_margins(patches.cores), targets[kept], placed)
    return Plan(layer, patches.objects_at(placed)), found


def _from_bank(bank: DonorBank, rows: Ints, index: int) -> Pixels:
    return bank.picture(rows[index])


def default_fillduck(recipe: Compose) -> FillDuck | None:
    """The `recipe`'s FillDuck, unless it has none or the paper's."""
    return next((step for step in recipe.steps if isinstance(step, FillDuck)), None)
