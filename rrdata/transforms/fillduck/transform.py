"""The default FillDuck."""

from collections.abc import Iterable

import numpy as np

from rrdata.sample import Sample
from rrdata.transforms.fillduck import donors, placement
from rrdata.transforms.fillduck.base import PAPER_DENSITY, Pasting, Plan, usable_road
from rrdata.transforms.fillduck.blending import Pastes
from rrdata.transforms.fillduck.paper import PaperFillDuck
from rrdata.transforms.fillduck.patches import with_margins
from rrdata.transforms.fillduck.perspective import bases, fit_perspective

_NOMINAL_PIXELS = 2e6  # every photo counts as this large, so the number of pastes ignores resolution
_MAX_SEEDS = 96  # keeps the cost linear in the number of objects
_TRIES_PER_PASTE = 5


class FillDuck(Pasting):
    """Copy small objects to free places on the road, sized for perspective and blended in.

    A paste never covers an object, an "others" box, an ignored region or another paste. If nothing can be
    pasted, the sample's `no_paste_reason` says why.

    Args:
        classes: names or labels to copy. By default VisDrone's six small classes; on other data, all.
        density: pastes to aim for per road pixel, counting any photo as two megapixels; at least five.
    """

    paper = PaperFillDuck

    def __init__(self, classes: Iterable[str | int] | None = None, density: float = PAPER_DENSITY) -> None:
        super().__init__(classes, density)

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan | str:
        wanted = self.of_donor_class(sample)
        if not wanted.any():
            return "the image has no object of a donor class"
        seeds = donors.copyable(sample, wanted).nonzero()[0]
        if len(seeds) > _MAX_SEEDS:
            seeds = rng.permutation(seeds)[:_MAX_SEEDS]
        patches = donors.clean_patches(sample, seeds, wanted & ~sample.pasted & ~sample.objects.truncated)
        if not len(patches.cores):
            return "every donor is cut off, hidden, or too close to other objects or an ignored region"
        road = usable_road(sample)
        if isinstance(road, str):
            return road

        count = self.count(road.share_of_photo * _NOMINAL_PIXELS)
        tries = _TRIES_PER_PASTE * (count + 5)
        picks = rng.integers(len(patches.cores), size=tries)
        spots = road.draw_spots(tries, rng)
        perspective = fit_perspective(sample.objects, sample.size)
        factors = np.exp(perspective.level(spots.xy) - perspective.level(bases(patches.cores))[picks])
        cores, sources = patches.cores[picks], with_margins(patches.cores)[picks]
        placed = placement.standing_on(spots, cores, factors)
        targets = placed + (sources - cores) * factors[:, None]

        kept = placement.first_free(sample, spots, placed, targets, factors, count)
        if not len(kept):
            return "no free place on the road fits a donor"
        layer = Pastes(sample.canvas, [sample.canvas] * len(kept), sources[kept], targets[kept], placed[kept])
        return Plan(layer, patches.select(picks[kept]).objects_at(placed[kept]))
