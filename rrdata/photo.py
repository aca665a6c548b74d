"""Image files, decoded only when their pixels are needed."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from rrdata.arrays import Pixels, Size
from rrdata.errors import FileError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"})
MAX_MEGAPIXELS = 175  # just under the size at which Pillow refuses a header
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


class Photo:
    """An image file as a viewer shows it, with its EXIF rotation applied."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = read_size(path)
        self._pixels: Pixels | None = None

    @property
    def pixels(self) -> Pixels:
        if self._pixels is None:
            pixels = decode(self.path, cv2.IMREAD_COLOR_RGB)
            if pixels.shape[1::-1] != self.size:
                raise FileError(self.path, None, "the header and the pixels differ in size; save it again")
            pixels.flags.writeable = False
            self._pixels = pixels
        return self._pixels


def read_size(path: Path) -> Size:
    """Width and height after EXIF rotation, from the header alone."""
    too_large = f"larger than the limit of {MAX_MEGAPIXELS} megapixels; cut it into tiles"
    try:
        with Image.open(path) as image:
            width, height = image.size
            turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
    except Image.DecompressionBombError as error:
        raise FileError(path, None, too_large) from error
    except UnidentifiedImageError as error:
        raise FileError(path, None, "not an image, or a damaged one") from error
    except OSError as error:
        raise FileError(path, None, f"{error.strerror or error}") from error
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise FileError(path, None, too_large)
    return (height, width) if turned else (width, height)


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
