"""A JPEG file's header, and decoding that tells damage from harmless flaws."""

import io
import re
import struct
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from rrdata.geometry import Size
from rrdata.imaging import orientation

START, END = b"\xff\xd8", b"\xff\xd9"
HUFFMAN_TABLES, RESTART_INTERVAL, SCAN = 0xC4, 0xDD, 0xDA
SEQUENTIAL_FRAMES = (0xC0, 0xC1)  # baseline and extended, both with Huffman codes
_QUANTISATION_TABLES, _ARITHMETIC_TABLES, _JFIF, _EXIF, _ADOBE = 0xDB, 0xCC, 0xE0, 0xE1, 0xEE
_FRAMES = frozenset(range(0xC0, 0xD0)) - {HUFFMAN_TABLES, 0xC8, _ARITHMETIC_TABLES}
_DECODING = _FRAMES | {HUFFMAN_TABLES, RESTART_INTERVAL, _QUANTISATION_TABLES, _ARITHMETIC_TABLES, _ADOBE}
_WITHOUT_LENGTH = frozenset({0x00, 0x01, 0xFF, *range(0xD0, 0xDA)})
_PLAIN_JFIF = b"JFIF\0\1\1\0\0\1\0\1\0\0"
_ALL_COEFFICIENTS = b"\0\x3f\0"  # how a sequential scan's header ends
_MAX_STRAY_BYTES = 2**20  # between segments
HARMLESS_SURPLUS = 16  # bytes after the last block; some cameras leave a few
_DAMAGE = re.compile("Corrupt JPEG data|Premature end|Inconsistent progression")  # libjpeg's words
_SURPLUS = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")

Segment = tuple[int, bytes]  # a marker and its content


class Header(NamedTuple):
    """All that comes before a JPEG's first scan."""

    size: Size  # as stored
    orientation: int
    frame: Segment
    segments: tuple[Segment, ...]  # those that decoding needs, the frame and the scan's own included
    scan_start: int  # the first byte of coded data

    @property
    def bits(self) -> int:
        return self.frame[1][0]

    @property
    def bands(self) -> int:
        return self.frame[1][5]

    @property
    def colour_space(self) -> str:
        """What to decode to. OpenCV makes RGB from grey more quickly than libjpeg does."""
        return "GRAY" if self.bands == 1 else "RGB"


def read_header(file: BinaryIO) -> Header:
    """The header of the JPEG in `file`. Raises ValueError if it has none."""
    file.seek(len(START))
    segments: list[Segment] = []
    frame, exif, stray, marker = None, b"", 0, 0
    while marker != SCAN:
        head = file.read(4)
        if len(head) < 4 or stray > _MAX_STRAY_BYTES:
            raise ValueError("its header is cut short")
        if head[0] != 0xFF or head[1] in _WITHOUT_LENGTH:
            file.seek(-3, io.SEEK_CUR)
            stray += 1
            continue
        marker, content = head[1], file.read(max(head[2] * 256 + head[3] - 2, 0))
        if marker in _DECODING:
            segments.append((marker, content))
            frame = segments[-1] if marker in _FRAMES else frame
        elif marker == _JFIF and content.startswith(b"JFIF\0"):
            segments.append((marker, _PLAIN_JFIF))  # its presence alone tells the colour space
        elif marker == _EXIF and content.startswith(orientation.EXIF_PREFIX):
            exif = exif or content
    if frame is None or len(frame[1]) < 6:
        raise ValueError("its header gives no size")
    if frame[0] in SEQUENTIAL_FRAMES:
        content = content[:-3] + _ALL_COEFFICIENTS  # some cameras write zeros there
    height, width = struct.unpack_from(">HH", frame[1], 1)
    turn = orientation.from_exif(exif) if exif else orientation.UPRIGHT
    return Header((width, height), turn, frame, (*segments, (SCAN, content)), file.tell())


def join(segments: tuple[Segment, ...] | list[Segment]) -> bytes:
    """The bytes that hold `segments` in a file."""
    return b"".join(
        struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content for marker, content in segments
    )


def decode(content: bytes, shrunk: bool = False) -> NDArray[Any] | None:
    """The stored grey or RGB pixels; None for a kind that TurboJPEG lacks. Raises ValueError for damage.

    Args:
        content: the whole file.
        shrunk: give grey at an eighth of the size, which reads all the data at less cost.
    """
    header = read_header(io.BytesIO(content))
    options = (
        {"colorspace": "GRAY", "min_height": 1, "min_width": 1}
        if shrunk
        else {"colorspace": header.colour_space}
    )
    with suppress(ValueError):
        return simplejpeg.decode_jpeg(content, **options)
    # libjpeg reports only the first flaw, so a harmless one in the header could hide damage.
    content = START + join(header.segments) + content[header.scan_start :]
    try:
        return simplejpeg.decode_jpeg(content, **options)
    except ValueError as error:
        if _is_padding(str(error), content):
            return np.asarray(simplejpeg.decode_jpeg(content, strict=False, **options))
        if _DAMAGE.search(str(error)):
            raise
    return None


def _is_padding(complaint: str, content: bytes) -> bool:
    """Whether libjpeg only met filler before a marker. After damage, real data is left over there."""
    surplus = _SURPLUS.search(complaint)
    if not surplus:
        return False
    count, marker = int(surplus[1]), bytes([0xFF, int(surplus[2], 16)])
    return (marker == END and count <= HARMLESS_SURPLUS) or bytes(count) + marker in content
