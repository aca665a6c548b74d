"""Where a sample's road comes from: the user's map or an estimate, both kept in the cache for files."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rrdata.geometry import Boxes, Objects, Size
from rrdata.imaging import Photo, Source, decode_mask, read_size
from rrdata.roads import estimate
from rrdata.roads.ground import Ground
from rrdata.roads.roadmap import RoadMap
from rrdata.roads.runs import Runs
from rrdata.utils import InputError, cache

_ENTRY_VERSION = "3"  # of Ground.to_bytes and of the decoding of photos and users' maps
_ASPECT_TOLERANCE = 0.02


def road_map_of(source: Source, objects: Objects, ignored: Boxes, given: Path | Runs | None) -> RoadMap:
    """The road map of a whole picture.

    Args:
        source: the picture.
        objects: its objects, from which the road is estimated.
        ignored: (N, 4) its ignored regions, which an estimate avoids.
        given: the user's map, as a file or as runs; None for an estimate.
    """
    load: Ground | Callable[[], Ground]
    if isinstance(given, Runs):
        load = Ground.of(source.read_all(), given)
    elif given:
        load = partial(_from_file, given, source)
    else:
        load = partial(_estimated, source, objects, ignored)
    return RoadMap.over(source.size, load, is_given=given is not None)


def _estimated(source: Source, objects: Objects, ignored: Boxes) -> Ground:
    def make() -> Ground:
        image = source.read_all()
        return Ground.of(image, estimate.estimate_road(image, objects, ignored))

    versions = f"{estimate.VERSION}:{cv2.__version__}:{len(objects.boxes)}"
    return _cached(source, [versions, *(array.tobytes() for array in (*objects, ignored))], make)


def _from_file(path: Path, source: Source) -> Ground:
    """A user's map. Its runs are cached because decoding it costs as much as decoding the photo."""

    def read() -> Ground:
        check_aspect(read_size(path), source.size, str(path))
        return Ground.of(source.read_all(), from_levels(decode_mask(path)))

    return _cached(source, [cache.file_stamp(path)], read)


def _cached(source: Source, inputs: Sequence[str | bytes], make: Callable[[], Ground]) -> Ground:
    if not isinstance(source, Photo):
        return make()

    def make_entry() -> bytes:
        ground = make()
        source.prepare()  # while the file is in memory, so that a cold cache is filled in one pass
        return ground.to_bytes()

    key = cache.digest(_ENTRY_VERSION, cache.file_stamp(source.path), *inputs)
    return Ground.from_bytes(cache.remember("roads", key, make_entry))


def from_levels(mask: ArrayLike) -> Runs:
    """The road in an (H, W) `mask` of flags, 0/1, 0/255 or probabilities, free of JPEG noise."""
    levels = np.asarray(mask)
    if levels.dtype == bool:
        return Runs.from_mask(levels)
    white = 1 if levels.dtype.kind == "f" and levels.max() <= 1 else levels.max()
    return Runs.from_mask(levels > (white / 2 if levels.dtype.kind == "f" else white // 2))


def check_aspect(map_size: Size, photo_size: Size, what: str) -> None:
    """Refuse a map of `map_size` whose shape is not that of `photo_size`. The message names it as `what`."""
    expected_height = map_size[0] * photo_size[1] / photo_size[0]
    if abs(map_size[1] - expected_height) > max(_ASPECT_TOLERANCE * expected_height, 1):
        raise InputError(
            f"{what}: a road map of {map_size[0]}x{map_size[1]} does not have the shape of its "
            f"{photo_size[0]}x{photo_size[1]} image"
        )
