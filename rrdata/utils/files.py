"""Writing files and folders so that a reader finds all of one or none of it."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rrdata.utils.errors import InputError

PARTIAL = ".partial"
_STAGE, _STAGE_LOCK, _STAGED_FILES = ".unfinished", "rrdata.lock", "rrdata-files"


def partial_beside(path: Path) -> Path:
    """An unused hidden name beside `path`, for something half-made. Their folder is created."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to fill, as a file or a folder. It becomes `path` if the block succeeds."""
    partial = partial_beside(path)
    try:
        yield partial
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        else:
            partial.unlink(missing_ok=True)


@contextmanager
def staged(folder: Path, last: str) -> Iterator[Path]:
    """Yield a hidden folder to fill. If the block succeeds, its content moves up into `folder`.

    Unlike `atomic`, this works when the folder is a mount point or the working directory.

    Args:
        folder: one that `require_unused` accepts. What a killed writer left in it is deleted.
        last: the name of the file to move last, whose presence then shows that all is there.
    """
    require_unused(folder)
    stage = folder / _STAGE
    files = stage / _STAGED_FILES
    stage.mkdir(parents=True, exist_ok=True)
    with _stage_lock(folder):
        if files.exists():
            shutil.rmtree(files)
        files.mkdir()
        try:
            yield files
            if taken := [child.name for child in files.iterdir() if (folder / child.name).exists()]:
                raise InputError(
                    f"something else wrote {taken[0]} in {folder} meanwhile; choose another folder"
                )
            for child in sorted(files.iterdir(), key=lambda child: (child.name == last, child.is_file())):
                child.rename(folder / child.name)
        finally:
            shutil.rmtree(files)
            # Windows keeps the lock's file until it is released. An empty stage is in nobody's way.
            shutil.rmtree(stage, ignore_errors=True)
    if sys.platform == "win32":
        shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def _stage_lock(folder: Path) -> Iterator[None]:
    """The system frees this lock when its holder dies, which tells a killed writer from a live one."""
    from filelock import FileLock, Timeout  # it imports asyncio, which most commands need not wait for

    try:
        held = FileLock(folder / _STAGE / _STAGE_LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"another export is writing to {folder}; wait for it, or choose another") from None
    with held:
        yield


def write_atomically(path: Path, content: bytes | memoryview | str, durable: bool = False) -> None:
    """Write a whole file or, on failure, leave the old one.

    Args:
        path: the file; its folder is created.
        content: text is written as UTF-8.
        durable: put the content on the disk before it replaces the old, so that a power cut spares one.
    """
    with atomic(path) as partial, partial.open("wb") as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def remove_partials(folder: Path) -> None:
    """Delete what a killed writer left in `folder`, to which no other process may be writing."""
    for partial in folder.glob(f".*{PARTIAL}"):
        partial.unlink()


def require_unused(folder: Path) -> None:
    """Refuse an output `folder` in which something could be overwritten, but for a killed export's files."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    stage = folder / _STAGE
    if stage.is_dir() and not stage.is_symlink() and list(folder.iterdir()) == [stage]:
        names = {child.name for child in stage.iterdir()}
        if names <= {_STAGE_LOCK, _STAGED_FILES}:
            with _stage_lock(folder):
                return
    leftover = "; it holds an unfinished export" if stage.exists() else ""
    raise InputError(f"{folder} already exists and is not an empty folder{leftover}; choose another")


def require_outside(out: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse an output folder `out` whose files would become part of one of the `inputs` folders."""
    for folder in filter(None, inputs):
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{out} is inside the dataset's folder {folder}; choose one outside it")
