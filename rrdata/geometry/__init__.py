"""Array types, xyxy boxes, warps and views, an image's objects, tiling and soft-NMS."""

from rrdata.geometry.arrays import Boxes, Colour, Flags, Floats, Ints, Pixels, Rect, Size, ragged_ranges
from rrdata.geometry.boxes import (
    areas,
    centres,
    clip,
    covered_areas,
    diagonals,
    enclose,
    from_xywh,
    has_area,
    inside,
    intersections,
    ious,
    paired_intersections,
    scaled_size,
    sizes,
    to_xywh,
    touches,
)
from rrdata.geometry.objects import Objects
from rrdata.geometry.softnms import soft_nms
from rrdata.geometry.tiling import TileSpan, tiles
from rrdata.geometry.warps import View, Warp, intersect, nearest_pixels

__all__ = [
    "Boxes",
    "Colour",
    "Flags",
    "Floats",
    "Ints",
    "Objects",
    "Pixels",
    "Rect",
    "Size",
    "TileSpan",
    "View",
    "Warp",
    "areas",
    "centres",
    "clip",
    "covered_areas",
    "diagonals",
    "enclose",
    "from_xywh",
    "has_area",
    "inside",
    "intersect",
    "intersections",
    "ious",
    "nearest_pixels",
    "paired_intersections",
    "ragged_ranges",
    "scaled_size",
    "sizes",
    "soft_nms",
    "tiles",
    "to_xywh",
    "touches",
]
