"""TIFF files, of which OpenCV and Pillow misread many: they lose bands or bits, or multiply in a fourth."""

from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC

from rrdata.geometry import Size
from rrdata.imaging import orientation
from rrdata.utils import InputError

_NO_DATA_TAG = 42113  # GDAL's
_MAX_BYTES = 3 * 10**9  # of all bands, decoded


def read_header(file: BinaryIO) -> tuple[Size, int, bool]:
    """The stored size of the TIFF in `file`, its orientation, and whether it is 8-bit grey or RGB."""
    with tifffile.TiffFile(file, name="") as tiff:
        page = tiff.pages.first
        kind = page.photometric, page.samplesperpixel
        is_plain = kind in ((PHOTOMETRIC.MINISBLACK, 1), (PHOTOMETRIC.RGB, 3)) and page.dtype == np.uint8
        turn = orientation.from_tag(page.tags.valueof(orientation.ORIENTATION_TAG))
        return (int(page.imagewidth), int(page.imagelength)), turn, is_plain and page.bitspersample == 8


def decode(file: BinaryIO) -> NDArray[Any]:
    """The stored grey or RGB values of the first page in `file`, as (H, W, 1 or 3) of any type."""
    with tifffile.TiffFile(file, name="") as tiff:
        page = tiff.pages.first
        if page.nbytes > _MAX_BYTES:
            raise InputError(
                f"its bands take more than the limit of {_MAX_BYTES / 1e9:.0f} GB; cut it into tiles"
            )
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # bands lie along the first axis or the last
        bands = planes[0] if len(planes) == 1 else planes[..., 0].transpose(1, 2, 0)
        return _grey_or_rgb(bands, page)


def _grey_or_rgb(bands: NDArray[Any], page: tifffile.TiffPage) -> NDArray[Any]:
    kind = page.photometric
    if kind == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap.T
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[bands[..., 0].astype(int)]
    if kind == PHOTOMETRIC.SEPARATED and bands.dtype == np.uint8:
        inks = Image.frombytes("CMYK", (bands.shape[1], bands.shape[0]), bands[..., :4].tobytes())
        return np.asarray(inks.convert("RGB"))
    made_rgb = kind == PHOTOMETRIC.YCBCR and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if kind not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB) and not made_rgb:
        raise InputError(f"its colour space, {getattr(kind, 'name', kind)}, is not supported; save it as RGB")

    bands = bands[..., : 3 if bands.shape[2] >= 3 else 1]
    if bands.dtype == np.uint8 and page.bitspersample < 8:
        bands = bands * np.uint8(255 // (2**page.bitspersample - 1))
    if _NO_DATA_TAG in page.tags and bands.itemsize > 1:
        bands = np.where(bands == page.nodata, np.float32("nan"), bands)
    if kind == PHOTOMETRIC.MINISWHITE:
        return -bands if bands.dtype.kind == "f" else ~bands
    return bands
