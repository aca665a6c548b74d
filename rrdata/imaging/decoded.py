"""Decoded pixels on disk, from which any process reads only a window.

An entry holds the picture as narrow upright strips, one after another, so that a window is a few short
stretches of the file whatever the photo's width. Each is checked as it is read.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from rrdata.geometry import Pixels, Window
from rrdata.imaging.files import read_size
from rrdata.imaging.photo import Photo
from rrdata.utils import (
    CheckedFile,
    DamagedError,
    InputError,
    cache,
    checksums_of,
    in_parallel,
    remove_abandoned,
    write_held,
)

_VERSION = "2"  # part of the key: raise it with any change to decoding or to the strips
_STRIP_WIDTH = 128
_SPARE_BYTES = 2**30


class CachedPhoto(Photo):
    """The photo at `path`, decoded on first use and from then on read from `folder`."""

    def __init__(self, path: Path, folder: Path) -> None:
        super().__init__(path)
        self._folder = folder
        self._entry: Path | None = None

    def prepare(self) -> None:
        """It needs no index."""

    def _read(self, window: Window) -> Pixels:
        if not self.is_decoded:
            self._entry = self._entry or _entry(self.path, self._folder)
            try:
                return self._from_strips(CheckedFile(self._entry), window)
            except DamagedError:  # or not made yet
                self._entry = _entry(self.path, self._folder)  # the photo may have been edited since
                self._store(self._entry)
        left, top, right, bottom = window
        return self.pixels[top:bottom, left:right]

    def _from_strips(self, file: CheckedFile, window: Window) -> Pixels:
        left, top, right, bottom = window
        width, height = self.size
        pixels = np.empty((bottom - top, right - left, 3), np.uint8)
        for start in range(left - left % _STRIP_WIDTH, right, _STRIP_WIDTH):
            end = min(start + _STRIP_WIDTH, width)
            offset, row_bytes = 3 * start * height, 3 * (end - start)
            rows = file.read(offset + top * row_bytes, offset + bottom * row_bytes)
            strip = np.frombuffer(rows, np.uint8).reshape(-1, end - start, 3)
            first, last = max(start, left), min(end, right)
            pixels[:, first - left : last - left] = strip[:, first - start : last - start]
        pixels.flags.writeable = False
        return pixels

    def _store(self, entry: Path) -> None:
        starts = range(0, self.size[0], _STRIP_WIDTH)
        content = b"".join(self.pixels[:, start : start + _STRIP_WIDTH].tobytes() for start in starts)
        try:
            write_held(entry, content, checksums_of(content))
        except OSError as error:
            raise InputError(f"cannot keep decoded pixels in {self._folder}: {error.strerror}") from error


def require_room(paths: Iterable[Path], folder: Path) -> None:
    """Refuse a `folder` that lacks the space for the decoded pixels of the photos at `paths`."""
    photos = list(paths)

    def bytes_needed(index: int) -> int:
        width, height = read_size(photos[index])
        return 0 if _entry(photos[index], folder).is_file() else 3 * width * height

    needed = sum(in_parallel(bytes_needed, len(photos), "looking for decoded pixels"))
    folder.mkdir(parents=True, exist_ok=True)
    remove_abandoned(folder)
    free = shutil.disk_usage(folder).free
    if needed and needed + _SPARE_BYTES > free:
        raise InputError(
            f"the decoded images need {needed / 1e9:.1f} GB and one to spare in {folder}, "
            f"which has {free / 1e9:.1f} GB free"
        )


def _entry(path: Path, folder: Path) -> Path:
    return folder / f"{cache.digest(_VERSION, cache.file_stamp(path))}.rgb"
