"""Where a sample's road comes from: the user's map or an estimate, both kept in the cache for files."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rrdata import cache
from rrdata.arrays import Boxes, Size
from rrdata.errors import InputError
from rrdata.objects import Objects
from rrdata.photo import Photo, decode, read_size
from rrdata.roads import estimate
from rrdata.roads.runs import Runs

_ENTRY_VERSION = "1"  # of Runs.to_bytes and of the reading of users' maps
_ASPECT_TOLERANCE = 0.02


def cached_estimate(photo: Photo, objects: Objects, ignored: Boxes) -> Runs:
    versions = f"{_ENTRY_VERSION}:{estimate.VERSION}:{cv2.__version__}:{len(objects.boxes)}"
    fields = (array.tobytes() for array in (*objects, ignored))
    key = cache.digest(versions, cache.file_stamp(photo.path), *fields)
    return Runs.from_bytes(
        cache.remember(
            "roads", key, lambda: estimate.estimate_road(photo.pixels, objects, ignored).to_bytes()
        )
    )


def cached_file(path: Path, photo_size: Size) -> Runs:
    """A user's map. Its runs are cached because decoding it costs as much as decoding the photo."""
    check_aspect(read_size(path), photo_size, str(path))
    key = cache.digest(_ENTRY_VERSION, cache.file_stamp(path))
    flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH
    return Runs.from_bytes(cache.remember("roads", key, lambda: from_levels(decode(path, flags)).to_bytes()))


def from_levels(mask: ArrayLike) -> Runs:
    """The road in an (H, W) mask of flags, 0/1, 0/255 or probabilities, free of JPEG noise."""
    levels = np.asarray(mask)
    white = 1 if levels.dtype.kind == "f" and levels.max() <= 1 else levels.max()
    return Runs.from_mask(levels > white / 2)


def check_aspect(map_size: Size, photo_size: Size, what: str) -> None:
    expected_height = map_size[0] * photo_size[1] / photo_size[0]
    if abs(map_size[1] - expected_height) > max(_ASPECT_TOLERANCE * expected_height, 1):
        raise InputError(
            f"{what}: a road map of {map_size[0]}x{map_size[1]} does not have the shape of its "
            f"{photo_size[0]}x{photo_size[1]} image"
        )
