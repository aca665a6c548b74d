"""The pictures that one source image becomes: itself, pasted copies, and their tiles."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.fillduck import Pastes
from rrdata.formats import IGNORED, Annotations, Writer
from rrdata.geometry import Boxes, Floats, Size, tiles
from rrdata.imaging import Fill
from rrdata.sample import Sample
from rrdata.transforms import Step, crop, resize, survives_crop

_OVERLAP = 0.2  # of a tile's side


class Variant(NamedTuple):
    """A picture to write."""

    name: str
    sample: Sample
    annotations: Annotations
    details: dict[str, Any]  # how it differs from its source; empty if it does not


@dataclass(frozen=True)
class Variants:
    """How one split's pictures are made."""

    pasting: Step | None
    copies: int
    tile: int | None
    writer: Writer
    trains: bool
    seed: int
    scale: float = 1
    too_large: list[int] = field(default_factory=list)  # counts of objects that no tile could hold

    def of(self, sample: Sample, crowds: Floats | None, index: int) -> Iterator[Variant]:
        """The pictures of `sample`, which is at `index` in its split. `crowds` are its `Annotations`'."""

        def whole(name: str, sample: Sample, details: dict[str, Any]) -> Variant:
            found = Annotations(sample.objects, sample.ignored, sample.others, crowds=crowds)
            return Variant(name, sample, found, details)

        details: dict[str, Any] = {}
        if self.scale != 1:
            before, details = sample.size, {"scale": self.scale}
            sample = resize(sample, geometry.scaled_size(before, self.scale))
            if crowds is not None:
                crowds = crowds * [*np.tile(np.divide(sample.size, before), 2), 1]
        if self.trains and not self.writer.keeps_regions and len(sample.ignored):
            sample, details = (
                masked(sample, sample.ignored),
                details | {"masked_regions": len(sample.ignored)},
            )
        yield from self._tiles(whole(sample.name, sample, details))
        if not self.pasting:
            return
        for copy in range(1, self.copies + 1):
            pasted = self.pasting(sample, np.random.default_rng([self.seed, index, copy]))
            about = {"copy": copy} | (
                {"no_paste_reason": pasted.no_paste_reason} if pasted.no_paste_reason else {}
            )
            for variant in self._tiles(whole(f"{sample.name}_copy{copy}", pasted, details | about)):
                yield variant._replace(details=variant.details | {"pasted": int(variant.sample.pasted.sum())})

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
        if not fitting.all() and "copy" not in whole.details:
            self.too_large.append(int(np.count_nonzero(~fitting)))
        for left, top in dict.fromkeys([*corners, *map(tuple, around.astype(int).tolist())]):
            yield self._tile(whole, left, top, size)

    def _tile(self, whole: Variant, left: int, top: int, size: Size) -> Variant:
        """Parts of objects that it does not label become others, or else crowds, or else are painted over."""
        sample = crop(whole.sample, left, top, size)
        details = whole.details | {"tile": [left, top, left + size[0], top + size[1]]}
        unlabelled = ~survives_crop(whole.sample.boxes, left, top, size)
        objects = np.column_stack([whole.sample.boxes, whole.sample.labels]).astype(np.float64)
        cut, crowds = _seen_in(objects[unlabelled], left, top, size), whole.annotations.crowds
        if crowds is None:
            crowds = np.column_stack([whole.sample.ignored, np.full(len(whole.sample.ignored), IGNORED)])
        crowds = np.concatenate([_seen_in(crowds, left, top, size), cut])
        if len(cut) and not (self.writer.keeps_others or self.writer.keeps_regions):
            sample, details = (
                masked(sample, cut[:, :4].astype(np.float32)),
                details | {"masked_objects": len(cut)},
            )
        found = Annotations(sample.objects, sample.ignored, sample.others, crowds=crowds)
        return Variant(f"{whole.name}_x{left}_y{top}", sample, found, details)


def _seen_in(rows: Floats, left: int, top: int, size: Size) -> Floats:
    """The parts in a window of (N, 5) boxes with their labels."""
    boxes = geometry.clip(rows[:, :4] - (left, top, left, top), size)
    return np.column_stack([boxes, rows[:, 4]])[geometry.has_area(boxes)]


def masked(sample: Sample, areas: Boxes) -> Sample:
    """`sample` with these `areas` painted over, but not the labelled objects in them, so none is lost."""
    canvas = sample.canvas
    spared = sample.boxes[geometry.touches(sample.boxes, areas).any(axis=1)]
    restored = Pastes(canvas, None, spared, spared, None)
    return sample.edited(canvas=canvas.with_layer(Fill(areas)).with_layer(restored))
