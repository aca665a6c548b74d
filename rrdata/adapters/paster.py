"""What the adapters share: their options, and the way from a framework's arrays to FillDuck and back."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from tqdm import tqdm

from rrdata import geometry
from rrdata.adapters.classes import CallerClasses, classes_of, names_in_files, sort_boxes
from rrdata.adapters.draws import Draws
from rrdata.datasets import open_dataset
from rrdata.fillduck import DENSITY, ClassKey, Exclusions, FillDuck
from rrdata.formats import IGNORED
from rrdata.geometry import Boxes, Ints, Pixels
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
from rrdata.utils import InputError, did_you_mean, rank_and_world_size

Donors = Sequence[Sample] | str | PathLike[str]


class FillDuckOptions(TypedDict, total=False):
    """As for `rrdata.FillDuck`. `donors` may also be a dataset's path, which means its training split."""

    donors: Donors | None
    classes: Iterable[ClassKey] | None
    density: float
    weights: Mapping[Any, float] | None
    pastes: int | None
    exclude: Exclusions | None
    class_map: Mapping[str, str] | None  # as for `open_dataset`. The caller's own boxes are left as they are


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


class Paster:
    """FillDuck for a caller's own arrays and labels. It keeps the donors' bank, and not the donors.

    Its arguments are those in `Options`.
    """

    def __init__(
        self,
        *,
        donors: Donors | None = None,
        classes: Iterable[ClassKey] | None = None,
        density: float = DENSITY,
        weights: Mapping[Any, float] | None = None,
        pastes: int | None = None,
        exclude: Exclusions | None = None,
        class_map: Mapping[str, str] | None = None,
        names: Sequence[str] | None = None,
        first_label: int = 0,
        fill: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(donors, str | PathLike):
            donors = open_dataset(donors, class_map=class_map)
            names, class_map = names or names_in_files(donors), None
        names = names or classes_of(donors)
        if class_map and not names:
            raise InputError("class_map needs names=, the list of every class's name")
        self.numbering = CallerClasses.of(names, class_map, donors) if names else None
        self.names = self.numbering.names if self.numbering else None
        self._numbers = self.numbering.numbers() if self.numbering else None
        if exclude is not None and donors is None:
            raise InputError("exclude needs donors=, since the images that are passed in have no names")
        self.first_label = first_label
        self.fill = {"iscrowd": 0, **(fill or {})}
        self.draws = Draws()
        if classes is not None:
            classes = map(self._from_zero, [classes] if isinstance(classes, str | int) else classes)
        weights = {self._from_zero(key): weight for key, weight in (weights or {}).items()}
        if donors is not None:
            announce(f"preparing donors from {len(donors)} photos")
        self.fillduck = FillDuck(
            classes, density, donors=donors, weights=weights, pastes=pastes, exclude=exclude
        )
        if self.fillduck.forecast or donors is None:
            announce(
                str(self.fillduck.forecast or "with no donors, FillDuck copies each image's own objects")
            )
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
        if self.numbering:
            numbers, names = self.numbering.table[numbers], self.numbering.classes
        objects, ignored, others = sort_boxes(boxes, np.where(crowd, IGNORED, numbers), usable)
        runs = checked_road(road, source.size)
        sample = Sample.assemble(source, objects, ignored=ignored, others=others, road=runs, classes=names)
        return self.added(sample, self.fillduck(sample, rng))

    def added(self, before: Sample, after: Sample) -> Added | None:
        """What FillDuck added to `before` to make `after`, in the caller's numbers and names."""
        boxes, labels = after.boxes[len(before.boxes) :], after.labels[len(before.boxes) :]
        if not len(boxes):
            return None
        numbers = labels if self._numbers is None else self._numbers[labels]
        known = self.names or after.classes
        names = [known[number] for number in numbers] if known else None
        return Added(after.canvas.render(), boxes, numbers + self.first_label, names)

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
        number = int(key) - self.first_label
        if self.numbering is None or number >= len(self.numbering.names):
            return number
        if self.numbering.table[number] < 0:
            raise InputError(f"class {key}, {self.numbering.names[number]}, is not one that can be pasted")
        return int(self.numbering.table[number])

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


def announce(text: str) -> None:
    """Tell the user on standard error, once for all ranks. Training frameworks hide other loggers' lines."""
    if rank_and_world_size()[0] == 0:
        tqdm.write(f"rrdata: {text}", file=sys.stderr)
