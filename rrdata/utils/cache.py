"""The user's cache folder, for things that can always be made again."""

import hashlib
import os
import shutil
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, get_args

import platformdirs

from rrdata.utils.files import write_atomically

Section = Literal["roads", "banks", "demo"]


def cache_folder() -> Path:
    return _folder(os.environ.get("RRDATA_CACHE"))


@cache  # asked for with every sample
def _folder(chosen: str | None) -> Path:
    return Path(chosen or platformdirs.user_cache_dir("rrdata")).expanduser()


def section_folder(section: Section) -> Path:
    # The prefix keeps `clear` away from a user's own files when RRDATA_CACHE names a shared folder.
    return cache_folder() / f"rrdata-{section}"


def file_stamp(path: Path) -> str:
    """Text that changes when the file does, also if a copy tool restores its modification time."""
    status = path.stat()
    return f"{path.absolute()}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def digest(*parts: str | bytes) -> str:
    joined = b"\0".join(os.fsencode(part) for part in parts)
    return hashlib.sha256(joined).hexdigest()[:32]


def remember(section: Section, key: str, make: Callable[[], bytes]) -> bytes:
    """The entry under `key`, made and stored if there is none. Many processes may do this at once."""
    path = section_folder(section) / key
    # Where there is no entry, or no folder to hold one, it is made below.
    with suppress(FileNotFoundError, NotADirectoryError), path.open("rb", buffering=0) as file:
        if content := file.readall():  # a power cut can leave an empty file
            return content
    content = make()
    _store(path, content, durable=False)
    return content


def locate(section: Section, key: str, make: Callable[[], bytes]) -> Path | bytes:
    """The file of a large entry, or its content if that cannot be stored."""
    path = section_folder(section) / key
    if path.is_file():
        return path
    content = make()
    return path if _store(path, content, durable=True) else content


def _store(path: Path, content: bytes, durable: bool) -> bool:
    try:
        write_atomically(path, content, durable)
    except OSError as error:
        warnings.warn(
            f"cannot write to the cache {cache_folder()} ({error.strerror}), so work will be repeated; "
            "set RRDATA_CACHE to a writable folder",
            stacklevel=1,
        )
        return False
    return True


def usage() -> dict[str, int]:
    """Bytes held by each section."""
    return {
        section: sum(path.stat().st_size for path in section_folder(section).rglob("*") if path.is_file())
        for section in get_args(Section)
    }


def clear() -> None:
    for folder in map(section_folder, get_args(Section)):
        if folder.exists():
            shutil.rmtree(folder)
