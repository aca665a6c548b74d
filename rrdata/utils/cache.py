"""The user's cache folder, for things that can always be made again. Many processes may use it at once."""

import hashlib
import os
import time
import warnings
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, get_args

import platformdirs

from rrdata.utils import eviction, receipts
from rrdata.utils.checksums import CheckedFile, DamagedError, checksums_of, verified
from rrdata.utils.errors import FileError, InputError
from rrdata.utils.files import partial_beside

Section = Literal["stamps", "roads", "windows", "banks", "demo"]
DEFAULT_LIMIT_GB = 10
_HEADROOM = 0.05  # the share of the limit that a process may add before it looks at the cache's size again
_RECENT = 600  # seconds for which a note of an entry's use, or a look at the cache's size, stays good
_CLOCK_TICK_NS = 2 * 10**9  # the coarsest that file systems have

_added: dict[Path, int] = {}  # bytes that this process has stored in each cache since it looked at its size


def cache_folder() -> Path:
    """RRDATA_CACHE, or else the platform's usual place."""
    return _folder(os.environ.get("RRDATA_CACHE"))


def section_folder(section: Section) -> Path:
    """The folder that holds the entries of `section`."""
    # The prefix keeps `clear` and eviction away from a user's files when RRDATA_CACHE names a shared folder.
    return _folder(os.environ.get("RRDATA_CACHE"), f"rrdata-{section}")


@cache  # asked for with every sample
def _folder(chosen: str | None, name: str = "") -> Path:
    return Path(chosen or platformdirs.user_cache_dir("rrdata"), name).expanduser()


def digest(*parts: str | bytes) -> str:
    """A key that stands for all the `parts`."""
    return hashlib.sha256(b"\0".join(map(os.fsencode, parts))).hexdigest()[:32]


def file_version(status: os.stat_result) -> tuple[int, ...]:
    """The parts of a file's `status` of which any edit changes one. So do `chmod` and copying."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def settled_version(path: Path) -> tuple[int, ...] | None:
    """What any edit of the file at `path` changes; None if it is missing, or an edit might not show."""
    try:
        status = os.stat(path)  # noqa: PTH116  # for speed
    except OSError:
        return None
    # A second edit within one tick of the clock would leave the status as it is.
    now = time.time_ns()
    if abs(now - status.st_ctime_ns) < _CLOCK_TICK_NS or abs(now - status.st_mtime_ns) < _CLOCK_TICK_NS:
        return None
    return status.st_ino, *file_version(status)


class FileMemo[Read](dict[Hashable, tuple[Path, object, Read]]):
    """What was read from files, in memory, for as long as each file stays as it is."""

    def read(self, key: Hashable, find: Callable[[], Path], read: Callable[[Path], Read]) -> Read:
        """What `read` gives for the file that `find` names, which must always be the same for one `key`."""
        path, was, content = self.get(key) or (find(), None, None)
        version = settled_version(path)
        if content is None or version is None or version != was:
            content = read(path)
            self[key] = path, version, content
        return content


def file_stamp(path: Path) -> str:
    """A hash of the content of the file at `path`, which is read again only when its status changes."""
    try:
        version = settled_version(path)
        return _remembered_hash(os.fspath(path.absolute()), version) if version else _hash_of(path)
    except OSError as error:
        raise FileError(path, None, f"{error.strerror or error}") from error


@lru_cache(maxsize=2**15)  # asked for with every window
def _remembered_hash(path: str, version: tuple[int, ...]) -> str:
    return remember("stamps", digest(f"{path}{version}"), lambda: _hash_of(Path(path)).encode()).decode()


def _hash_of(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def remember(section: Section, key: str, make: Callable[[], bytes]) -> bytes:
    """The small entry under `key` in `section`. If it is missing or damaged, `make` gives its content."""
    path = f"{section_folder(section)}/{key}"
    with suppress(OSError, DamagedError), open(path, "rb", buffering=0) as file:  # noqa: PTH123  # for speed
        status = os.fstat(file.fileno())
        content = verified(file.read(status.st_size))
        _note_use(path, status)
        return content
    content = make()
    store(section, key, content)
    return content


def store(section: Section, key: str, content: bytes) -> bool:
    """Put `content` under `key` in `section`, for `remember` or `find`. Returns whether that was possible."""
    try:
        eviction.write_held(section_folder(section) / key, content, checksums_of(content))
    except OSError as error:
        _warn_unwritable(error)
        return False
    _count_towards_limit(len(content))
    return True


def find(section: Section, key: str) -> CheckedFile | None:
    """The entry under `key` in `section`, to be read in parts; None if there is none."""
    path = f"{section_folder(section)}/{key}"
    try:
        _note_use(path, os.stat(path))  # noqa: PTH116  # for speed
    except OSError:
        return None
    return CheckedFile(path)


def locate(section: Section, key: str, make: Callable[[], bytes]) -> Path | bytes:
    """The file of a large entry, or its content if that cannot be stored.

    The whole file is checked now, and is not evicted while this process lives.

    Args:
        section: the kind of entry.
        key: its name there.
        make: gives the content if the entry is missing or damaged.
    """
    path = section_folder(section) / key
    if receipts.claim(path):
        return path
    content = make()
    try:
        receipts.write(path, receipts.of_content(content))
        eviction.write_held(path, content)
    except OSError as error:
        _warn_unwritable(error)
        return content
    trim()
    return path


def locate_folder(section: Section, key: str, fill: Callable[[Path], None]) -> Path:
    """As `locate` for `section` and `key`, but the entry is a folder, which `fill` writes at a given path."""
    path = section_folder(section) / key
    if receipts.claim(path):
        return path
    partial = partial_beside(path)
    try:
        fill(partial)
        receipts.write(path, receipts.of_entry(partial))
        # File by file, so that others who build or read the same folder never find it gone.
        for name in receipts.files_in(partial):
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (partial / name).replace(path / name)
    finally:
        eviction.remove(partial)
    trim()
    return path


def trim() -> None:
    """Delete what killed builders left, and the least recently used entries beyond the size limit."""
    folders = [section_folder(section) for section in get_args(Section)]
    _added[cache_folder()] = 0
    with suppress(OSError):
        _trimmed_mark().parent.mkdir(exist_ok=True)
        _trimmed_mark().touch()
    for folder in folders:
        eviction.remove_abandoned(folder)
    eviction.evict(folders, size_limit() * (1 - _HEADROOM))


def size_limit() -> float:
    """In bytes: RRDATA_CACHE_GB, or else the default."""
    text = os.environ.get("RRDATA_CACHE_GB") or DEFAULT_LIMIT_GB
    with suppress(ValueError):
        if float(text) > 0:
            return float(text) * 1e9
    raise InputError(f"RRDATA_CACHE_GB must be a positive number of gigabytes, not {text!r}")


def usage() -> dict[str, int]:
    """Bytes of disk that each section takes."""
    return {section: eviction.bytes_in(section_folder(section)) for section in get_args(Section)}


def clear() -> None:
    """Delete every entry, also those in use."""
    receipts.release_all()
    for section in get_args(Section):
        eviction.remove(section_folder(section))


def _count_towards_limit(size: int) -> None:
    """Trim now and then: that lists the whole cache, which is too slow to do for each entry."""
    folder = cache_folder()
    if folder not in _added:
        _added[folder] = 0
        try:
            is_due = time.time() - _trimmed_mark().stat().st_mtime > _RECENT
        except OSError:
            is_due = True
        if is_due:
            trim()
    _added[folder] += size + eviction.DISK_BLOCK
    if _added[folder] > _HEADROOM * size_limit():
        trim()


def _trimmed_mark() -> Path:
    return section_folder("stamps") / "trimmed"


def _note_use(path: str, status: os.stat_result) -> None:
    if time.time() - status.st_mtime > _RECENT:
        with suppress(OSError):  # a read-only cache still serves
            os.utime(path)


def _warn_unwritable(error: OSError) -> None:
    warnings.warn(
        f"cannot write to the cache {cache_folder()} ({error.strerror}), so work will be repeated; "
        "set RRDATA_CACHE to a writable folder",
        stacklevel=1,
    )
