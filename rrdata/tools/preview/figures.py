"""Samples as the page's pictures, with their boxes."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.geometry import Colour, Flags, Pixels, Rect, Size, Warp
from rrdata.imaging import IGNORED_COLOUR, PASTE_COLOUR, class_colours, encode
from rrdata.sample import NO_BOXES, Sample

ZOOM_SIDE = 144
_ZOOM_CONTEXT = 2.0  # the side of an enlarged view, in the object's longer sides


class Mark(NamedTuple):
    xywh: list[float]
    colour: Colour
    title: str
    is_paste: bool


class Figure(NamedTuple):
    """Boxes are drawn by the browser, so the pixels under them are untouched and they can be hidden."""

    uri: str
    size: Size
    marks: Sequence[Mark] = ()


def figure(sample: Sample, suffix: str = ".jpg") -> Figure:
    unlabelled = len(sample.ignored) + len(sample.others)
    titles = class_names(sample) + ["ignored region"] * len(sample.ignored) + ["others"] * len(sample.others)
    colours = box_colours(sample) + [IGNORED_COLOUR] * unlabelled
    boxes = geometry.to_xywh(np.concatenate([sample.boxes, sample.ignored, sample.others], dtype=np.float64))
    fields = boxes.round(1).tolist(), colours, titles, sample.pasted.tolist() + [False] * unlabelled
    return plain_figure(sample.image, suffix)._replace(marks=list(map(Mark, *fields, strict=True)))


def plain_figure(image: Pixels, suffix: str = ".jpg") -> Figure:
    kind = {".jpg": "jpeg", ".png": "png"}[suffix]
    content = base64.b64encode(encode(image, suffix, quality=88)).decode()
    return Figure(f"data:image/{kind};base64,{content}", (image.shape[1], image.shape[0]))


def class_names(sample: Sample) -> list[str]:
    return [sample.classes[label] if sample.classes else str(label) for label in sample.labels.tolist()]


def box_colours(sample: Sample) -> list[Colour]:
    by_class = zip(class_colours(sample.labels), sample.pasted, strict=True)
    return [PASTE_COLOUR if pasted else colour for colour, pasted in by_class]


def enlarged(sample: Sample, rect: Rect, shown: Flags) -> Sample:
    """`rect` with its surroundings, and of the boxes only those that are `shown`."""
    x, y = (rect[0] + rect[2]) / 2, (rect[1] + rect[3]) / 2
    half = _ZOOM_CONTEXT * max(rect[2] - rect[0], rect[3] - rect[1]) / 2
    warp = Warp.between((x - half, y - half, x + half, y + half), (0, 0, ZOOM_SIDE, ZOOM_SIDE))
    alone = sample.edited(objects=sample.objects.select(shown), ignored=NO_BOXES, others=NO_BOXES)
    return alone.warped(warp, (ZOOM_SIDE, ZOOM_SIDE))


def enlarged_pastes(sample: Sample, most: int) -> list[Sample]:
    """Up to `most` pastes, each with its own boxes."""
    return [
        enlarged(
            sample, rect, sample.pasted & geometry.inside(sample.boxes, np.add(rect, (-1, -1, 1, 1)).tolist())
        )
        for rect in sample.paste_rects[:most].tolist()
    ]
