"""Deleting from a cache that other processes are using: old entries, and what killed writers left."""

import os
import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from rrdata.utils.files import PARTIAL, atomic

if sys.platform != "win32":
    import fcntl

RECEIPT = ".sum"  # the suffix of the file that vouches for a large entry, and that its users hold
_SLOWEST_WRITER = 3600  # seconds after which something half-made that cannot be held counts as abandoned
DISK_BLOCK = 4096  # bytes that even the smallest file takes


def hold(file: IO[Any]) -> None:
    """Keep `file` from being evicted while it is open. On Windows, being open is enough."""
    if sys.platform != "win32":
        with suppress(OSError):  # where there are no locks, `_remove_unless_held` removes nothing
            fcntl.flock(file, fcntl.LOCK_SH)


def write_held(path: Path, *parts: bytes | memoryview) -> None:
    """Write `parts` to `path` atomically, and hold the half-made file so that it does not look abandoned."""
    with ExitStack() as until_renamed, atomic(path) as partial:
        file = until_renamed.enter_context(partial.open("w+b"))
        hold(file)
        file.writelines(parts)
        file.flush()
        if sys.platform == "win32":  # which cannot rename an open file
            file.close()


def remove_abandoned(folder: Path) -> None:
    """Delete the half-made files and folders in `folder` whose writers are gone."""
    for partial in folder.glob(f".*{PARTIAL}"):
        with suppress(OSError):  # it was finished meanwhile, or its writer holds it
            status = partial.stat()
            is_old = time.time() - status.st_mtime > _SLOWEST_WRITER
            if partial.is_dir():
                if is_old:
                    shutil.rmtree(partial)
            elif status.st_size or is_old:  # a writer holds its file before it writes
                _remove_unless_held(partial)


def evict(folders: Iterable[Path], limit: float) -> None:
    """Delete the least recently used entries in `folders` until at most `limit` bytes are left."""
    entries = sorted(entry for folder in folders for entry in _entries(folder))
    excess = sum(size for _, size, _ in entries) - limit
    for _, size, name in entries:
        if excess <= 0:
            break
        with suppress(OSError):  # it is in use, or is another user's
            with suppress(FileNotFoundError):
                _remove_unless_held(Path(name + RECEIPT))
            remove(Path(name))
            excess -= size


def remove(path: Path) -> None:
    """Delete the file or folder at `path`, if there is one."""
    with suppress(FileNotFoundError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def bytes_in(folder: Path) -> int:
    """The disk space that the entries in `folder` take."""
    return sum(size for _, size, _ in _entries(folder))


def _entries(folder: Path) -> list[tuple[float, int, str]]:
    """The time of last use, size and path of each entry, taken together with its receipt."""
    found: dict[str, tuple[float, int]] = {}
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as children:
        for child in children:
            if child.name.endswith(PARTIAL):
                continue
            with suppress(FileNotFoundError):
                name, status = child.path.removesuffix(RECEIPT), child.stat()
                size = bytes_in(Path(child)) if child.is_dir() else status.st_size
                used, total = found.get(name, (0, 0))
                found[name] = max(used, status.st_mtime), total + size + -size % DISK_BLOCK
    return [(used, size, name) for name, (used, size) in found.items()]


def _remove_unless_held(path: Path) -> None:
    """Raises OSError if it is held."""
    if sys.platform == "win32":
        path.unlink()
    else:
        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()
