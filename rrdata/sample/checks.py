"""Checks on the arrays that users give to a Sample or an adapter. Each returns the standard dtype."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from rrdata import geometry
from rrdata.geometry import Boxes, Flags, Ints, Objects, Pixels, Size
from rrdata.roads import Runs, check_aspect, from_levels
from rrdata.sample.classes import Names
from rrdata.sample.following import UNKNOWN
from rrdata.utils import InputError


def checked_image(image: ArrayLike) -> Pixels:
    """`image` as contiguous (H, W, 3) uint8 RGB. It is not copied without need."""
    pixels = np.asarray(image, order="C")
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        hint = "; put this before any step that normalises or converts to float" * (pixels.dtype.kind == "f")
        raise InputError(f"image must be (H, W, 3) uint8 RGB, not {pixels.shape} {pixels.dtype}{hint}")
    return pixels


def private_image(image: ArrayLike) -> Pixels:
    """A checked, read-only copy of `image`."""
    pixels = checked_image(image).copy()
    pixels.flags.writeable = False
    return pixels


def _box_array(boxes: ArrayLike, name: str) -> Boxes:
    array = np.array(boxes, np.float32)
    if array.size and (array.ndim != 2 or array.shape[1] != 4):
        raise InputError(f"{name} must be (N, 4) x1, y1, x2, y2 pixels, not {array.shape}")
    return array.reshape(-1, 4)


def visible_parts(boxes: ArrayLike, size: Size) -> tuple[Boxes, Flags]:
    """`boxes` clipped to an image of `size`, and which have area. Other frameworks keep empty ones."""
    array = _box_array(boxes, "boxes")
    faulty = ~np.isfinite(array).all(axis=1) | (geometry.sizes(array) < 0).any(axis=1)
    if faulty.any():
        row = faulty.argmax()
        raise InputError(f"box {row} has the corners {array[row].tolist()}; is the box format right?")
    clipped = geometry.clip(array, size)
    return clipped, geometry.has_area(clipped)


def checked_boxes(boxes: ArrayLike, name: str) -> Boxes:
    array = _box_array(boxes, name)
    usable = np.isfinite(array).all(axis=1) & geometry.has_area(array)
    if not usable.all():
        row = usable.argmin()
        raise InputError(f"{name}[{row}] is {array[row].tolist()}; expected finite x1 < x2 and y1 < y2")
    return array


def checked_objects(boxes: ArrayLike, size: Size) -> Boxes:
    array = checked_boxes(boxes, "boxes")
    if len(array) and array.max() <= 1 < min(size):
        raise InputError("the boxes look normalised to 0..1; they must be in pixels")
    seen = geometry.has_area(geometry.clip(array, size))
    if not seen.all():
        row = seen.argmin()
        raise InputError(f"boxes[{row}] is {array[row].tolist()}, outside the {size[0]}x{size[1]} image")
    return array


def checked_labels(labels: ArrayLike, count: int, classes: Names) -> Ints:
    """`labels` for `count` boxes, each one of the `classes` if those are known."""
    array = np.asarray(labels)
    if array.shape != (count,):
        raise InputError(f"{count} boxes need labels of shape ({count},), not {array.shape}")
    if array.dtype.kind not in "iuf" or (array % 1 != 0).any() or (array < 0).any():
        raise InputError("labels must be whole numbers from 0")
    if classes is not None and (array >= len(classes)).any():
        raise InputError(f"label {array.max()} is past the last of {len(classes)} classes")
    return array.astype(np.int64)


def checked_flags(flags: ArrayLike, count: int, name: str) -> Flags:
    """`flags` for `count` boxes. A refusal calls them `name`."""
    array = np.array(flags, bool)
    if array.shape != (count,):
        raise InputError(f"{count} boxes need {name} of shape ({count},), not {array.shape}")
    return array


def relabelled(
    objects: Objects, labels: ArrayLike | None, pasted: ArrayLike | None, classes: Names
) -> Objects:
    """`objects` with any new `labels` and `pasted` flags. None may be left without a label."""
    count = len(objects.boxes)
    if labels is not None:
        objects = objects._replace(labels=checked_labels(labels, count, classes))
    elif (objects.labels == UNKNOWN).any():
        raise InputError("the new boxes need labels=")
    return objects if pasted is None else objects._replace(pasted=checked_flags(pasted, count, "pasted"))


def checked_road(road: ArrayLike | None, image_size: Size) -> Runs | None:
    """The runs of any `road` mask, which must have the shape of an image of `image_size`."""
    if road is None:
        return None
    mask = np.asarray(road)
    if mask.ndim != 2 or not mask.size:
        raise InputError(f"road must be an (H, W) mask, not {mask.shape}")
    check_aspect((mask.shape[1], mask.shape[0]), image_size, "road")
    return from_levels(mask)


def checked_names(names: Iterable[object]) -> tuple[str, ...]:
    """Class `names`, in the order of their labels, as text."""
    if isinstance(names, str | Mapping):
        raise InputError('class names are a list in the order of their labels, such as ["car", "bus"]')
    return tuple(map(str, names))
