"""Reading and writing whole image files. A file's first bytes tell its format, whatever its suffix."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from rrdata.geometry import Pixels, Size
from rrdata.imaging import jpeg, orientation
from rrdata.imaging.levels import to_rgb
from rrdata.utils import FileError, InputError

_RARE_JPEG_SUFFIXES = frozenset({".jfif", ".jpe", ".jif", ".pjpeg", ".pjp", ".mpo"})
JPEG_SUFFIXES = _RARE_JPEG_SUFFIXES | {".jpg", ".jpeg"}
IMAGE_SUFFIXES = JPEG_SUFFIXES | {".png", ".bmp", ".webp", ".tif", ".tiff"}
MAX_MEGAPIXELS = 175  # just under the size at which Pillow refuses a header
_TOO_LARGE = f"larger than the limit of {MAX_MEGAPIXELS} megapixels; cut it into tiles"
MAX_JPEG_SIDE = 65_500
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_START, _PNG_END, _PNG_BITS_AT = b"\x89PNG", b"IEND", 24
_TAIL_BYTES = 1024  # in which an end mark is looked for


class Header(NamedTuple):
    """What is known of an image file without decoding it."""

    size: Size  # upright
    orientation: int
    is_plain: bool  # upright 8-bit grey or RGB, which every other tool reads as we do
    of_jpeg: jpeg.Header | None
    status: os.stat_result  # the file's, when this was read


def read_header(path: Path) -> Header:
    """The header of the image at `path`. Raises `FileError` if it is no image, or too large."""
    with _blaming(path), path.open("rb") as file:
        header = _header_in(file)
    if header.size[0] * header.size[1] > MAX_MEGAPIXELS * 1e6:
        raise FileError(path, None, _TOO_LARGE)
    if not min(header.size):
        raise FileError(path, None, "the image is damaged: its header gives no size")
    return header


def read_size(path: Path) -> Size:
    """The width and height of the image at `path` after EXIF rotation, from its header alone."""
    return read_header(path).size


def has_usual_suffix(path: Path) -> bool:
    """Whether other tools would take `path` for an image."""
    return path.suffix.lower() not in _RARE_JPEG_SUFFIXES


def decode(path: Path) -> Pixels:
    """The image at `path` as upright (H, W, 3) uint8 RGB. Raises `FileError` if it is damaged."""
    turn = read_header(path).orientation
    with _blaming(path):
        return orientation.upright(to_rgb(_stored_bands(path.read_bytes())), turn)


def decode_mask(path: Path) -> NDArray[Any]:
    """The image at `path` as upright (H, W) grey levels, which keep the file's own range."""
    turn = read_header(path).orientation
    with _blaming(path):
        bands = np.nan_to_num(_stored_bands(path.read_bytes()))
        levels = np.ascontiguousarray(bands, bands.dtype if bands.dtype == np.uint8 else np.float32)
        is_colour = levels.ndim == 3 and levels.shape[2] == 3
        grey = cv2.cvtColor(levels, cv2.COLOR_RGB2GRAY) if is_colour else levels.reshape(levels.shape[:2])
        return orientation.upright(grey, turn)


def require_whole(path: Path, thorough: bool) -> None:
    """Refuse an image that is truncated or damaged.

    Args:
        path: the file.
        thorough: decode it, which finds damage inside. Otherwise only a JPEG or PNG that lacks its end mark
            is decoded.
    """
    with _blaming(path), path.open("rb") as file:
        start = file.read(len(_PNG_START))
        mark = jpeg.END if start.startswith(jpeg.START) else _PNG_END if start == _PNG_START else b""
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        if thorough or mark not in file.read():
            file.seek(0)
            _stored_bands(file.read(), shrunk=True)


def encode(image: Pixels, suffix: str, quality: int = 90) -> bytes:
    """The content of an image file.

    Args:
        image: (H, W, 3) uint8 RGB.
        suffix: ".jpg" or ".png".
        quality: of a JPEG, from 0 to 100.
    """
    if suffix == ".jpg" and max(image.shape) > MAX_JPEG_SIDE:
        raise InputError(f"a JPEG cannot be {max(image.shape)} pixels long; its limit is {MAX_JPEG_SIDE}")
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong. On damaged data, decoders raise errors of nearly every type."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise FileError(path, None, _TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise FileError(path, None, "not an image, or a damaged one") from error
    except OSError as error:
        raise FileError(
            path, None, error.strerror or f"the image is truncated or damaged ({error})"
        ) from error
    except InputError as error:
        raise FileError(path, None, str(error)) from error
    except MemoryError, ImportError:
        raise
    except Exception as error:
        raise FileError(path, None, f"the image is truncated or damaged ({error})") from error


def _header_in(file: BinaryIO) -> Header:
    status, start, header = os.fstat(file.fileno()), file.read(_PNG_BITS_AT + 1), None
    file.seek(0)
    if start.startswith(jpeg.START):
        header = jpeg.read_header(file)
        size, turn, is_plain = header.size, header.orientation, header.bits == 8 and header.bands in (1, 3)
    elif start.startswith(_TIFF_STARTS):
        from rrdata.imaging import tiff  # slow to import, and seldom needed

        size, turn, is_plain = tiff.read_header(file)
    else:
        with Image.open(file) as image:
            size, turn = image.size, orientation.from_exif(image.info.get("exif", b""))
            is_deep = start.startswith(_PNG_START) and start[_PNG_BITS_AT] > 8
            is_plain = image.mode in ("L", "RGB") and not is_deep
    return Header(
        orientation.upright_size(size, turn), turn, is_plain and turn == orientation.UPRIGHT, header, status
    )


def _stored_bands(content: bytes, shrunk: bool = False) -> NDArray[Any]:
    """Grey or RGB values, neither turned nor stretched. With `shrunk`, a smaller picture will do."""
    if content.startswith(_TIFF_STARTS):
        from rrdata.imaging import tiff

        return tiff.decode(io.BytesIO(content))
    if content.startswith(jpeg.START):
        if (pixels := jpeg.decode(content, shrunk)) is not None:
            return pixels
        if jpeg.read_header(io.BytesIO(content)).bits > 8:
            import imagecodecs

            return imagecodecs.jpeg8_decode(content)
    # Unlike imread, this takes any file name on Windows. With this flag, no version turns the picture.
    bands = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if bands is None:
        raise InputError("the image is truncated or damaged")
    return bands if bands.ndim == 2 else cv2.cvtColor(bands, cv2.COLOR_BGR2RGB)
