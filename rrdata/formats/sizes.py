"""Checks that boxes in pixels belong to the image that they are said to."""

from collections.abc import Callable

import numpy as np

from rrdata import geometry
from rrdata.formats.annotations import Rows
from rrdata.geometry import Flags, Floats, Size
from rrdata.utils import FileError

_SLACK = 1  # pixels


def require_pixels(boxes: Floats, fault: Callable[[int, str], FileError]) -> None:
    """Refuse an image's xyxy `boxes` if all are shares of the image. `fault` makes the error for a row."""
    if (
        len(boxes)
        and boxes.max() <= 2
        and (shares := geometry.has_area(boxes) & (boxes % 1).any(axis=1)).any()
    ):
        cause = "the numbers look like shares of the image, from 0 to 1, but this format's are pixels"
        raise fault(int(shares.argmax()), cause)


def fit_only_turned(boxes: Floats, stated: Size | Floats) -> Flags:
    """Which xyxy `boxes` lie mostly outside the `stated` size, and wholly inside it with its sides swapped.

    Label Studio and others state a photo's stored size, but draw on it as its EXIF rotation shows it.
    """
    outside = (geometry.centres(boxes) > stated).any(axis=1)
    return np.asarray(outside & (boxes[:, 2:] <= np.flip(stated, -1) + _SLACK).all(axis=1))


def require_size(rows: Rows, name: str, stated: Size | None, size: Size, drawn_upright: bool) -> None:
    """Refuse `rows` that may have been drawn on another picture than the image.

    Args:
        rows: the image's.
        name: the image's.
        stated: the size that its labels give it, if any.
        size: its real size, after any EXIF rotation.
        drawn_upright: whether boxes have shown that a stated size with swapped sides is only a slip.
    """
    if stated is None or stated == size or not len(rows.boxes):
        return
    swapped = stated == size[::-1]
    if swapped and drawn_upright and not fit_only_turned(rows.boxes, size).any():
        return
    hint = "; its boxes may have been drawn without its EXIF rotation" if swapped else ""
    cause = f"{name} is listed as {stated[0]}x{stated[1]}, but is {size[0]}x{size[1]}{hint}"
    raise FileError(rows.path, None, cause)
