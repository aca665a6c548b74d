"""Text files with a row of numbers a line, as programs, people and spreadsheets save them."""

import csv
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from rrdata.formats.annotations import MAX_NUMBER
from rrdata.formats.foreign import foreign_format
from rrdata.geometry import Flags, Floats
from rrdata.utils import FileError

MAX_MEGABYTES = 64
_MAX_PADDED = 2**25  # numbers, once short rows are as long as the longest
_NUMBERS_IN_A_ROW = 4  # a leading line with fewer is a title or a header


class Table(NamedTuple):
    """The numbers in a text file."""

    path: Path
    values: Floats  # (rows, columns) float64
    lines: Sequence[int]  # each row's line in the file, from 1
    header: Sequence[str]  # column names, if the file has them

    @classmethod
    def empty(cls) -> Self:
        return cls(Path(), np.zeros((0, 0)), [], [])

    def fault(self, row: int, cause: str) -> FileError:
        """An error with this `cause` that points at the line of `row`."""
        return FileError(self.path, self.lines[row], cause)

    def require(self, valid: Flags, cause: str) -> None:
        """Refuse the first row that is not `valid`. `cause` may name its columns as {0}, {1} and so on."""
        if not valid.all():
            row = int(np.nonzero(~valid)[0][0])
            numbers = [f"{value:g}" for value in self.values[row]]
            raise self.fault(row, cause.format(*numbers))


def read_bytes(path: Path) -> bytes:
    """The content of the label file at `path`, within the limit of its size."""
    try:
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > MAX_MEGABYTES * 2**20:
                raise FileError(path, None, f"larger than the limit of {MAX_MEGABYTES} MB for a text file")
            return file.readall()
    except OSError as error:
        raise FileError(path, None, f"{error.strerror or error}") from error


def read_text(path: Path) -> str:
    """The text of the UTF-8 file at `path`."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(path, line, "not UTF-8 text; save the file as UTF-8") from error


def read_table(path: Path, ragged: bool = False) -> Table:
    """The rows in the file at `path`, past any title, header and blank rows.

    Commas, semicolons, tabs or spaces may part the numbers. With `ragged`, rows may differ in length, and
    shorter ones end in NaN.
    """
    text = read_text(path)
    lines = text.rstrip().splitlines()
    if (plain := _plain_rows(lines)) is not None:
        return Table(path, plain, range(1, len(plain) + 1), [])
    try:
        return _read_carefully(path, lines, ragged)
    except FileError as fault:
        if (known := foreign_format(text)) in ("DOTA", "KITTI"):
            cause = f"this is {known}'s format, which cannot be read; convert it to YOLO, COCO or Pascal VOC"
            raise FileError(path, fault.line, cause) from fault
        raise


def _read_carefully(path: Path, lines: list[str], ragged: bool) -> Table:
    try:
        rows = _split(lines, path)
    except csv.Error as error:
        raise FileError(path, None, f"not rows of numbers ({error})") from error

    filled = [line for line, row in enumerate(rows, 1) if row]
    start = next((at for at, line in enumerate(filled) if _is_data(rows[line - 1])), len(filled))
    for line in filled[:start]:
        numeric = list(map(_is_number, rows[line - 1]))
        is_header = len(numeric) >= _NUMBERS_IN_A_ROW and not any(numeric)
        if _is_mostly_numbers(rows[line - 1]) or (line == filled[-1] and not is_header):
            raise FileError(path, line, f"expected a row of numbers, found {lines[line - 1][:60]!r}")
    header = rows[filled[start - 1] - 1] if start else []
    numbers = filled[start:]
    if not numbers:
        return Table(path, np.zeros((0, 0)), numbers, header)

    data = [rows[line - 1] for line in numbers]
    lengths = np.array([len(row) for row in data]) if ragged else None
    if lengths is not None:
        longest = int(lengths.max())
        if longest * len(data) > _MAX_PADDED:
            raise FileError(path, None, f"{len(data)} rows of up to {longest} numbers are too many")
        data = [row + ["nan"] * (longest - len(row)) for row in data]
    try:
        values = np.array(data, np.float64)
    except ValueError as error:
        raise FileError(path, *_first_fault(data, numbers)) from error
    table = Table(path, values, numbers, header)
    padding = False if lengths is None else np.arange(values.shape[1]) >= lengths[:, None]
    table.require((np.abs(values) <= MAX_NUMBER) | padding, "a value is NaN, infinite or far too large")
    return table


def check_header(table: Table, positions: Mapping[str, int], expected: str) -> None:
    """Refuse a header that shows another order of columns.

    Args:
        table: the file's rows.
        positions: for patterns of header words, the column where each belongs, or -1 for none.
        expected: the right columns, for the message.
    """
    if len(table.header) != table.values.shape[1]:
        return
    for position, name in enumerate(table.header):
        word = re.sub(r"[^a-z0-9]", "", name.lower())
        meant = [at for pattern, at in positions.items() if re.search(pattern, word)]
        if meant and position not in meant:
            raise table.fault(
                0, f"the header above calls column {position + 1} {name.strip()!r}; expected {expected}"
            )


def _plain_rows(lines: list[str]) -> Floats | None:
    """Nothing but equal rows of numbers, as programs write them, which NumPy reads far quicker."""
    if not lines:
        return None
    try:
        values = np.loadtxt(lines, delimiter="," if "," in lines[0] else None, comments=None, ndmin=2)
    except ValueError:
        return None  # the careful reading takes it, or says what is wrong
    is_plain = len(values) == len(lines) and values.shape[1] >= _NUMBERS_IN_A_ROW
    return values if is_plain and np.abs(values).max() <= MAX_NUMBER else None


def _split(lines: list[str], path: Path) -> list[list[str]]:
    """Each line's fields, less empty ones at the end. The last row decides the separator."""
    last = next((line.strip() for line in reversed(lines) if re.search(r"\d", line)), "".join(lines))
    separator = next((mark for mark in ";\t,|" if mark in last.rstrip(",;")), None)
    if separator is None:
        return [line.rstrip(",; \t").replace('"', "").split() for line in lines]
    lines = [line.rstrip(",;| \t") for line in lines]
    if separator == ";":  # spreadsheets choose semicolons where the decimal mark is a comma
        _refuse_thousands(lines, path)
        lines = [line.replace(",", ".") for line in lines]
    # Line by line where there are quotes, so that an unclosed one cannot swallow the rows after it.
    return [
        next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if '"' in line or not line
        else line.split(separator)
        for line in lines
    ]


def _refuse_thousands(lines: list[str], path: Path) -> None:
    """Between semicolons, 1.250 may mean 1250, unless another number shows that the point is decimal."""
    dotted = [(line, text) for line, row in enumerate(lines, 1) for text in re.findall(r"\d*\.\d+", row)]
    if dotted and all(re.fullmatch(r"[1-9]\d?\.\d{3}", text) for _, text in dotted):
        line, text = dotted[0]
        raise FileError(path, line, f"{text} could be a decimal or thousands; save without thousands marks")


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _is_data(row: list[str]) -> bool:
    """Whether a line was meant as a row, even if it is mistyped or split by another separator."""
    if _is_number(row[0]) and len(row) >= _NUMBERS_IN_A_ROW:
        return True
    words = _words(row)
    return sum(map(_is_number, words)) >= max(_NUMBERS_IN_A_ROW, len(words) / 2)


def _is_mostly_numbers(row: list[str]) -> bool:
    """Whether a line that is too short for a row is still likelier a broken one than a title."""
    words = _words(row)
    return sum(map(_is_number, words)) > len(words) / 2


def _words(row: list[str]) -> list[str]:
    return re.split(r"[,;|\s]+", " ".join(row))


def _first_fault(rows: list[list[str]], lines: list[int]) -> tuple[int | None, str]:
    for line, row in zip(lines, rows, strict=True):
        for column, field in enumerate(row, 1):
            if not _is_number(field):
                return line, f"column {column} is {field.strip()[:40]!r}, not a number"
        if len(row) != len(rows[0]):
            return line, f"{len(row)} columns, but line {lines[0]} has {len(rows[0])}"
    return None, "the rows are not plain numbers"
