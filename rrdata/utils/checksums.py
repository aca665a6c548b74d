"""Files that show their own damage. Each block has a checksum at the end, so a part can be read alone."""

import os
import zlib
from pathlib import Path

_BLOCK, _SUM = 2**14, 4  # bytes


class DamagedError(Exception):
    """A file with checksums is missing, cut short or changed."""


def checksums_of(content: bytes | memoryview) -> bytes:
    """What must follow `content` in its file."""
    return _sums(memoryview(content), 0, len(content))


def verified(stored: bytes) -> bytes:
    """The content of a whole file, given its `stored` bytes. Raises `DamagedError`."""
    content = stored[: _content_length(len(stored))]
    if checksums_of(content) != stored[len(content) :]:
        raise DamagedError
    return content


class CheckedFile:
    """Reads parts of the file at `path`. It holds no descriptor, so any number can exist at once."""

    def __init__(self, path: str | Path) -> None:
        self._path = path
        self._last = 0, memoryview(b"")

    def read(self, start: int, end: int) -> memoryview:
        """The content from byte `start` up to byte `end`. Raises `DamagedError`."""
        offset, blocks = self._last
        if start < offset or end > offset + len(blocks):
            offset, blocks = self._last = self._read_blocks(start // _BLOCK, -(-end // _BLOCK))
        if end > offset + len(blocks):
            raise DamagedError
        return blocks[start - offset : end - offset]

    def _read_blocks(self, first: int, last: int) -> tuple[int, memoryview]:
        try:
            with open(self._path, "rb", buffering=0) as file:  # noqa: PTH123  # a Path costs more than the read
                length = _content_length(os.fstat(file.fileno()).st_size)
                file.seek(first * _BLOCK)
                blocks = memoryview(file.read(max(min(last * _BLOCK, length) - first * _BLOCK, 0)))
                file.seek(length + first * _SUM)
                stored = file.read((last - first) * _SUM)
        except OSError as error:
            raise DamagedError from error
        if stored != _sums(blocks, first, length):
            raise DamagedError
        return first * _BLOCK, blocks


def _content_length(file_size: int) -> int:
    return max(file_size - _SUM * -(-file_size // (_BLOCK + _SUM)), 0)


def _sums(blocks: memoryview, first: int, length: int) -> bytes:
    # Each sum starts from the block's number and the content's length, so no block passes in another place.
    return b"".join(
        zlib.crc32(blocks[start : start + _BLOCK], (length + number + 1) % 2**32).to_bytes(_SUM, "little")
        for number, start in enumerate(range(0, max(len(blocks), 1), _BLOCK), first)
    )
