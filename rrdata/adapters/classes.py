"""From a caller's class numbers to FillDuck's, which follow the class map, and back."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from rrdata.datasets import Dataset
from rrdata.formats import IGNORED, OTHER, ClassMap
from rrdata.geometry import Boxes, Flags, Ints, Objects
from rrdata.sample import VISDRONE_CLASSES, Sample, checked_names
from rrdata.utils import InputError


class CallerClasses(NamedTuple):
    names: tuple[str, ...]  # the caller's, in its order
    classes: tuple[str, ...]  # FillDuck's
    table: Ints  # for each of `names`, as in `ClassMap`

    @classmethod
    def of(
        cls, names: Sequence[str], class_map: Mapping[str, str] | None, donors: Sequence[Sample] | None = None
    ) -> Self:
        """The caller's `names` under its `class_map` or, without one, as the `donors` know them."""
        names, theirs = checked_names(names), classes_of(donors)
        if names == theirs and not class_map:
            return cls(names, names, np.arange(len(names)))
        if isinstance(donors, Dataset) and not class_map:
            table = [donors.class_map.label_of(name) for name in names]
            if None not in table and set(range(len(donors.classes))) <= set(table):
                return cls(names, donors.classes, np.array(table))
        mapped = ClassMap.of(names, class_map)
        if theirs is not None and mapped.classes != theirs:
            hint = "; open the donors with the same class_map" if class_map else ""
            raise InputError(
                f"the donors' classes are {list(theirs)}, but the labels' are {list(mapped.classes)}{hint}"
            )
        return cls(names, mapped.classes, mapped.table)

    def numbers(self) -> Ints:
        """The caller's number for each of FillDuck's labels: that of the same name, or the first merged."""
        table = self.table.tolist()
        own = {name: number for number, name in enumerate(self.names)}
        return np.array(
            [
                own[name] if name in own and table[own[name]] == label else table.index(label)
                for label, name in enumerate(self.classes)
            ]
        )


def classes_of(donors: Sequence[Sample] | None) -> tuple[str, ...] | None:
    first = donors[0] if donors is not None and len(donors) else None
    return first.classes if isinstance(first, Sample) else None


def names_in_files(data: Dataset) -> tuple[str, ...]:
    """The classes as a caller that reads the files of `data` for itself numbers them."""
    if data.format == "visdrone":
        return VISDRONE_CLASSES
    source = data.class_map.source
    return source[1:] if source[0] in source[1:] else source  # Roboflow's parent, named like a class


def sort_boxes(boxes: Boxes, labels: Ints, usable: Flags) -> tuple[Objects, Boxes, Boxes]:
    """The `usable` `boxes` as objects, ignored regions and others, by their mapped `labels`."""
    objects = Objects.plain(boxes, labels).select(usable & (labels >= 0))
    return objects, boxes[usable & (labels == IGNORED)], boxes[usable & (labels == OTHER)]
