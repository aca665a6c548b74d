"""The pictures that one source image becomes: itself, pasted copies, and their tiles."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.fillduck import Pastes
from rrdata.geometry import tiles
from rrdata.imaging import Fill
from rrdata.sample import Sample
from rrdata.transforms import Step, crop, survives_crop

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
        if not self.pasting:
            return
        for copy in range(1, self.copies + 1):
            pasted = self.pasting(sample, np.random.default_rng([self.seed, index, copy]))
            reason = {"no_paste_reason": pasted.no_paste_reason} if pasted.no_paste_reason else {}
            yield from self._tiles(
                Variant(f"{sample.name}_copy{copy}", pasted, details | {"copy": copy} | reason)
            )

    def _tiles(self, whole: Variant) -> Iterator[Variant]:
        if self.tile is None or max(whole.sample.size) <= self.tile:
            yield whole
            return
        sample = whole.sample
        size = min(sample.size[0], self.tile), min(sample.size[1], self.tile)
        corners = [
            (columns.start, rows.start)
            for columns, rows in tiles(sample.size, self.tile, round(_OVERLAP * self.tile))
        ]
        kept = np.any([survives_crop(sample.boxes, *corner, size) for corner in corners], axis=0)
        # A large object where tiles meet is more than half inside none, so it gets a tile of its own.
        lost = sample.boxes[~kept]
        fitting = (geometry.sizes(lost) <= size).all(axis=1)
        around = np.clip(
            geometry.centres(lost[fitting]) - np.divide(size, 2), 0, np.subtract(sample.size, size)
        )
        if not fitting.all():
            warnings.warn(
                f"objects larger than a {self.tile}-pixel tile are left unlabelled; use a larger one",
                stacklevel=1,
            )
        for left, top in dict.fromkeys([*corners, *map(tuple, around.astype(int).tolist())]):
            window = {"tile": [left, top, left + size[0], top + size[1]]}
            yield Variant(
                f"{whole.name}_x{left}_y{top}", crop(sample, left, top, size), whole.details | window
            )


def _masked(sample: Sample) -> Sample:
    """Paint over the ignored regions but not the labelled objects in them, so that none is lost."""
    canvas = sample.canvas
    spared = sample.boxes[geometry.touches(sample.boxes, sample.ignored).any(axis=1)]
    restored = Pastes(canvas, [None] * len(spared), spared, spared, None)
    return sample.edited(canvas=canvas.with_layer(Fill(sample.ignored)).with_layer(restored))
