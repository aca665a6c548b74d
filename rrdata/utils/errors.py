"""Errors for mistakes that a user can put right."""

import difflib
from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """A file, array or setting cannot be used. The message says which and why, and needs no traceback."""


class FileError(InputError):
    """A fault in one file.

    Args:
        path: the file.
        line: counted from 1; None if the fault has no line.
        cause: what is wrong, and what to do about it.
    """

    def __init__(self, path: Path, line: int | None, cause: str) -> None:
        super().__init__(path, line, cause)  # these arguments let it cross a process boundary
        self.path, self.line, self.cause = path, line, cause

    def __str__(self) -> str:
        return f"{self.path}{f', line {self.line}' if self.line else ''}: {self.cause}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint to append to a message, naming the `known` word nearest to `word`; or nothing."""
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f"; did you mean {nearest[0]}?" if nearest else ""
