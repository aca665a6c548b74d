"""What is known of a class, looked up by its name whatever the order, case, separator or plural."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from rrdata.geometry import Flags

Names = tuple[str, ...] | None  # of a sample's classes, in the order of their labels


class ClassFacts(NamedTuple):
    visdrone_name: str | None = None  # how VisDrone spells the class, if it is one of its ten
    paste_weight: float = 0  # how often FillDuck copies it on VisDrone
    # A "region" holds objects that were not labelled; an "other" is an object that is not trained on.
    role: Literal["standing", "rider", "ridden", "region", "other"] | None = None
    is_large: bool = False  # the paper copies only the others, and so does a FillDuck with no bank


# Rare classes weigh most. Cars are common, but without them a detector gains less.
_VISDRONE = (
    ClassFacts("pedestrian", 1, "standing"),
    ClassFacts("people", 0.3, "rider"),
    ClassFacts("bicycle", 5, "ridden"),
    ClassFacts("car", 2, is_large=True),
    ClassFacts("van", 4, is_large=True),
    ClassFacts("truck", 4, is_large=True),
    ClassFacts("tricycle", 3, "ridden"),
    ClassFacts("awning-tricycle", 2.5, "ridden"),
    ClassFacts("bus", 4, is_large=True),
    ClassFacts("motor", 1, "ridden"),
)
VISDRONE_CLASSES = tuple(str(facts.visdrone_name) for facts in _VISDRONE)
_MOST_OF_VISDRONE = 8  # street datasets share up to six of its names


def class_key(name: str) -> str:
    """The form in which a `name` is compared: "Awning_Tricycles" and "awning-tricycle" have one key."""
    letters = re.sub(r"[\W_]+", "", name.casefold())
    return re.sub(r"(?<=us)es$|(?<![su])s$", "", letters) or name


_KNOWN = {
    **dict(zip(map(class_key, VISDRONE_CLASSES), _VISDRONE, strict=True)),
    **dict.fromkeys(("motorcycle", "motorbike"), _VISDRONE[-1]),
    **dict.fromkeys(("person", "human"), ClassFacts(role="standing")),
    "rider": ClassFacts(role="rider"),
    "other": ClassFacts(role="other"),
    **dict.fromkeys(
        ("ignore", "ignored", "ignoreregion", "ignoredregion", "dontcare", "donotcare"),
        ClassFacts(role="region"),
    ),
}


@lru_cache(maxsize=4096)
def facts_of(name: str) -> ClassFacts:
    """What is known of the class called `name`. Of most names, nothing is."""
    return _KNOWN.get(class_key(name), ClassFacts())


@lru_cache(maxsize=64)
def with_role(names: tuple[str, ...], role: str) -> Flags:
    """For each of the `names`, whether its class has the `role`."""
    return np.array([facts_of(name).role == role for name in names], bool)


@lru_cache(maxsize=64)
def are_visdrones(names: Names) -> bool:
    """Whether `names` are VisDrone's classes, in any order or spelling, give or take a few."""
    return len({facts_of(name).visdrone_name for name in names or ()} - {None}) >= _MOST_OF_VISDRONE
