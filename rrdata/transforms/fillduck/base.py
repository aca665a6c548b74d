"""What the two FillDucks share: their settings, and how a plan becomes a sample."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rrdata import boxes as geometry
from rrdata.arrays import Boxes, Flags
from rrdata.errors import InputError
from rrdata.formats import visdrone
from rrdata.objects import Objects
from rrdata.roads.roadmap import Road
from rrdata.sample import Sample
from rrdata.transforms.base import Transform
from rrdata.transforms.fillduck.blending import Pastes

PAPER_CLASSES = ("pedestrian", "people", "bicycle", "tricycle", "awning-tricycle", "motor")
PAPER_DENSITY, MAX_DENSITY = 0.00005, 0.01
MIN_PASTES, MAX_PASTES = 5, 500


class Plan(NamedTuple):
    layer: Pastes
    objects: Objects


class Pasting(Transform):
    def __init__(self, classes: Iterable[str | int] | None, density: float) -> None:
        self.classes = None if classes is None else (classes,) if isinstance(classes, str) else tuple(classes)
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

    def of_donor_class(self, sample: Sample) -> Flags:
        """Which objects belong to `classes`. By default that is the paper's on VisDrone, and else all."""
        classes = self.classes
        if classes is None:
            if sample.classes != visdrone.CLASSES:
                return np.ones(len(sample.labels), bool)
            classes = PAPER_CLASSES
        labels = [label_of(key, sample.classes) for key in classes]
        return (sample.labels[:, None] == np.array(labels, np.int64)).any(axis=1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(classes={self.classes}, density={self.density})"


def label_of(key: str | int, names: tuple[str, ...] | None) -> int:
    if isinstance(key, str):
        if names is None:
            raise InputError(
                f"class {key!r} is given by name, but the sample has none: pass Sample(classes=...)"
            )
        if key in names:
            return names.index(key)
    elif key >= 0 and (names is None or key < len(names)):
        return int(key)
    raise InputError(
        f"there is no class {key!r}" + (f"; the classes are {', '.join(names)}" if names else "")
    )


def usable_road(sample: Sample) -> Road | str:
    road = sample.roadmap.road()
    return road if len(road.runs.rows) else "the road map is empty"
