"""The objects that a user keeps from being pasted."""

import re
from collections import defaultdict
from collections.abc import Iterable
from numbers import Integral
from os import PathLike
from pathlib import Path, PurePosixPath

import numpy as np

from rrdata.formats import read_text
from rrdata.geometry import Flags, Ints, Texts
from rrdata.utils import FileError, InputError

Exclusions = Iterable[tuple[str, int]] | str | PathLike[str]
_LINE = re.compile(r'("(?P<quoted>.+?)"|(?P<name>.+?))[\s,;]+"?(?P<row>\d+)"?[\s,;]*(\s#.*)?')


def exclusion_line(name: str, row: int, note: str) -> str:
    """The line of an exclusion file for that `row` of the photo `name`, with a `note` as its comment."""
    return f'"{name}", {row}  # {note}'


class Excluded:
    """`exclusions` are (name, row) pairs as in `sample.origins`, or a file of `name, row` lines."""

    def __init__(self, exclusions: Exclusions | None) -> None:
        if isinstance(exclusions, str | PathLike):
            exclusions = _read(Path(exclusions).expanduser())
        self._rows: dict[str, list[int]] = defaultdict(list)
        for pair in exclusions or ():
            if isinstance(pair, str) or len(pair) != 2 or not isinstance(pair[1], Integral) or pair[1] < 0:
                raise InputError(f"exclude takes a file, or (name, row) pairs as in origins, not {pair!r}")
            self._rows[pair[0]].append(int(pair[1]))

    def __bool__(self) -> bool:
        return bool(self._rows)

    def flags(self, photos: Texts, rows: Ints) -> Flags:
        """Which of the `rows` are excluded; `photos` has each one's photo."""
        flags = np.zeros(rows.shape, bool)
        for name in self._rows.keys() & set(photos.ravel().tolist()):
            flags |= (photos == name) & np.isin(rows, self._rows[name])
        return flags

    def strangers(self, names: Iterable[str]) -> list[str]:
        """The excluded photos that are not among `names`. A fold may lack them, or they are mistyped."""
        return sorted(self._rows.keys() - set(names))

    def problems(self, counts: dict[str, int]) -> list[str]:
        """A line for each entry that is not among photos with these `counts` of objects, by name."""
        stems = {PurePosixPath(name).name: name for name in counts}
        problems = []
        for name, rows in self._rows.items():
            if name not in counts:
                alike = stems.get(PurePosixPath(name).stem) or stems.get(PurePosixPath(name).name)
                problems += [f"{name} is called {alike} here"] if alike else []
            elif max(rows) >= counts[name]:
                problems.append(f"{name} has no row {max(rows)}; its {counts[name]} objects count from 0")
        return problems


def _read(path: Path) -> Iterable[tuple[str, int]]:
    lines = [(number, line.strip()) for number, line in enumerate(read_text(path).splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line.strip(",;") and not line.startswith("#")]
    for number, line in lines:
        if match := _LINE.fullmatch(line):
            yield match["quoted"] or match["name"], int(match["row"])
        elif number != lines[0][0] or not re.search(r"\brow\W*$", line, re.IGNORECASE):  # a header
            raise FileError(
                path, number, f"expected a photo's name and a row, as in `DJI_0001, 3`: {line[:60]!r}"
            )
