"""Receipts for the cache's large entries, whose own files hold nothing but their content.

A receipt lists the entry's files with their checksums. Its time is that of the entry's last use, and a
process holds it open to keep the entry from being evicted.
"""

import atexit
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rrdata.utils import eviction

_held: dict[Path, BinaryIO] = {}


def of_content(content: bytes) -> bytes:
    """The receipt of an entry that is one file with this `content`."""
    return _line(".", zlib.crc32(content))


def of_entry(entry: Path) -> bytes:
    """The receipt that the file or folder at `entry` would get now."""
    return b"".join(_line(name.as_posix(), _checksum(entry / name)) for name in files_in(entry))


def files_in(entry: Path) -> list[Path]:
    """The files of `entry`, relative to it."""
    return sorted(path.relative_to(entry) for path in (entry, *entry.rglob("*")) if path.is_file())


def write(entry: Path, receipt: bytes) -> None:
    """Store and hold the `receipt` of `entry`."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    # In place, since others' holds are on this very file. A torn receipt only has the entry made again.
    with _path(entry).open("ab") as file:
        file.truncate(0)
        file.write(receipt)
    _hold(entry)


def claim(entry: Path) -> bool:
    """Hold `entry`, and say whether it is there and sound."""
    try:
        receipt = _hold(entry).read()
        is_sound = bool(receipt) and set(receipt.splitlines()) <= set(of_entry(entry).splitlines())
    except OSError:
        return False
    with suppress(OSError):  # a read-only cache still serves
        os.utime(_path(entry))
    return is_sound


@atexit.register
def release_all() -> None:
    """Let go of every entry that this process holds."""
    while _held:
        _held.popitem()[1].close()


def _hold(entry: Path) -> BinaryIO:
    file = _path(entry).open("rb")
    eviction.hold(file)
    earlier, _held[entry] = _held.get(entry), file
    if earlier:
        earlier.close()
    return file


def _path(entry: Path) -> Path:
    return entry.with_name(entry.name + eviction.RECEIPT)


def _line(name: str, checksum: int) -> bytes:
    return os.fsencode(f"{checksum:08x} {name}\n")


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum
