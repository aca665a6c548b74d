"""The pictures that one source image becomes: itself, pasted copies, and their tiles."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rrdata import boxes as geometry
from rrdata.canvas import Fill
from rrdata.sample import Sample
from rrdata.tiling import tiles
from rrdata.transforms.base import Step
from rrdata.transforms.fillduck.blending import Pastes
from rrdata.transforms.geometry import crop

_OVERLAP = 0.2  # of a tile's side


class Variant(NamedTuple):
    name: str
    sample: Sample
    details: dict[str, Any]  # how it differs from its source; empty if it does not


@dataclass(frozen=True)
class Variants:
    pasting: Step | None
    copies: int
    tile: int | None
    masks_regions: bool
    seed: int

    def of(self, sample: Sample, index: int) -> Iterator[Variant]:
        details: dict[str, Any] = {}
        if self.masks_regions and len(sample.ignored):
            sample, details = _masked(sample), {"masked_regions": len(sample.ignored)}
        yield from self._tiles(Variant(sample.name, sample, details))
        for copy in range(1, self.copies + 1):
            if self.pasting:
                pasted = self.pasting(sample, np.random.default_rng([self.seed, index, copy]))
                reason = {"no_paste_reason": pasted.no_paste_reason} if pasted.no_paste_reason else {}
                yield from self._tiles(
                    Variant(f"{sample.name}_copy{copy}", pasted, details | {"copy": copy} | reason)
                )

    def _tiles(self, whole: Variant) -> Iterator[Variant]:
        if self.tile is None or max(whole.sample.size) <= self.tile:
            yield whole
            return
        for columns, rows in tiles(whole.sample.size, self.tile, round(_OVERLAP * self.tile)):
            part = crop(
                whole.sample, columns.start, rows.start, (columns.end - columns.start, rows.end - rows.start)
            )
            window = {"tile": [columns.start, rows.start, columns.end, rows.end]}
            yield Variant(f"{whole.name}_x{columns.start}_y{rows.start}", part, whole.details | window)


def _masked(sample: Sample) -> Sample:
    """Paint over the ignored regions but not the labelled objects in them, so that none is lost."""
    canvas = sample.canvas
    spared = sample.boxes[geometry.touches(sample.boxes, sample.ignored).any(axis=1)]
    restored = Pastes(canvas, [canvas] * len(spared), spared, spared, None)
    return sample.edited(canvas=canvas.with_layer(Fill(sample.ignored)).with_layer(restored))
