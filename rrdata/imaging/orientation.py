"""EXIF orientations. Every decoder gives the pixels as they are stored, and they are turned here."""

import struct
from contextlib import suppress

import cv2

from rrdata.geometry import Pixels, Size, Window

UPRIGHT = 1
ORIENTATION_TAG = 0x0112
EXIF_PREFIX = b"Exif\0\0"
# To show stored pixels: whether to transpose them, then mirror left and right, then top and bottom.
_STEPS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}
_SHORT = 3  # a TIFF field type


def from_exif(exif: bytes) -> int:
    """The orientation, from 1 to 8, in an `exif` block. Like viewers, take an unreadable one for upright."""
    # Pillow's reader also consults XMP, which viewers do not, and costs more than the rest of a header.
    exif = exif.removeprefix(EXIF_PREFIX)
    order = "<" if exif.startswith(b"II") else ">"
    with suppress(struct.error):
        (first,) = struct.unpack_from(f"{order}I", exif, 4)
        (count,) = struct.unpack_from(f"{order}H", exif, first)
        for field in range(first + 2, first + 2 + 12 * count, 12):
            tag, kind = struct.unpack_from(f"{order}HH", exif, field)
            if tag == ORIENTATION_TAG:
                return from_tag(
                    struct.unpack_from(order + ("H" if kind == _SHORT else "I"), exif, field + 8)[0]
                )
    return UPRIGHT


def from_tag(value: object) -> int:
    """The orientation that a tag's `value` stands for. Some cameras write 0 for upright."""
    return int(value) if isinstance(value, int) and value in _STEPS else UPRIGHT


def upright_size(stored: Size, orientation: int) -> Size:
    """The size that a picture of the `stored` size has after turning by `orientation`."""
    return (stored[1], stored[0]) if _STEPS[orientation][0] else stored


def upright(stored: Pixels, orientation: int) -> Pixels:
    """The `stored` uint8 pixels as a viewer shows them for `orientation`."""
    transposed, across, down = _STEPS[orientation]
    pixels = cv2.transpose(stored) if transposed else stored
    return cv2.flip(pixels, _FLIP_CODES[across, down]) if across or down else pixels


def upright_window(window: Window, size: Size, orientation: int) -> Window:
    """Where a `window` of the stored pixels lies in the upright picture of `size` with this `orientation`."""
    transposed, across, down = _STEPS[orientation]
    return _mirrored(_transposed(window) if transposed else window, size, across, down)


def stored_window(window: Window, size: Size, orientation: int) -> Window:
    """Where the file stores a `window` of an upright picture of `size` with this `orientation`."""
    transposed, across, down = _STEPS[orientation]
    window = _mirrored(window, size, across, down)
    return _transposed(window) if transposed else window


def _transposed(window: Window) -> Window:
    return window[1], window[0], window[3], window[2]


def _mirrored(window: Window, size: Size, across: bool, down: bool) -> Window:
    left, top, right, bottom = window
    if across:
        left, right = size[0] - right, size[0] - left
    if down:
        top, bottom = size[1] - bottom, size[1] - top
    return left, top, right, bottom
