"""Where a sample's road comes from: the user's map or an estimate, both kept in the cache for files."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rrdata.geometry import Boxes, Objects, Pixels, Size
from rrdata.imaging import Photo, decode, read_size
from rrdata.roads import estimate
from rrdata.roads.ground import Ground
from rrdata.roads.runs import Runs
from rrdata.utils import InputError, cache

_ENTRY_VERSION = "1"  # of Ground.to_bytes and of the reading of users' maps
_ASPECT_TOLERANCE = 0.02


def estimated(image: Pixels, objects: Objects, ignored: Boxes) -> Ground:
    return Ground.of(image, estimate.estimate_road(image, objects, ignored))


def cached_estimate(photo: Photo, objects: Objects, ignored: Boxes) -> Ground:
    versions = f"{estimate.VERSION}:{cv2.__version__}:{len(objects.boxes)}"
    labels = [array.tobytes() for array in (*objects, ignored)]
    return _cached(photo, [versions, *labels], lambda: estimated(photo.pixels, objects, ignored))


def cached_file(path: Path, photo: Photo) -> Ground:
    """A user's map. Its runs are cached because decoding it costs as much as decoding the photo."""

    def read() -> Ground:
        check_aspect(read_size(path), photo.size, str(path))
        return Ground.of(photo.pixels, from_levels(decode(path, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)))

    return _cached(photo, [cache.file_stamp(path)], read)


def _cached(photo: Photo, inputs: Sequence[str | bytes], make: Callable[[], Ground]) -> Ground:
    key = cache.digest(_ENTRY_VERSION, cache.file_stamp(photo.path), *inputs)
    return Ground.from_bytes(cache.remember("roads", key, lambda: make().to_bytes()))


def from_levels(mask: ArrayLike) -> Runs:
    """The road in an (H, W) mask of flags, 0/1, 0/255 or probabilities, free of JPEG noise."""
    levels = np.asarray(mask)
    if levels.dtype == bool:
        return Runs.from_mask(levels)
    white = 1 if levels.dtype.kind == "f" and levels.max() <= 1 else levels.max()
    return Runs.from_mask(levels > (white / 2 if levels.dtype.kind == "f" else white // 2))


def check_aspect(map_size: Size, photo_size: Size, what: str) -> None:
    expected_height = map_size[0] * photo_size[1] / photo_size[0]
    if abs(map_size[1] - expected_height) > max(_ASPECT_TOLERANCE * expected_height, 1):
        raise InputError(
            f"{what}: a road map of {map_size[0]}x{map_size[1]} does not have the shape of its "
            f"{photo_size[0]}x{photo_size[1]} image"
        )
