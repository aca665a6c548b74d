"""FillDuck as RRNet's authors defined it."""

from collections.abc import Iterable

import numpy as np

from rrdata import geometry
from rrdata.fillduck.base import NO_DONOR_CLASS, NO_ROAD, Pasting, Plan
from rrdata.fillduck.blending import Pastes
from rrdata.fillduck.choice import ClassChoice, ClassKey
from rrdata.fillduck.patches import Patches
from rrdata.geometry import Boxes, Floats, Ints
from rrdata.sample import VISDRONE_CLASSES, Sample, facts_of, with_role

DENSITY = 0.00005


class PaperFillDuck(Pasting):
    """The original's count, donors, uniform placement with overlaps, size rule and hard edges.

    Unlike the original, a pair's labels stay on its pixels, mask noise is not road, no paste is copied again
    and no error is hidden. Labels without class names are taken to be VisDrone's.

    Args:
        classes: names or labels that move alone. Riders move with their partner, whatever its class.
        density: pastes per road pixel of the scaled image; at least five.
    """

    def __init__(self, classes: Iterable[ClassKey] | None = None, density: float = DENSITY) -> None:
        super().__init__(ClassChoice.of(classes, only_small=True), density)

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan | str:
        real = sample.edited(objects=sample.objects.select(~sample.pasted))
        if real.classes is None and (real.labels < len(VISDRONE_CLASSES)).all():
            real = real.edited(classes=VISDRONE_CLASSES)
        wanted = self.choice.includes(real.classes, real.labels)
        riding = with_role(real.classes, "rider")[real.labels] if real.classes else False
        pairs = _pairs(real.boxes, (wanted & riding).nonzero()[0])
        wanted[pairs.ravel()] = False
        singles = wanted.nonzero()[0]
        if not len(pairs) + len(singles):
            return NO_DONOR_CLASS
        road = sample.roadmap.road()
        if road.is_empty:
            return NO_ROAD

        count = self.count(road.pixels)
        pair_count = int(count * len(pairs) / (len(pairs) + len(singles)))
        drawn = np.concatenate(
            [rng.choice(singles, (count - pair_count, 1)).repeat(2, axis=1), rng.choice(pairs, pair_count)]
        )
        members = np.zeros((count, len(real.boxes)), bool)
        np.put_along_axis(members, drawn, True, axis=1)
        patches = Patches.of_groups(real.objects, members, 2)

        centres = road.draw_spots(count, rng).xy
        factors = size_factors(patches.cores, centres[:, 1], slope(real))
        visible, sizes = np.array(sample.unpadded), geometry.sizes(patches.cores)
        sizes = sizes * np.minimum(factors, ((visible[2:] - visible[:2]) / sizes).min(axis=1))[:, None]
        corners = np.clip(centres - sizes / 2, visible[:2], visible[2:] - sizes)
        targets = np.concatenate([corners, corners + sizes], axis=1)
        layer = Pastes(sample.canvas, None, patches.cores, targets, None)
        return Plan(layer, patches.objects_at(targets))


def slope(sample: Sample) -> float:
    """Pixels of diagonal gained a row, judged from the three largest pedestrians and the smallest."""
    names = enumerate(sample.classes or ())
    pedestrians = [label for label, name in names if facts_of(name).visdrone_name == "pedestrian"]
    boxes = sample.boxes[np.isin(sample.labels, pedestrians)].astype(np.float64)
    if not len(boxes):
        return 1.0
    diagonals = geometry.diagonals(boxes)
    largest, smallest = np.argsort(-diagonals, kind="stable")[:3], diagonals.argmin()
    rows_apart = np.abs(boxes[largest, 1] - boxes[smallest, 1]) + 1e-5
    return float(np.mean((diagonals[largest] - diagonals[smallest]) / rows_apart))


def size_factors(donors: Boxes, rows: Floats, slope: float) -> Floats:
    """How much each donor is resized when its centre moves to that row."""
    return np.clip(1 + slope * (rows - geometry.centres(donors)[:, 1]) / geometry.diagonals(donors), 0.5, 2)


def _pairs(boxes: Boxes, riders: Ints) -> Ints:
    """(P, 2) rows of each rider that overlaps a box, and of the box that it overlaps most."""
    if not len(riders):
        return np.zeros((0, 2), np.int64)
    overlaps = geometry.ious(boxes[riders], boxes)
    overlaps[np.arange(len(riders)), riders] = 0
    return np.column_stack([riders, overlaps.argmax(axis=1)])[overlaps.any(axis=1)]
