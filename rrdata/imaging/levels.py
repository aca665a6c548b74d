"""From pixels of any depth and number of bands to 8-bit RGB, by one rule for files and arrays."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from rrdata.geometry import Flags, Pixels
from rrdata.imaging import orientation
from rrdata.utils import InputError

_BULK = (0.001, 0.999)  # quantiles between which nearly all of an image's values lie
_FENCE = 3  # in widths of the bulk: values farther from it are clipped
_SAMPLES = 2**18  # about this many pixels give the quantiles
_ROWS_AT_ONCE = 256  # keeps the floating-point copy small
_ARRAY_MODES = ("L", "LA", "RGB", "RGBA", "RGBX", "I", "F")  # Pillow's modes whose bands are grey or RGB


def to_rgb(image: ArrayLike | Image.Image) -> Pixels:
    """Upright (H, W, 3) uint8 RGB, as an image file with the same values would give.

    A band after grey or after RGB is dropped. Values that are not uint8 are stretched over 0 to 255, all
    bands alike; NaN and infinity become black.

    Args:
        image: a PIL image, whose EXIF orientation is applied; or numbers of any type, shaped (H, W) or
            (H, W, 1 to 4). An array that is already right is not copied.
    """
    if isinstance(image, Image.Image):
        return orientation.upright(
            to_rgb(_bands_of(image)), orientation.from_exif(image.info.get("exif", b""))
        )
    values = np.asarray(image)
    bands = values[..., None] if values.ndim == 2 else values
    if bands.ndim != 3 or bands.shape[2] > 4 or not bands.size or bands.dtype.kind not in "buif":
        raise InputError(
            f"an image must be (H, W) or (H, W, 1 to 4) numbers, with the bands last, not {values.shape} "
            f"{values.dtype}"
        )
    bands = bands[..., : 3 if bands.shape[2] >= 3 else 1]
    levels = np.ascontiguousarray(bands) if bands.dtype == np.uint8 else _stretched(bands)
    return levels if levels.shape[2] == 3 else cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB)


def _bands_of(image: Image.Image) -> NDArray[Any]:
    try:
        if image.mode.split(";")[0] not in _ARRAY_MODES:
            image = image.convert("RGBA" if image.mode.startswith("P") else "RGB")
        image.load()
    except (OSError, ValueError) as error:
        raise InputError(f"the PIL image cannot be read as RGB: {error}") from error
    return np.asarray(image)


def _stretched(bands: NDArray[Any]) -> Pixels:
    low, high = (0, 1) if bands.dtype == bool else _real_range(bands)
    if low == high:
        low, high = low - max(abs(low), 1), high + max(abs(high), 1)  # a flat image becomes mid-grey
    levels = np.empty(bands.shape, np.uint8)
    for top in range(0, len(bands), _ROWS_AT_ONCE):
        values = bands[top : top + _ROWS_AT_ONCE].astype(np.float64)
        values[~np.isfinite(values)] = low
        levels[top : top + _ROWS_AT_ONCE] = (values.clip(low, high) - low) * (255 / (high - low)) + 0.5
    return levels


def _real_range(bands: NDArray[Any]) -> tuple[float, float]:
    """From the least value to the greatest, unless a few strays would flatten all the rest."""
    values = bands[np.isfinite(bands)] if bands.dtype.kind == "f" else bands.ravel()
    if not values.size:
        return 0, 1
    corners = bands[[0, 0, -1, -1], [0, -1, 0, -1]]
    for fill in {values.min(), values.max()} & set(corners.ravel()):
        # A no-data border whose tag was lost: one value, in a corner, far from the rest, and no mere stray.
        rest = values[values != fill]
        if not 0 < rest.size < _BULK[1] * values.size:
            continue
        least, most = float(rest.min()), float(rest.max())
        if 0 < _FENCE * (most - least) < max(least - float(fill), float(fill) - most):
            return _real_range(np.where(bands == fill, np.nan, bands))
    low, high = float(values.min()), float(values.max())
    step = 6 * (values.size // (6 * _SAMPLES)) + 1  # odd and no multiple of 3, so that it visits each band
    start, end = np.quantile(values[::step].astype(np.float64), _BULK).tolist()
    if start == end:
        return low, high
    floor, ceiling = start - _FENCE * (end - start), end + _FENCE * (end - start)
    if low < floor:
        low = floor if _has_patch(bands < floor) else float(values[values >= floor].min())
    if high > ceiling:
        high = ceiling if _has_patch(bands > ceiling) else float(values[values <= ceiling].max())
    return low, high


def _has_patch(strays: Flags) -> bool:
    """Whether any lie two by two, as an object's do and faulty pixels do not. It must then stand out."""
    pairs = strays[1:] & strays[:-1]
    return bool((pairs[:, 1:] & pairs[:, :-1]).any())
