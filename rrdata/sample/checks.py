"""Checks on the arrays that users put in a Sample. Each returns a private copy in the standard dtype."""

import numpy as np
from numpy.typing import ArrayLike

from rrdata import geometry
from rrdata.geometry import Boxes, Flags, Ints, Pixels, Size
from rrdata.roads import Runs, check_aspect, from_levels
from rrdata.utils import InputError


def checked_image(image: ArrayLike) -> Pixels:
    pixels = np.array(image, order="C")
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise InputError(f"image must be (H, W, 3) uint8 RGB, not {pixels.shape} {pixels.dtype}")
    pixels.flags.writeable = False
    return pixels


def checked_boxes(boxes: ArrayLike, name: str) -> Boxes:
    array = np.array(boxes, np.float32)
    if not array.size:
        return array.reshape(0, 4)
    if array.ndim != 2 or array.shape[1] != 4:
        raise InputError(f"{name} must be (N, 4) x1, y1, x2, y2 pixels, not {array.shape}")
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


def checked_labels(labels: ArrayLike, count: int, classes: tuple[str, ...] | None) -> Ints:
    array = np.asarray(labels)
    if array.shape != (count,):
        raise InputError(f"{count} boxes need labels of shape ({count},), not {array.shape}")
    if array.dtype.kind not in "iuf" or (array % 1 != 0).any() or (array < 0).any():
        raise InputError("labels must be whole numbers from 0")
    if classes is not None and (array >= len(classes)).any():
        raise InputError(f"label {array.max()} is past the last of {len(classes)} classes")
    return array.astype(np.int64)


def checked_flags(flags: ArrayLike, count: int, name: str) -> Flags:
    array = np.array(flags, bool)
    if array.shape != (count,):
        raise InputError(f"{count} boxes need {name} of shape ({count},), not {array.shape}")
    return array


def checked_road(road: ArrayLike, image_size: Size) -> Runs:
    mask = np.asarray(road)
    if mask.ndim != 2 or not mask.size:
        raise InputError(f"road must be an (H, W) mask, not {mask.shape}")
    check_aspect((mask.shape[1], mask.shape[0]), image_size, "road")
    return from_levels(mask)
