"""Which classes are copied, and how often."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from rrdata.geometry import Flags, Floats, Ints
from rrdata.sample import Names, are_visdrones, facts_of
from rrdata.utils import InputError

ClassKey = str | int  # a name or a label


@dataclass(frozen=True)
class ClassChoice:
    classes: tuple[ClassKey, ...] | None = None
    weights: tuple[tuple[ClassKey, float], ...] = ()
    only_small: bool = False  # of VisDrone's classes, unless `classes` names others

    @classmethod
    def of(
        cls,
        classes: Iterable[ClassKey] | None,
        weights: Mapping[Any, float] | None = None,
        only_small: bool = False,
    ) -> ClassChoice:
        if not isinstance(weights, Mapping | None):
            raise InputError('weights must map classes to numbers, as in {"bicycle": 5}')
        for key, weight in (weights or {}).items():
            if not isinstance(weight, Real) or not 0 <= float(weight) < np.inf:
                raise InputError(f"the weight of class {key!r} must be 0 or more, not {weight!r}")
        listed = [classes] if isinstance(classes, str | Integral) else classes
        keys = None if listed is None else tuple(map(_checked_key, listed))
        pairs = tuple((_checked_key(key), weight) for key, weight in (weights or {}).items())
        return cls(keys, pairs, only_small)

    def table(self, names: Names, counts: Ints) -> Floats:
        """Each label's weight, given how many objects it has in the data; 0 for one that is not copied."""
        # The commonest class weighs 1, and one a quarter as common weighs 2.
        table = np.sqrt(counts.max(initial=1) / np.maximum(counts, 1))
        for label, facts in enumerate(map(facts_of, names) if names and are_visdrones(names) else ()):
            if facts.visdrone_name or facts.role in ("region", "other"):
                table[label] = 0 if facts.is_large and self.only_small else facts.paste_weight
        labels = [label_of(key, names) for key in self.classes or ()]
        if self.classes is not None:
            chosen = np.isin(np.arange(len(table)), labels)
            table = np.where(chosen, np.where(table > 0, table, 1), 0)
        for key, weight in self.weights:
            label = label_of(key, names)
            if weight and self.classes is not None and label not in labels:
                raise InputError(f"the class {key!r} has a weight, but is not among the classes to copy")
            if label < len(table):
                table[label] = weight
        return table

    def for_bank(self, names: Names) -> ClassChoice:
        """Without the weights, so that one bank serves them all. A class that only a weight adds stays in."""
        labels = {label_of(key, names) for key, weight in self.weights if weight}
        usual = ClassChoice(self.classes).table(names, np.ones(len(names or ()), np.int64))
        added = sorted(label for label in labels if label < len(usual) and not usual[label])
        return ClassChoice(self.classes, tuple((label, 1) for label in added))

    def includes(self, names: Names, labels: Ints) -> Flags:
        """Which of these labels are of a class that is copied."""
        return self.table(names, np.bincount(labels, minlength=len(names or ())))[labels] > 0


def _checked_key(key: Any) -> ClassKey:
    if isinstance(key, str):
        return str(key)
    if not hasattr(key, "__index__"):
        raise InputError(f"a class is a name or a label, not a {type(key).__name__}; donors go in donors=")
    return int(key)


def label_of(key: ClassKey, names: Names) -> int:
    if isinstance(key, str) and names and key in names:
        return names.index(key)
    if isinstance(key, str) and not key.isdecimal():
        if names is None:
            raise InputError(
                f"class {key!r} is given by name, but the sample has none: pass Sample(classes=...)"
            )
    elif int(key) >= 0 and (names is None or int(key) < len(names)):
        return int(key)
    raise InputError(
        f"there is no class {key!r}" + (f"; the classes are {', '.join(names)}" if names else "")
    )
