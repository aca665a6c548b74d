"""Decoded pixels, memory-mapped so that workers and ranks share them and read only a window."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from rrdata.geometry import Pixels
from rrdata.imaging.photo import Photo, read_size
from rrdata.utils import InputError, cache, write_atomically

_VERSION = "1"
_SPARE_BYTES = 2**30


class CachedPhoto(Photo):
    """Decoded on first use, and from then on read from `folder`."""

    def __init__(self, path: Path, folder: Path) -> None:
        super().__init__(path)
        self._folder = folder

    def _decode(self) -> Pixels:
        entry, (width, height) = _entry(self.path, self._folder), self.size
        if entry.is_file() and entry.stat().st_size == 3 * width * height:
            return np.memmap(entry, mode="r", shape=(height, width, 3)).view(np.ndarray)
        pixels = super()._decode()
        write_atomically(entry, pixels.data, durable=True)
        return pixels


def require_room(paths: Iterable[Path], folder: Path) -> None:
    sizes = [read_size(path) for path in paths if not _entry(path, folder).is_file()]
    needed = sum(3 * width * height for width, height in sizes)
    folder.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(folder).free
    if needed and needed + _SPARE_BYTES > free:
        raise InputError(
            f"the decoded images need {needed / 1e9:.1f} GB and one to spare in {folder}, "
            f"which has {free / 1e9:.1f} GB free"
        )


def _entry(path: Path, folder: Path) -> Path:
    return folder / f"{cache.digest(_VERSION, cache.file_stamp(path))}.rgb"
