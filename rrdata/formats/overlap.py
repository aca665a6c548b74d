"""Images that are in two splits, where they would make a score look better than it is."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path

from rrdata.formats.split import Split, SplitLocation
from rrdata.imaging import Photo
from rrdata.utils import FileError, InputError

_GLANCE = 4096  # bytes


def open_without(train: SplitLocation, val: SplitLocation) -> Split:
    """Open `train`, less the images that are also in `val`."""
    split = train.open()
    try:
        held_out = val.open()
    except InputError as fault:
        return split._replace(
            notes=[*split.notes, f"train was not compared with val, which is unusable: {fault}"]
        )
    shared = shared_images(split, held_out)
    if not shared:
        return split
    if len(shared) == len(split.images):
        cause = "every training image is also in val; give val images of its own, or remove that split"
        raise FileError(train.place, None, cause)
    note = (
        f"{len(shared)} of the {len(split.images)} training images, such as {split.images[min(shared)]}, "
        "are also in val, and are left out of train"
    )
    return split._replace(
        images={name: file for name, file in split.images.items() if name not in shared},
        notes=[*split.notes, note],
        held_out={split.folder / split.images[name]: twin for name, twin in shared.items()},
    )


def shared_images(split: Split, other: Split) -> dict[str, Path]:
    """The names of the images of `split` that `other` lists or has a copy of, each with its file there."""
    ours, theirs = _paths(split), _paths(other)
    shared = {ours[path]: Path(path) for path in ours.keys() & theirs.keys()}
    groups = [[path for path in ours | theirs if os.path.isfile(path)]]  # noqa: PTH113
    # Ever dearer tests, so that few files are opened, even where all have one length, as bitmaps do.
    for test in (os.path.getsize, _glance, _digest):
        groups = [
            alike
            for group in groups
            for alike in _grouped(group, test)
            if len(alike) > 1
            and any(path in ours for path in alike)
            and any(path in theirs for path in alike)
        ]
    for group in groups:
        if not _is_blank(group[0]):
            twin = Path(next(path for path in group if path in theirs))
            shared |= {ours[path]: twin for path in group if path in ours}
    return dict(sorted(shared.items()))


def _paths(split: Split) -> dict[str, str]:
    """Names by path, as text since there can be millions."""
    folder = os.path.join(split.folder, "")  # noqa: PTH118
    return {folder + file.replace("/", os.sep): name for name, file in split.images.items()}


def _grouped(paths: list[str], key: Callable[[str], Hashable]) -> Iterable[list[str]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return groups.values()


def _glance(path: str) -> int:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        file.seek(os.fstat(file.fileno()).st_size // 2)
        return hash(file.read(_GLANCE))


def _digest(path: str) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").digest()


def _is_blank(path: str) -> bool:
    """Two frames of one flat colour are alike without being one photo, and neither gives the other away."""
    try:
        pixels = Photo(Path(path)).pixels
    except FileError:
        return True  # it stays in its split, where the survey names it
    return bool((pixels == pixels[0, 0]).all())
