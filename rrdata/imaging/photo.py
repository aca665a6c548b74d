"""Image files, decoded only when their pixels are needed."""

import os
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from rrdata.geometry import Pixels, Size, Window
from rrdata.imaging.source import Source
from rrdata.utils import FileError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"})
MAX_MEGAPIXELS = 175  # just under the size at which Pillow refuses a header
_END_MARKS = {".jpg": b"\xff\xd9", ".jpeg": b"\xff\xd9", ".png": b"IEND"}
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


class Photo(Source):
    """An image file as a viewer shows it, with its EXIF rotation applied."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size, self._is_plain_jpeg = _read_header(path)
        self._pixels: Pixels | None = None

    @property
    def pixels(self) -> Pixels:
        if self._pixels is None:
            pixels = self._decode()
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

    def _decode(self) -> Pixels:
        if self._is_plain_jpeg:
            # The same pixels as OpenCV's in four fifths of the time. It refuses even harmless flaws, so
            # OpenCV has the last word on those.
            with suppress(ValueError):
                return simplejpeg.decode_jpeg(self.path.read_bytes())
        return decode(self.path, cv2.IMREAD_COLOR_RGB)


def read_size(path: Path) -> Size:
    """Width and height after EXIF rotation, from the header alone."""
    return _read_header(path)[0]


def require_whole(path: Path, thorough: bool) -> None:
    """Refuse a truncated file. Formats with no end mark must be decoded, which needs `thorough`."""
    mark = _END_MARKS.get(path.suffix.lower())
    with path.open("rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - 1024, 0))
        tail = file.read()
    if mark not in tail if mark else thorough:
        decode(path, cv2.IMREAD_GRAYSCALE)


def _read_header(path: Path) -> tuple[Size, bool]:
    """The size, and whether the file is an RGB JPEG that needs no rotation."""
    too_large = f"larger than the limit of {MAX_MEGAPIXELS} megapixels; cut it into tiles"
    try:
        with Image.open(path) as image:
            width, height = image.size
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in image.info else 1
            is_plain_jpeg = image.format in ("JPEG", "MPO") and image.mode == "RGB" and orientation == 1
    except Image.DecompressionBombError as error:
        raise FileError(path, None, too_large) from error
    except UnidentifiedImageError as error:
        raise FileError(path, None, "not an image, or a damaged one") from error
    except OSError as error:
        raise FileError(path, None, f"{error.strerror or error}") from error
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise FileError(path, None, too_large)
    return (height, width) if orientation in _QUARTER_TURNS else (width, height), is_plain_jpeg


def decode(path: Path, flags: int) -> Pixels:
    # Unlike imread, this refuses a truncated JPEG and takes any file name on Windows.
    pixels = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), flags)
    if pixels is None:
        raise FileError(path, None, "the image is truncated or damaged")
    return pixels


def encode(image: Pixels, suffix: str, quality: int = 90) -> bytes:
    """An RGB image as the content of a ".jpg" or ".png" file."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()
