"""Photos and their windows, the canvas that renders them, and drawing."""

from rrdata.imaging.canvas import IMAGENET_MEAN, IMAGENET_STD, MEAN_COLOUR, Canvas, resample
from rrdata.imaging.decoded import CachedPhoto, require_room
from rrdata.imaging.drawing import (
    IGNORED_COLOUR,
    PASTE_COLOUR,
    class_colours,
    draw_anchor_matches,
    draw_boxes,
    draw_captions,
    draw_heatmap,
    draw_legend,
    draw_road,
    shrunk_to_fit,
)
from rrdata.imaging.files import IMAGE_SUFFIXES, JPEG_SUFFIXES, decode_mask, encode, read_size, require_whole
from rrdata.imaging.layers import Fill, Inset, Recolour
from rrdata.imaging.levels import to_rgb
from rrdata.imaging.photo import Photo
from rrdata.imaging.source import ArraySource, Source

__all__ = [
    "IGNORED_COLOUR",
    "IMAGENET_MEAN",
    "IMAGENET_STD",
    "IMAGE_SUFFIXES",
    "JPEG_SUFFIXES",
    "MEAN_COLOUR",
    "PASTE_COLOUR",
    "ArraySource",
    "CachedPhoto",
    "Canvas",
    "Fill",
    "Inset",
    "Photo",
    "Recolour",
    "Source",
    "class_colours",
    "decode_mask",
    "draw_anchor_matches",
    "draw_boxes",
    "draw_captions",
    "draw_heatmap",
    "draw_legend",
    "draw_road",
    "encode",
    "read_size",
    "require_room",
    "require_whole",
    "resample",
    "shrunk_to_fit",
    "to_rgb",
]
