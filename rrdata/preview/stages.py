"""One training sample, caught at each stage of the recipe."""

from typing import NamedTuple

from rrdata.arrays import Colour, Pixels
from rrdata.drawing import PASTE_COLOUR, class_colours, draw_heatmap
from rrdata.sample import Sample
from rrdata.stream import Stream
from rrdata.targets.heatmap import HeatmapTargets
from rrdata.transforms.compose import Compose
from rrdata.transforms.fillduck.base import Pasting


class Stages(NamedTuple):
    original: Sample
    pasted: Sample  # the whole scene, just after FillDuck
    final: Sample
    heatmap: Pixels

    @property
    def summary(self) -> str:
        if self.pasted.no_paste_reason:
            return f"nothing pasted: {self.pasted.no_paste_reason}"
        return f"{self.pasted.pasted.sum()} objects pasted, {self.final.pasted.sum()} of them in the crop"


def trace(stream: Stream, recipe: Compose, position: int) -> Stages:
    """The sample that the loader gives at this position of its first epoch."""
    original, rng = stream.draw(0, position)
    pasted = final = original
    for step, final in recipe.trace(original, rng):
        if isinstance(step, Pasting):
            pasted = final
    return Stages(original, pasted, final, draw_heatmap(final.image, HeatmapTargets()(final).heatmap))


def box_colours(sample: Sample) -> list[Colour]:
    by_class = zip(class_colours(sample.labels), sample.pasted, strict=True)
    return [PASTE_COLOUR if pasted else colour for colour, pasted in by_class]
