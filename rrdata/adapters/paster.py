"""What the adapters share: their options, and the way from a framework's arrays to FillDuck and back."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from rrdata import geometry
from rrdata.adapters.draws import Draws
from rrdata.datasets import open_dataset
from rrdata.fillduck import DENSITY, ClassKey, FillDuck
from rrdata.geometry import Boxes, Ints, Objects, Pixels
from rrdata.imaging import ArraySource
from rrdata.sample import (
    Names,
    Sample,
    checked_flags,
    checked_image,
    checked_labels,
    checked_road,
    visible_parts,
)
from rrdata.utils import InputError, did_you_mean

Donors = Sequence[Sample] | str | PathLike[str]


class FillDuckOptions(TypedDict, total=False):
    """As for `rrdata.FillDuck`. `donors` may also be a dataset's path, which means its training split."""

    donors: Donors | None
    classes: Iterable[ClassKey] | None
    density: float
    weights: Mapping[Any, float] | None


class Options(FillDuckOptions, total=False):
    """With what describes the caller's labels."""

    names: Sequence[str] | None  # of the classes, in order; by default the donors'
    first_label: int  # the number of the first class, also in `classes` and `weights`
    fill: Mapping[str, Any] | None  # what a pasted box gets in each per-box field besides its class


class Added(NamedTuple):
    """A new, writable image and the objects that were pasted in it."""

    image: Pixels
    boxes: Boxes
    labels: Ints  # in the caller's numbering
    names: list[str] | None

    @classmethod
    def between(cls, before: Sample, after: Sample, first_label: int = 0) -> "Added | None":
        boxes, labels = after.boxes[len(before.boxes) :], after.labels[len(before.boxes) :]
        if not len(boxes):
            return None
        names = [after.classes[label] for label in labels] if after.classes else None
        return cls(after.canvas.render(), boxes, labels + first_label, names)


class Paster:
    """FillDuck for a caller's own arrays and labels. It keeps the donors' bank, and not the donors."""

    def __init__(
        self,
        *,
        donors: Donors | None = None,
        classes: Iterable[ClassKey] | None = None,
        density: float = DENSITY,
        weights: Mapping[Any, float] | None = None,
        names: Sequence[str] | None = None,
        first_label: int = 0,
        fill: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(donors, str | PathLike):
            donors = open_dataset(donors)
        self.names = _class_names(names, donors)
        self.first_label = first_label
        self.fill = {"iscrowd": 0, **(fill or {})}
        self.draws = Draws()
        if classes is not None:
            classes = map(self._from_zero, [classes] if isinstance(classes, str | int) else classes)
        weights = {self._from_zero(key): weight for key, weight in (weights or {}).items()}
        self.fillduck = FillDuck(classes, density, donors=donors, weights=weights)
        choice = self.fillduck.choice
        self._needs_names = donors is not None or choice.classes is not None or bool(choice.weights)

    def paste(
        self,
        image: Pixels,
        boxes: ArrayLike,
        labels: ArrayLike,
        rng: np.random.Generator,
        *,
        road: ArrayLike | None = None,
        crowd: ArrayLike | None = None,
    ) -> Added | None:
        """Paste in an RGB image with xyxy pixel boxes, labelled by number or by name. None if nothing fits.

        Boxes flagged in `crowd` count as ignored regions.
        """
        # Not `Sample(...)`, which copies the image: this sample does not outlive the call.
        source = ArraySource(checked_image(image))
        boxes, usable = visible_parts(boxes, source.size)
        numbers, names = self._numbered(labels, len(boxes))
        crowd = checked_flags(np.zeros(len(boxes)) if crowd is None else crowd, len(boxes), "iscrowd")
        objects, ignored = Objects.plain(boxes, numbers).select(usable & ~crowd), boxes[usable & crowd]
        runs = checked_road(road, source.size)
        sample = Sample.assemble(source, objects, ignored=ignored, road=runs, classes=names)
        return Added.between(sample, self.fillduck(sample, rng), self.first_label)

    def require_values(self, fields: Iterable[str], hint: str = "") -> None:
        """Refuse per-box fields that `values` cannot extend, whether or not this image gets a paste."""
        for field in fields:
            if field != "area" and field not in self.fill:
                raise InputError(
                    f"pasted boxes need a value for {field!r}: pass fill={{{field!r}: ...}}{hint}"
                )

    def values(self, field: str, added: Added) -> list[Any]:
        """The pasted boxes' entries in a per-box field other than the class."""
        if field in self.fill:
            return [self.fill[field]] * len(added.boxes)
        return geometry.areas(added.boxes).tolist()

    def _from_zero(self, key: ClassKey) -> ClassKey:
        if isinstance(key, str) and (not key.isdecimal() or key in (self.names or ())):
            return key
        if int(key) < self.first_label:
            raise InputError(f"there is no class {key}, since first_label is {self.first_label}")
        return int(key) - self.first_label

    def _numbered(self, labels: ArrayLike, count: int) -> tuple[Ints, Names]:
        array, names = np.asarray(labels), self.names
        if are_names(array):
            if names is None and self._needs_names:
                raise InputError("the labels are strings: pass names=, the list of every class's name")
            names = names or tuple(np.unique(array).tolist())
            for name in set(array.tolist()).difference(names):
                raise InputError(f"the label {name!r} is not among the classes{did_you_mean(name, names)}")
            array = np.array([names.index(name) for name in array.tolist()])
        elif array.size and array.dtype.kind in "iuf":
            array = array.astype(np.float64) - self.first_label
            outside = (array < 0) | (array >= (len(names) if names else np.inf))
            if outside.any():
                raise InputError(
                    f"the label {array[outside][0] + self.first_label:g} is not among the "
                    f"{f'{len(names)} ' if names else ''}classes numbered from {self.first_label}; "
                    "if yours start elsewhere, pass first_label="
                )
        return checked_labels(array, count, names), names


def are_names(labels: ArrayLike) -> bool:
    array = np.asarray(labels)
    return bool(array.size) and isinstance(array.flat[0], str)


def from_pil(image: Image.Image) -> Pixels:
    if image.mode != "RGB":
        raise InputError(f'the image must be RGB, not {image.mode}: call image.convert("RGB")')
    return np.asarray(image)


def _class_names(names: Sequence[str] | None, donors: Sequence[Sample] | None) -> Names:
    first = donors[0] if donors is not None and len(donors) else None
    theirs = first.classes if isinstance(first, Sample) else None
    if names is not None and theirs is not None and tuple(names) != theirs:
        raise InputError(f"the donors' classes are {list(theirs)}, but the labels' are {list(names)}")
    return theirs if names is None else tuple(names)
