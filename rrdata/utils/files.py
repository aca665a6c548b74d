"""Writing files and folders so that a reader finds all of one or none of it."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rrdata.utils.errors import InputError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to fill, as a file or a folder. It becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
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
    """Yield a hidden folder inside an unused one. If the block succeeds, its content moves up, `last` last.

    Unlike `atomic`, this works when the folder is a mount point or the working directory.
    """
    stage = folder / ".unfinished"
    stage.mkdir(parents=True)
    try:
        yield stage
        for child in sorted(stage.iterdir(), key=lambda child: (child.name == last, child.is_file())):
            child.rename(folder / child.name)
    finally:
        shutil.rmtree(stage)


def write_atomically(path: Path, content: bytes | memoryview | str, durable: bool = False) -> None:
    """With `durable`, the content is on the disk before it replaces the old, so a power cut spares one."""
    with atomic(path) as partial, partial.open("wb") as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def remove_partials(folder: Path) -> None:
    """Delete what a killed writer left. Only for a folder that no other process writes to."""
    for partial in folder.glob(".*.partial"):
        partial.unlink()


def require_unused(folder: Path) -> None:
    """Refuse an output folder in which something could be overwritten."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        leftover = "; it holds an unfinished export" if (folder / ".unfinished").exists() else ""
        raise InputError(f"{folder} already exists and is not an empty folder{leftover}; choose another")


def require_outside(out: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse an output folder whose files would become part of one of the `inputs` folders."""
    for folder in filter(None, inputs):
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{out} is inside the dataset's folder {folder}; choose one outside it")
