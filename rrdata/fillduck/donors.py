"""Choosing the objects of a sample that can be copied cleanly."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from rrdata import geometry
from rrdata.fillduck.patches import Patches, with_margins
from rrdata.geometry import Flags, Floats, Ints
from rrdata.sample import Sample, with_role

MIN_SIZE = 6.9  # the square root of a donor's area
MAX_GROUP = 3  # a vehicle and two riders
MAX_CARRIED = 0.15  # the share of an object that a patch may show without labelling it
_ODD = 3.0  # robust standard deviations from its class's usual log size or log aspect ratio
_LEAST_SPREAD = 0.2
_FEWEST_TO_JUDGE = 5  # objects of a class
_MAD_TO_DEVIATION = 1.48


class ClassNorms(NamedTuple):
    """(classes, 2) bounds on a usual object's log diagonal, in its photo's pixels, and log aspect ratio.

    An object outside them is often mislabelled, and a paste would repeat the mistake.
    """

    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, samples: Iterable[Sample]) -> Self:
        measured = [(sample.labels[~sample.pasted], _shapes(sample)[~sample.pasted]) for sample in samples]
        labels, shapes = map(np.concatenate, zip(*measured, strict=True))
        counts = np.bincount(labels, minlength=1)
        usual, reach = np.zeros((len(counts), 2)), np.full((len(counts), 2), np.inf)
        for label in np.flatnonzero(counts >= _FEWEST_TO_JUDGE):
            own = shapes[labels == label]
            usual[label] = np.sort(own, axis=0)[len(own) // 2]
            spread = _MAD_TO_DEVIATION * np.sort(np.abs(own - usual[label]), axis=0)[len(own) // 2]
            reach[label] = _ODD * np.maximum(spread, _LEAST_SPREAD)
        return cls(usual - reach, usual + reach)

    def are_usual(self, sample: Sample) -> Flags:
        """For each of the `sample`'s objects. Those of a class that was never seen are."""
        return self.excess(sample) <= 0

    def excess(self, sample: Sample) -> Floats:
        """How far each of the `sample`'s objects is outside its bounds."""
        shapes, rows = _shapes(sample), np.minimum(sample.labels, len(self.lowest) - 1)
        beyond = np.maximum(self.lowest[rows] - shapes, shapes - self.highest[rows]).max(axis=1)
        return np.where(rows == sample.labels, beyond, 0)


def _shapes(sample: Sample) -> Floats:
    width, height = geometry.sizes(sample.boxes).T
    return np.log(np.array([np.hypot(width, height) / sample.zoom, height / width]).T)


def own_patches(sample: Sample, wanted: Flags, limit: int, rng: np.random.Generator) -> Patches:
    """Clean patches around up to `limit` of the wanted objects: the whole, visible and not tiny."""
    objects = sample.objects
    whole = wanted & ~objects.pasted & ~objects.truncated
    # Measured in the photo's own pixels, which enlarging does not add to and shrinking does not lose.
    large_enough = geometry.areas(objects.boxes) >= (MIN_SIZE * sample.zoom) ** 2
    seeds = (whole & large_enough & (objects.occlusion < 2)).nonzero()[0]
    if len(seeds) > limit:
        # Each class has the same chance, so that a rare one is not crowded out.
        commonness = np.bincount(objects.labels[seeds])[objects.labels[seeds]]
        seeds = seeds[(rng.random(len(seeds)) * commonness).argsort()[:limit]]
    return _clean_patches(sample, seeds, whole)


def _clean_patches(sample: Sample, seeds: Ints, companions: Flags) -> Patches:
    """The patches that grow from the seed objects and are safe to copy.

    A patch takes in each object that it would show too much of, and a rider's vehicle or a vehicle's riders.
    It is dropped if it grows past `MAX_GROUP`, takes in an object that is not among the `companions`, or
    touches an ignored region or the picture's edge.
    """
    count = len(sample.boxes)
    if not len(seeds):
        return Patches.none(MAX_GROUP)
    visible = np.concatenate([sample.boxes, sample.others])
    allowed_area = MAX_CARRIED * 0.999 * geometry.areas(visible)
    forbidden = np.concatenate([~companions, np.ones(len(sample.others), bool)])
    riders, vehicles = _rides(sample)

    members = seeds[:, None] == np.arange(len(visible))
    settled = []
    # Each round adds an object to every group that is not settled, so this many rounds suffice.
    for _ in range(MAX_GROUP):
        rects = with_margins(geometry.enclose(visible, members))
        grown = geometry.intersections(rects, visible) > allowed_area
        if len(riders):
            groups, pairs = (members[:, riders] | members[:, vehicles]).nonzero()
            grown[groups, riders[pairs]] = grown[groups, vehicles[pairs]] = True
        sizes = grown.sum(axis=1)
        possible = (sizes <= MAX_GROUP) & ~(grown & forbidden).any(axis=1)
        still = sizes == members.sum(axis=1)
        settled.append(members[possible & still])
        members = grown[possible & ~still]
        if not len(members):
            break

    # Each member of a group leads to the same one.
    distinct = {group.tobytes(): group for group in np.concatenate(settled)[:, :count]}
    if not distinct:
        return Patches.none(MAX_GROUP)
    patches = Patches.of_groups(sample.objects, np.array(list(distinct.values())), MAX_GROUP)
    rects = with_margins(patches.cores)
    clear = geometry.inside(rects, sample.unpadded)
    if len(sample.ignored):
        clear &= ~geometry.touches(rects, sample.ignored).any(axis=1)
    return patches.select(clear)


def _rides(sample: Sample) -> tuple[Ints, Ints]:
    """The rows of riders and of the vehicle that each overlaps most."""
    nobody = np.zeros(0, np.int64)
    if sample.classes is None:
        return nobody, nobody
    riders, vehicles = (
        with_role(sample.classes, role)[sample.labels].nonzero()[0] for role in ("rider", "ridden")
    )
    if not len(riders) or not len(vehicles):
        return nobody, nobody
    overlaps = geometry.ious(sample.boxes[riders], sample.boxes[vehicles])
    riding = overlaps.any(axis=1)
    return riders[riding], vehicles[overlaps.argmax(axis=1)[riding]]
