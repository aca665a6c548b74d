"""Finding the image that a result's name stands for."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

import numpy as np

from rrdata.geometry import Ints
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.utils import InputError


def find_named(written: Sequence[str], names: Sequence[str]) -> Ints:
    """The position among the images' `names` of each name as `written`, or -1.

    A name that is not exact goes to the image whose path ends most like it, in any letter case, with or
    without the suffix, or with its folders joined by "_" as Ultralytics writes them.
    """
    exact = {name: position for position, name in enumerate(names)}
    places = np.array([exact.get(name, -1) for name in written], np.int64)
    if (places >= 0).all():
        return places
    paths = [name.casefold().split("/") for name in names]
    by_ending = defaultdict(list)
    for position, path in enumerate(paths):
        for start in range(len(path)):
            by_ending["_".join(path[start:])].append(position)

    claims: dict[int, list[tuple[float, int]]] = defaultdict(list)
    for row, name in enumerate(written):
        stem, dot, suffix = name.replace("\\", "/").rpartition(".")
        bare = stem if dot + suffix.lower() in IMAGE_SUFFIXES else stem + dot + suffix
        path = bare.casefold().split("/")
        if name in exact or bare in exact:
            claims[exact[name if name in exact else bare]].append((np.inf, row))
        elif options := by_ending.get(path[-1]):
            likeness = [
                sum(takewhile(bool, map(eq, path[::-1], paths[option][::-1], strict=False)))
                for option in options
            ]
            best, *rivals = (at for at, like in zip(options, likeness, strict=True) if like == max(likeness))
            if rivals:
                raise InputError(f"the results for {name!r} could be for {names[best]} or {names[rivals[0]]}")
            claims[best].append((max(likeness), row))
    for position, claimants in claims.items():
        (likest, row), *others = sorted(claimants, reverse=True)
        if others and others[0][0] == likest:
            raise InputError(
                f"both {written[others[0][1]]!r} and {written[row]!r} are results for the image "
                f"{names[position]}; give one set of results, or to `compare` several joined by commas"
            )
        places[row] = position
    return places
