"""What the two FillDucks share: their settings, and how a plan becomes a sample."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.fillduck.blending import Pastes
from rrdata.fillduck.choice import ClassChoice
from rrdata.geometry import Boxes, Objects
from rrdata.sample import Sample
from rrdata.transforms import Transform
from rrdata.utils import InputError

NO_DONOR_CLASS = "the image has no object of a donor class"
NO_ROAD = "the road map is empty"
MAX_DENSITY = 0.01
MIN_PASTES, MAX_PASTES = 5, 500


class Plan(NamedTuple):
    layer: Pastes
    objects: Objects


class Pasting(Transform):
    def __init__(self, choice: ClassChoice, density: float) -> None:
        self.choice = choice
        if not 0 <= density <= MAX_DENSITY:
            raise InputError(f"density is in pastes per road pixel, from 0 to {MAX_DENSITY}, not {density}")
        self.density = density

    @abstractmethod
    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan | str:
        """What to paste, or why nothing can be."""

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        plan = self.plan(sample, rng) if self.density else "the density is 0"
        if isinstance(plan, str):
            return sample.edited(no_paste_reason=plan)
        rects: Boxes = np.concatenate([sample.paste_rects, plan.layer.targets], dtype=np.float32)
        added = plan.objects._replace(boxes=geometry.clip(plan.objects.boxes, sample.size))
        return sample.edited(
            canvas=sample.canvas.with_layer(plan.layer),
            objects=sample.objects.extended(added),
            paste_rects=rects,
            no_paste_reason=None,
        )

    def count(self, road_pixels: float) -> int:
        return min(max(int(self.density * road_pixels), MIN_PASTES), MAX_PASTES)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(classes={self.choice.classes}, density={self.density})"
