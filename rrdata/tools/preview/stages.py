"""One training sample, caught at each stage of the recipe."""

import copy
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.datasets import Dataset
from rrdata.fillduck import Pasting
from rrdata.geometry import Pixels
from rrdata.imaging import draw_anchor_matches, draw_heatmap
from rrdata.loading import Stream
from rrdata.sample import Sample
from rrdata.targets import HeatmapTargets, Targets
from rrdata.transforms import BalancedSampling, Compose, Step


class Stages(NamedTuple):
    original: Sample
    before: Sample  # the whole scene, just before FillDuck and just after it
    pasted: Sample
    rival: Sample  # what the other FillDuck makes of the same scene
    final: Sample
    targets: Pixels

    @property
    def summary(self) -> str:
        if self.pasted.no_paste_reason:
            return f"nothing pasted: {self.pasted.no_paste_reason}"
        kind = "mosaic" if self.final.panes else "crop"
        return f"{self.pasted.pasted.sum()} objects pasted; the {kind} holds {self.final.pasted.sum()} pastes"


def trace(
    data: Dataset, stream: Stream, recipe: Compose, rival: Step, targets: Targets, position: int
) -> Stages:
    """The sample that the loader gives at this position of its first epoch."""
    original, rng = stream.draw(0, position)
    rival_rng = copy.deepcopy(rng)
    before = pasted = final = original
    for step, result in recipe.trace(original, rng):
        if isinstance(step, BalancedSampling):
            before = pasted = result
            original = data[data.names.index(result.name)]
        if isinstance(step, Pasting):
            before, pasted = final, result
        final = result
    return Stages(original, before, pasted, rival(before, rival_rng), final, _draw_targets(final, targets))


def _draw_targets(sample: Sample, targets: Targets) -> Pixels:
    if isinstance(targets, HeatmapTargets):
        return draw_heatmap(sample.image, targets(sample).heatmap)
    levels = list(zip(targets.strides, targets(sample), strict=True))[::-1]  # small cells on top
    corners = [np.column_stack([level.column, level.row]) for _, level in levels]
    cells = [
        np.hstack([corner, corner + 1]) * stride for corner, (stride, _) in zip(corners, levels, strict=True)
    ]
    labels = np.concatenate([level.labels for _, level in levels])
    missed = sample.boxes[targets.unmatched(geometry.sizes(sample.boxes))]
    return draw_anchor_matches(sample.image, np.concatenate(cells), labels, missed)
