"""What a data.yaml or an obj.data says of a dataset, and where the paths in it lead now."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rrdata.formats import layout

Entries = list[tuple[str, list[str]]]  # each split's name, and its paths as written


class Description(NamedTuple):
    """A dataset as the file at `path` describes it."""

    path: Path
    classes: tuple[str, ...] | None  # None if they are to be found near the labels
    home: Path
    splits: Entries
    places: dict[str, Path | None]  # where each entry is now
    keypoints: bool = False
    notes: Sequence[str] = ()


def locate_entries(splits: Entries, bases: Sequence[Path]) -> dict[str, Path | None]:
    """Where each path of the `splits` is now, below the first of the `bases` that has it."""
    exact = {entry: locate(entry, bases, moved=False) for _, entries in splits for entry in entries}
    guessed = {entry: place or locate(entry, bases) for entry, place in exact.items()}
    # A guess that lands on another entry's folder is wrong, and would mix the splits.
    taken = list(guessed.values())
    return {
        entry: place if exact[entry] or taken.count(place) == 1 else None for entry, place in guessed.items()
    }


def locate(entry: str, bases: Sequence[Path], moved: bool = True) -> Path | None:
    """Where the path `entry` is below the `bases`. With `moved`, another machine's is looked for too."""
    path = written_path(entry)
    # Roboflow writes ../train/images for a folder that lies beside the YAML file.
    exact = [Path(*path.parts[1:]), path] if path.parts[:1] == ("..",) and len(path.parts) > 1 else [path]
    tails = layout.tails(path) if moved else []
    # A bare images/ could be any split's, and a bare file name any folder's.
    tails = [tail for tail in tails if len(tail.parts) > 1 or tail.stem.lower().startswith(layout.SPLITS)]
    places = (base / relative for group in (exact, tails) for base in bases for relative in group)
    return next(map(layout.absolute, filter(os.path.exists, places)), None)


def written_path(entry: str) -> Path:
    """The path that `entry` means, whichever system it was written on."""
    return Path(os.path.expanduser(entry.strip().replace("\\", "/").replace("\0", "")))  # noqa: PTH111
