"""Pictures of boxes, road maps and heatmaps. Each function returns a new RGB image."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rrdata.geometry import Boxes, Colour, Flags, Floats, Ints, Pixels, scaled_size
from rrdata.imaging.files import MAX_JPEG_SIDE

PASTE_COLOUR: Colour = (255, 40, 200)
IGNORED_COLOUR: Colour = (235, 235, 235)
_ROAD_COLOUR: Colour = (0, 220, 200)
_TEXT_HEIGHTS = 11, 160  # the least that can be read, and the most that Pillow draws quickly
_LEGEND_SHARE, _CAPTION_SHARE = 1 / 80, 1 / 150  # text height, of the picture's long side
_MAX_LETTERS = 60
# No magenta, which marks pastes.
_CLASS_COLOURS: tuple[Colour, ...] = (
    (255, 214, 10),
    (255, 140, 40),
    (90, 230, 90),
    (70, 160, 255),
    (120, 230, 240),
    (170, 140, 255),
    (200, 240, 90),
    (0, 190, 150),
    (255, 95, 80),
    (255, 205, 170),
)


def class_colours(labels: Ints) -> list[Colour]:
    """The colour in which each of the `labels` is drawn."""
    return [_CLASS_COLOURS[label % len(_CLASS_COLOURS)] for label in labels.tolist()]


def draw_boxes(image: Pixels, boxes: Boxes, colours: Sequence[Colour], thickness: int = 1) -> Pixels:
    """Outlines just outside the boxes, so that they hide nothing of a tiny object.

    Args:
        image: (H, W, 3) uint8 RGB.
        boxes: (N, 4) xyxy pixels.
        colours: one for each box.
        thickness: in pixels.
    """
    drawn = image.copy()
    for (left, top, right, bottom), colour in zip(boxes.round().astype(int).tolist(), colours, strict=True):
        for out in range(thickness):
            cv2.rectangle(drawn, (left - out - 1, top - out - 1), (right + out, bottom + out), colour)
    return drawn


def draw_captions(image: Pixels, boxes: Boxes, texts: Sequence[str], colours: Sequence[Colour]) -> Pixels:
    """A short text above each box, or below it where there is no room. Earlier ones lie on top.

    Args:
        image: (H, W, 3) uint8 RGB.
        boxes: (N, 4) xyxy pixels.
        texts: one line for each box, such as its score or name.
        colours: one for each box.
    """
    drawn, height = image.copy(), _text_height(image, _CAPTION_SHARE)
    captions = list(zip(boxes.round().astype(int).tolist(), texts, colours, strict=True))
    lettering = cache(_lettering)  # scores and names repeat
    for (left, top, _, bottom), text, colour in reversed(captions):
        letters = lettering(text, colour, height)
        rows, columns = letters.shape[:2]
        _stamp(drawn, letters, min(left, image.shape[1] - columns), top - rows if top >= rows else bottom)
    return drawn


def draw_legend(image: Pixels, labels: Ints, classes: Sequence[str]) -> Pixels:
    """The number of each class, in its colour, in the top left corner.

    Args:
        image: (H, W, 3) uint8 RGB.
        labels: (N,) the class of each object.
        classes: the name of each class.
    """
    drawn, height = image.copy(), _text_height(image, _LEGEND_SHARE)
    present, counts = np.unique(labels, return_counts=True)
    tops = range(height // 2, len(image), round(1.2 * height))
    for top, label, count, colour in zip(tops, present, counts, class_colours(present), strict=False):
        _stamp(drawn, _lettering(f"{count} {classes[label]}", colour, height), height // 2, top)
    return drawn


def shrunk_to_fit(image: Pixels, longest: int = MAX_JPEG_SIDE) -> Pixels:
    """`image`, made smaller if a side exceeds `longest` pixels, which by default is all that a JPEG holds."""
    size = image.shape[1], image.shape[0]
    if max(size) <= longest:
        return image
    return cv2.resize(image, scaled_size(size, longest / max(size)), interpolation=cv2.INTER_AREA)


def _text_height(image: Pixels, share: float) -> int:
    return int(np.clip(max(image.shape) * share, *_TEXT_HEIGHTS))


def _lettering(text: str, colour: Colour, height: int) -> Pixels:
    """RGBA letters with a black outline. They are drawn apart, since Pillow refuses very large pictures."""
    text, font, outline = " ".join(text.split())[:_MAX_LETTERS], ImageFont.load_default(height), height // 8
    left, top, right, bottom = map(int, font.getbbox(text, stroke_width=outline))
    letters = Image.new("RGBA", (right - left + 1, bottom - top + 1))
    ImageDraw.Draw(letters).text((-left, -top), text, colour, font, stroke_width=outline, stroke_fill="black")
    return np.asarray(letters)


def _stamp(image: Pixels, letters: Pixels, left: int, top: int) -> None:
    under = image[max(top, 0) :, max(left, 0) :][: letters.shape[0], : letters.shape[1]]
    letters = letters[: under.shape[0], : under.shape[1]]
    opacity = letters[..., 3:] / 255
    under[:] = under * (1 - opacity) + letters[..., :3] * opacity


def draw_road(image: Pixels, road: Flags) -> Pixels:
    """`image`, tinted where the (H, W) flags of `road` are set."""
    tint = np.column_stack([0.6 * np.eye(3), 0.4 * np.array(_ROAD_COLOUR)])
    return cv2.copyTo(cv2.transform(image, tint), road.view(np.uint8), image.copy())


def draw_heatmap(image: Pixels, heatmap: Floats) -> Pixels:
    """A (classes, rows, columns) `heatmap` in the classes' colours, over the dimmed `image`."""
    colours = np.array(class_colours(np.arange(len(heatmap))))
    glow = (colours[heatmap.argmax(axis=0)] * heatmap.max(axis=0)[..., None]).astype(np.uint8)
    glow = cv2.resize(glow, (image.shape[1], image.shape[0]), interpolation=cv2.INTER_NEAREST)
    return cv2.addWeighted(image, 0.25, glow, 1, 0)


def draw_anchor_matches(image: Pixels, cells: Boxes, labels: Ints, unmatched: Boxes) -> Pixels:
    """Which cells answer for which objects.

    Args:
        image: (H, W, 3) uint8 RGB, which is dimmed.
        cells: (N, 4) whole xyxy pixels of the responsible cells.
        labels: (N,) their classes, which give their colours.
        unmatched: (M, 4) objects that match no anchor, which get white boxes.
    """
    glow = np.zeros_like(image)
    for (left, top, right, bottom), colour in zip(cells.tolist(), class_colours(labels), strict=True):
        cv2.rectangle(
            glow, (left, top), (right - 1, bottom - 1), [channel / 2 for channel in colour], cv2.FILLED
        )
        cv2.rectangle(glow, (left, top), (right - 1, bottom - 1), colour)
    return draw_boxes(
        cv2.addWeighted(image, 0.45, glow, 0.7, 0), unmatched, [IGNORED_COLOUR] * len(unmatched)
    )
