"""Image files, decoded only when their pixels are needed."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from rrdata.geometry import Pixels, Window
from rrdata.imaging import files, orientation
from rrdata.imaging.source import Source
from rrdata.imaging.windows import WindowReader
from rrdata.utils import FileError, cache

# What a window costs, in pixels of a whole decode: for each of its own, and to set it up.
_PIXEL_COST, _SETUP_COST = 1.6, 20_000


class Photo(Source):
    """The image file at `path` as a viewer shows it, with its EXIF rotation applied.

    Of a sequential JPEG, only the windows that are asked for are decoded. Other files are decoded whole.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._header = files.read_header(path)
        self.size = self._header.size
        self._pixels: Pixels | None = None
        self._reader: WindowReader | None = None
        self._windows: list[tuple[Window, Pixels]] = []  # the largest so far and the last, upright
        self._spent = 0.0  # on windows

    def __copy__(self) -> Self:
        """The same file, with nothing decoded."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin.forget()
        return twin

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_reader": None, "_windows": []}

    @property
    def is_plain(self) -> bool:
        """Whether other tools get our pixels from a copy of the file: it is upright 8-bit grey or RGB."""
        return self._header.is_plain and files.has_usual_suffix(self.path)

    @property
    def pixels(self) -> Pixels:
        """The whole picture, read-only, which is kept until `forget`."""
        if self._pixels is None:
            pixels = files.decode(self.path)
            if pixels.shape[1::-1] != self.size:
                raise FileError(self.path, None, "the header and the pixels differ in size; save it again")
            pixels.flags.writeable = False
            self._pixels = pixels
        return self._pixels

    @property
    def is_decoded(self) -> bool:
        return self._pixels is not None

    def forget(self) -> None:
        """Free the pixels; they are decoded again if needed."""
        self._pixels, self._reader, self._windows, self._spent = None, None, [], 0

    def prepare(self) -> None:
        """Put a JPEG's index in the cache."""
        if reader := self._new_reader():
            reader.prepare()

    def _read(self, window: Window) -> Pixels:
        left, top, right, bottom = window
        (x, y, _, _), pixels = self._holding(window) or ((0, 0, *self.size), self.pixels)
        return pixels[top - y : bottom - y, left - x : right - x]

    def _holding(self, window: Window) -> tuple[Window, Pixels] | None:
        """A decoded window that holds this one, or None if the whole photo serves better."""
        if self._pixels is not None or not self._header.of_jpeg:
            return None
        left, top, right, bottom = window
        for held in self._windows:
            x1, y1, x2, y2 = held[0]
            if x1 <= left and y1 <= top and right <= x2 and bottom <= y2:
                return held
        cost, whole = _PIXEL_COST * (right - left) * (bottom - top), self.size[0] * self.size[1]
        # Once windows have cost as much as the whole photo would, more are likely to follow.
        if not 0 < cost < whole or self._spent > whole:
            return None
        if decoded := self._decode(window):
            self._spent += cost + _SETUP_COST
            self._windows = [max([*self._windows, decoded], key=lambda held: held[1].size), decoded]
        return decoded

    def _decode(self, window: Window) -> tuple[Window, Pixels] | None:
        reader = self._reader = self._reader or self._new_reader()
        if reader is None:
            return None
        turn = self._header.orientation
        found = reader.read(orientation.stored_window(window, self.size, turn))
        if found is None:
            return None
        pixels = orientation.upright(found[1], turn)
        pixels.flags.writeable = False
        return orientation.upright_window(found[0], self.size, turn), pixels

    def _new_reader(self) -> WindowReader | None:
        with suppress(OSError):  # the whole decode names the fault
            if cache.file_version(self.path.stat()) != cache.file_version(self._header.status):
                self._header = files.read_header(self.path)
            if self._header.size == self.size:
                return WindowReader.of(self.path, self._header)
        return None
