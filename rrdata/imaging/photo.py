"""Image files, decoded only when their pixels are needed."""

from pathlib import Path

from rrdata.geometry import Pixels, Window
from rrdata.imaging import files
from rrdata.imaging.source import Source
from rrdata.utils import FileError


class Photo(Source):
    """The image file at `path` as a viewer shows it, with its EXIF rotation applied."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._header = files.read_header(path)
        self.size = self._header.size
        self._pixels: Pixels | None = None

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
        self._pixels = None

    def _read(self, window: Window) -> Pixels:
        left, top, right, bottom = window
        return self.pixels[top:bottom, left:right]
