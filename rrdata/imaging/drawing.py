"""Pictures of boxes, road maps and heatmaps. Each function returns a new RGB image."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from rrdata.geometry import Boxes, Colour, Flags, Floats, Ints, Pixels

PASTE_COLOUR: Colour = (255, 40, 200)
IGNORED_COLOUR: Colour = (235, 235, 235)
_ROAD_COLOUR: Colour = (0, 220, 200)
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
    return [_CLASS_COLOURS[label % len(_CLASS_COLOURS)] for label in labels.tolist()]


def draw_boxes(image: Pixels, boxes: Boxes, colours: Sequence[Colour], thickness: int = 1) -> Pixels:
    """Outlines just outside the boxes, so that they hide nothing of a tiny object."""
    drawn = image.copy()
    for (left, top, right, bottom), colour in zip(boxes.round().astype(int).tolist(), colours, strict=True):
        for out in range(thickness):
            cv2.rectangle(drawn, (left - out - 1, top - out - 1), (right + out, bottom + out), colour)
    return drawn


def draw_legend(image: Pixels, labels: Ints, classes: Sequence[str]) -> Pixels:
    """The number of each class, in its colour, in the top left corner."""
    picture = Image.fromarray(image)
    pen, height = ImageDraw.Draw(picture), max(max(picture.size) // 80, 11)
    present, counts = np.unique(labels, return_counts=True)
    for line, (label, count, colour) in enumerate(zip(present, counts, class_colours(present), strict=True)):
        place, text = (height / 2, height * (0.5 + 1.2 * line)), f"{count} {classes[label]}"
        pen.text(place, text, colour, font_size=height, stroke_width=height // 8, stroke_fill="black")
    return np.array(picture)


def draw_road(image: Pixels, road: Flags) -> Pixels:
    tint = np.column_stack([0.6 * np.eye(3), 0.4 * np.array(_ROAD_COLOUR)])
    return cv2.copyTo(cv2.transform(image, tint), road.view(np.uint8), image.copy())


def draw_heatmap(image: Pixels, heatmap: Floats) -> Pixels:
    """A (classes, rows, columns) heatmap in the classes' colours, over the dimmed image."""
    colours = np.array(class_colours(np.arange(len(heatmap))))
    glow = (colours[heatmap.argmax(axis=0)] * heatmap.max(axis=0)[..., None]).astype(np.uint8)
    glow = cv2.resize(glow, (image.shape[1], image.shape[0]), interpolation=cv2.INTER_NEAREST)
    return cv2.addWeighted(image, 0.25, glow, 1, 0)


def draw_anchor_matches(image: Pixels, cells: Boxes, labels: Ints, unmatched: Boxes) -> Pixels:
    """The responsible cells in their classes' colours, and white boxes round objects that match no anchor."""
    glow = np.zeros_like(image)
    for (left, top, right, bottom), colour in zip(cells.tolist(), class_colours(labels), strict=True):
        cv2.rectangle(
            glow, (left, top), (right - 1, bottom - 1), [channel / 2 for channel in colour], cv2.FILLED
        )
        cv2.rectangle(glow, (left, top), (right - 1, bottom - 1), colour)
    return draw_boxes(
        cv2.addWeighted(image, 0.45, glow, 0.7, 0), unmatched, [IGNORED_COLOUR] * len(unmatched)
    )
