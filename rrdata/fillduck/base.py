"""What the two FillDucks share: their settings, and how a plan becomes a sample."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.fillduck.blending import Pastes
from rrdata.fillduck.choice import ClassChoice
from rrdata.geometry import Boxes, Objects, Warp, nearest_pixels
from rrdata.sample import Sample
from rrdata.transforms import Transform, crop
from rrdata.utils import InputError

NO_DONOR_CLASS = "the image has no object of a donor class"
NO_ROAD = "the road map is empty"
MAX_DENSITY = 0.01
MIN_PASTES, MAX_PASTES = 5, 500


class Plan(NamedTuple):
    layer: Pastes
    objects: Objects


class Pasting(Transform):
    """A step that pastes the classes in `choice`, aiming for `density` pastes per road pixel."""

    def __init__(self, choice: ClassChoice, density: float) -> None:
        self.choice = choice
        if not 0 <= density <= MAX_DENSITY:
            raise InputError(f"density is in pastes per road pixel, from 0 to {MAX_DENSITY}, not {density}")
        self.density = density

    @abstractmethod
    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan | str:
        """What to paste, or why nothing can be."""

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        if not self.density:
            return sample.edited(no_paste_reason="the density is 0")
        reasons = []
        for scene, back in _upright_scenes(sample):
            plan = self.plan(scene, rng)
            if isinstance(plan, str):
                reasons.append(plan)
                continue
            boxes = geometry.clip(back.boxes(plan.objects.boxes).astype(np.float32), sample.size)
            rects: Boxes = np.concatenate(
                [sample.paste_rects, back.boxes(plan.layer.targets)], dtype=np.float32
            )
            layers = (*sample.canvas.layers, scene.canvas.with_layer(plan.layer).layers[-1])
            sample = sample.edited(
                canvas=sample.canvas._replace(layers=layers),
                objects=sample.objects.extended(plan.objects._replace(boxes=boxes)),
                paste_rects=rects,
                no_paste_reason=None,
            )
        return (
            sample.edited(no_paste_reason=reasons[0]) if len(reasons) == max(len(sample.panes), 1) else sample
        )

    def count(self, road_pixels: float) -> int:
        """The pastes to aim for on so many `road_pixels`."""
        return min(max(int(self.density * road_pixels), MIN_PASTES), MAX_PASTES)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(classes={self.choice.classes}, density={self.density})"


def _upright_scenes(sample: Sample) -> Iterator[tuple[Sample, Warp]]:
    """Each photo in the sample, turned so that its objects stand on their bases, and the warp back."""
    for view in sample.panes or [sample.view]:
        scene, back = sample, Warp()
        if sample.panes:
            left, top, right, bottom = nearest_pixels(view.visible)
            size, back = (max(right - left, 1), max(bottom - top, 1)), Warp(1.0, 1.0, left, top)
            scene = crop(sample, left, top, size).edited(view=view.moved(back.inverse(), size), panes=())
        if view.warp.transposed or view.warp.scale_y < 0:
            to_upright, size = view.warp.orientation().inverse().in_place(scene.size)
            scene, back = scene.warped(to_upright, size), to_upright.inverse().then(back)
        yield scene, back
