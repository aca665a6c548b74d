"""Windows of one JPEG file, through its index in the cache."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np
import simplejpeg

from rrdata.geometry import Ints, Pixels, Window
from rrdata.imaging import files, jpeg
from rrdata.imaging.levels import to_rgb
from rrdata.imaging.windows import scan
from rrdata.imaging.windows.coding import Coding, coding_of, spliced_file
from rrdata.utils import DamagedError, cache

_VERSION = "1"  # part of the cache key: raise it with any change to an index's content
_INDEX_SHARE = 0.04  # of the file's size
_LEAST_SMOOTHED_WIDTH = 5  # libjpeg upsamples the colour of a narrower picture in another way
_DC_BYTES = 4  # the most that a new difference adds to a block
_CLEAN_END = re.compile(rb"(?:[^\xff]{0,%d}|\0*)\xff+\xd9" % jpeg.HARMLESS_SURPLUS)


class WindowReader:
    """Decodes windows of one version of one file. Make it with `of`.

    It keeps neither the file open nor a map of it: a dataset's samples would run out of descriptors, and a
    photo that is overwritten while mapped would crash the process. Reading the window's rows is as quick.
    """

    def __init__(self, path: Path, status: os.stat_result, header: jpeg.Header, coding: Coding) -> None:
        self._header = header
        self._path, self._version, self._coding = path, cache.file_version(status), coding
        self._columns, rows = (
            -(-side // mcu) for side, mcu in zip(header.size, coding.mcu_size, strict=True)
        )
        self._mcus, self._numbers = self._columns * rows, 2 + coding.components  # in a checkpoint
        affordable = max(int(_INDEX_SHARE * status.st_size / (2 * self._numbers)) - 2, 1)
        self._step = -(-self._mcus // affordable)
        self._key = f"{cache.file_stamp(path)}-{_VERSION}"
        self._stored = cache.find("windows", self._key)
        self._made: Ints | None = None

    @classmethod
    def of(cls, path: Path, header: files.Header) -> Self | None:
        """A reader for the image at `path` with this `header`, or None if it must be decoded whole."""
        if header.of_jpeg is None or header.status.st_size >= scan.MAX_FILE_BYTES:
            return None
        coding = coding_of(header.of_jpeg._replace(scan_start=0))  # so that files share a remembered one
        return cls(path, header.status, header.of_jpeg, coding) if coding else None

    def prepare(self) -> None:
        """Make the index, unless the cache has it."""
        if self._stored is None and self._made is None:
            self._make_index()

    def read(self, window: Window) -> tuple[Window, Pixels] | None:
        """The stored pixels of a window that holds `window`, and that window.

        None if the file has changed or is not quite regular, so that only a whole decode can tell.
        """
        (width, height), (mcu_width, mcu_height) = self._header.size, self._coding.mcu_size
        # Colour that is stored at half size is blended with its neighbours, so the outermost pixels are off.
        across, down = self._coding.is_subsampled
        left = max(min(window[0] - across, width - _LEAST_SMOOTHED_WIDTH), 0) // mcu_width
        top = max(window[1] - down, 0) // mcu_height
        right = -(-min(window[2] + across, width) // mcu_width)
        bottom = -(-min(window[3] + down, height) // mcu_height)
        bits = self._splice(top * self._columns + left, right - left, bottom - top)
        if bits is None:
            return None

        x1, y1, x2, y2 = (
            left * mcu_width,
            top * mcu_height,
            min(right * mcu_width, width),
            min(bottom * mcu_height, height),
        )
        try:
            content = spliced_file(self._coding, (x2 - x1, y2 - y1), bits)
            pixels = to_rgb(simplejpeg.decode_jpeg(content, self._header.colour_space))
        except ValueError:
            return None
        exact = (
            x1 + across * (x1 > 0),
            y1 + down * (y1 > 0),
            x2 - across * (x2 < width),
            y2 - down * (y2 < height),
        )
        return exact, pixels[exact[1] - y1 : exact[3] - y1, exact[0] - x1 : exact[2] - x1]

    def _splice(self, corner: int, columns: int, rows: int) -> bytes | None:
        coding, end = self._coding, corner + (rows - 1) * self._columns + columns
        first = corner // self._step
        checkpoints = self._checkpoints(first, -(-end // self._step) + 1)
        start, last = (
            int.from_bytes(checkpoints[row, :2].astype("<u2").tobytes(), "little") >> 3 for row in (0, -1)
        )
        band = self._bytes(start, last + 1) if self._header.scan_start <= start <= last else None
        if band is None:
            return None
        data = np.empty(len(band) + scan.SLACK, np.uint8)
        out = np.empty(len(band) + _DC_BYTES * len(coding.blocks) * columns * rows + scan.SLACK, np.uint8)
        length = scan.splice(
            np.frombuffer(band, np.uint8),
            start,
            checkpoints,
            first,
            self._step,
            (corner, columns, rows, self._columns),
            coding.blocks,
            coding.lookups,
            coding.restart_interval,
            coding.dc_codes,
            data,
            np.zeros(2 * self._numbers + len(checkpoints), np.int64),
            out,
        )
        return out[:length].tobytes() if length >= 0 else None

    def _checkpoints(self, first: int, end: int) -> Ints:
        if self._made is None and self._stored:
            with suppress(DamagedError):
                content = self._stored.read(2 * self._numbers * first, 2 * self._numbers * end)
                return np.frombuffer(content, np.int16).reshape(-1, self._numbers)
        return (self._make_index() if self._made is None else self._made)[first:end]

    def _make_index(self) -> Ints:
        """A file that cannot be walked to a clean end gets zeros, so that it is not tried again."""
        self._made = np.zeros((-(-self._mcus // self._step) + 1, self._numbers), np.int16)
        coding, content = self._coding, self._bytes(0, scan.MAX_FILE_BYTES)
        if content is not None:
            end = scan.index(
                np.frombuffer(content, np.uint8),
                self._header.scan_start,
                self._mcus,
                self._step,
                coding.blocks,
                coding.lookups,
                coding.restart_interval,
                np.empty(len(content) + scan.SLACK, np.uint8),
                np.zeros(self._numbers, np.int64),
                self._made,
            )
            if end < 0 or not _CLEAN_END.match(content, end):
                self._made[:] = 0
            cache.store("windows", self._key, self._made.tobytes())
        return self._made

    def _bytes(self, start: int, end: int) -> bytes | None:
        """Part of the file, unless that is no longer the one whose header and index these are."""
        with suppress(OSError), self._path.open("rb", buffering=0) as file:
            file.seek(start)
            content = file.read(max(min(end, self._version[0]) - start, 0))
            if cache.file_version(os.fstat(file.fileno())) == self._version:
                return content
        return None
