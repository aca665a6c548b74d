"""Four windows in one picture."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Objects, Size, View, Warp
from rrdata.imaging import Canvas, Inset
from rrdata.roads import Ground, RoadMap, Runs
from rrdata.sample import NO_BOXES, Sample
from rrdata.transforms.base import PhotoDrawer, Step, require_probability
from rrdata.transforms.geometry import RandomCrop, random_window, rescale
from rrdata.utils import InputError

_SEAMS = 3 / 8, 5 / 8  # where the picture may be split, as shares of its sides
_SLACK = 2  # pixels, for the rounding of a shrunk photo's size and of the window's place
Corner = tuple[int, int]


class Mosaic(PhotoDrawer):
    """Put four windows side by side, so that one crop shows four places.

    In a `Compose`, the other three photos go through the steps before it, so each has its own scale, flip and
    pastes. Each window is cut as by `RandomCrop`, and pixels are still rendered only once. A photo
    is shrunk if the object that its window should hold is too large for its pane.

    Args:
        size: of the result: a side, or (height, width).
        p: how often it makes one. Otherwise it changes nothing, so follow it with `RandomCrop(size)`.
        data: the photos to draw from. By default the loader's; outside a loader, only the given one.
        on_object: as for `RandomCrop`.
    """

    def __init__(
        self,
        size: int | tuple[int, int] = 512,
        p: float = 1.0,
        data: Sequence[Sample] | None = None,
        on_object: float = 0.0,
    ) -> None:
        require_probability("p", p)
        super().__init__(data)
        self._whole, self.p = RandomCrop(size, on_object), p
        if min(self._whole.width_and_height) < 16:
            raise InputError(f"a mosaic's size must be at least 16 pixels, not {size}")

    def apply_after(
        self, earlier: Step, original: Sample, sample: Sample, rng: np.random.Generator
    ) -> Sample:
        if rng.random() >= self.p:
            return sample
        width, height = size = self._whole.width_and_height
        x, y = (rng.uniform(*_SEAMS, 2) * size).round().astype(int).tolist()
        rects = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
        panes: dict[Corner, Sample] = {}
        for left, top, right, bottom in rects:
            if panes:
                other = original if self.data is None else self.data[int(rng.integers(len(self.data)))]
                sample = earlier(other, rng)
            panes[left, top] = self._pane(sample, (right - left, bottom - top), rng)
            if self.data is not None and sample.canvas.source:
                sample.canvas.source.forget()  # or a batch could hold four whole photos a sample
        return side_by_side(panes, size)

    def _pane(self, sample: Sample, size: Size, rng: np.random.Generator) -> Sample:
        """An object that fits the whole crop must not go unlabelled merely because the pane is smaller."""
        whole = self._whole.width_and_height
        sides = geometry.sizes(sample.boxes)
        if (
            sides.max(initial=0) > min(size)
            and (too_large := (sides > size).any(axis=1) & (sides <= whole).all(axis=1)).any()
        ):
            held = sample.focus if len(sample.focus) else sample.boxes[too_large]
            room = (np.subtract(size, _SLACK) / geometry.sizes(held)).min()
            if room < 1 and (geometry.sizes(held) <= whole).all():
                sample = rescale(sample, room)
        return random_window(sample, size, self._whole.on_object, rng, largest=whole)

    def __repr__(self) -> str:
        return f"Mosaic(size={self._whole.size}, p={self.p})"


def side_by_side(panes: dict[Corner, Sample], size: Size) -> Sample:
    """One sample of `size` from `panes` that tile it, by their top left corners. It has the first's name."""
    first = next(iter(panes.values()))
    if any(pane.classes != first.classes for pane in panes.values()):
        raise InputError("the photos of a mosaic must share one class list")
    canvas = Canvas(None, View.whole(size))
    for corner, pane in panes.items():
        canvas = canvas.with_layer(Inset(pane.canvas, *corner))

    def placed(boxes: Sequence[Boxes]) -> Boxes:
        shifts = np.array([corner * 2 for corner in panes], np.float32)
        return np.concatenate(boxes, dtype=np.float32) + shifts.repeat([len(some) for some in boxes], axis=0)

    parts = panes.values()
    objects = reduce(Objects.extended, (pane.objects for pane in parts))
    roadmaps = {corner: pane.roadmap for corner, pane in panes.items()}
    is_given = any(roadmap.is_given for roadmap in roadmaps.values())
    return first.edited(
        canvas=canvas,
        view=canvas.view,
        roadmap=RoadMap.over(size, partial(_joined_roads, roadmaps, size), is_given),
        objects=objects._replace(boxes=placed([pane.boxes for pane in parts])),
        ignored=placed([pane.ignored for pane in parts]),
        others=placed([pane.others for pane in parts]),
        paste_rects=placed([pane.paste_rects for pane in parts]),
        focus=NO_BOXES,
        panes=tuple(
            view.moved(Warp(1.0, 1.0, *corner), size)
            for corner, pane in panes.items()
            for view in pane.panes or [pane.view]
        ),
        no_paste_reason=None if objects.pasted.any() else first.no_paste_reason,
    )


def _joined_roads(roadmaps: dict[Corner, RoadMap], size: Size) -> Ground:
    mask, colours = np.zeros(size[::-1], bool), []
    for (left, top), roadmap in roadmaps.items():
        part = roadmap.render()
        mask[top : top + part.shape[0], left : left + part.shape[1]] = part
        colours += [roadmap.road().colour] * bool(part.any())
    red, green, blue = np.mean(colours or [(0, 0, 0)], axis=0).astype(int).tolist()
    return Ground(Runs.from_mask(mask), (red, green, blue))
