"""Estimating the road from a photo and its boxes.

Objects stand on the ground, so the cells around their bases show its colour and roughness in this photo.
The map grows from the bases until edges, strange colours or distance stop it, and keeps its surest part.
"""

from typing import NamedTuple

import cv2
import numpy as np

from rrdata import geometry
from rrdata.geometry import Boxes, Flags, Floats, Ints, Objects, Pixels, Size, Warp
from rrdata.roads import grid
from rrdata.roads.runs import Runs

VERSION = 2  # part of the cache key: raise it with any change to the result
_LONG_SIDE = 320  # in cells, the unit of every length here

# What a cell looks like
_BLACK = 16  # below this grey level, road, roof and sky look the same
_LIGHTNESS = (60 * np.log1p(np.arange(256) / 40)).astype(np.float32)  # so that shade keeps its texture
_COLOUR_BINS = (16, 40, 40)  # lightness, green to red, blue to yellow
_BIN_WIDTHS = (8, 2.5, 3.5)
_OWN_BIN, _NEXT_BIN = 0.6, 0.2  # shares of a vote
_LAB_GREY = 128
_NOISE_BLUR = 0.6  # sigma, in half cells
_LEAST_EDGE = 0.25  # keeps the roughness of a flat cell finite

# Learning the ground from the cells around the objects' bases
_TRUST = np.array([1, 0.25, 0.05])  # by occlusion: a hidden object's box may end on a roof or a tree
_PROBE_STEP, _PROBE_STEP_RANGE = 0.15, (1, 3)  # in object sizes, and in cells
_VOTING_SIZES = (2, 12)  # between these, a larger object's vote weighs more
_GROUND_QUANTILE = 0.3  # of the probes' roughness
_ELSEWHERE_WEIGHT = 0.2  # how much a colour's share of the whole photo counts against it
_RARITY_WEIGHT = 0.07  # a colour is half like ground at this part of the usual share at the bases
_ROUGHNESS_MARGIN, _LEAST_ROUGHNESS_LIMIT = 0.6, 0.5  # in doublings

# Where growth starts
_START_LIKENESS = 0.4
_LEAST_PROBES = 10  # an object with fewer usable ones counts the rest as off the ground
_LEAST_SUPPORT = 0.45  # the share of an object's probes that must be on ground
_DOUBTFUL_START_COST = 0.8
_NO_START = 2  # beyond the budget

# The cost of growing, in shares of a budget of 1
_REACH = 13  # in object sizes, over perfect ground
_REACH_SIZES = (6, 16)  # objects count as no smaller and no larger than this
_SIZE_SMOOTHING = 0.15  # of the height: how far an object's size speaks for other rows
_UPWARD_COST = 2.0  # in an oblique view, walls and sky lie above the road
_EDGE_COST, _FREE_EDGE = 0.045, 1.2  # an edge is free up to this many times the ground's own
_COLOUR_EDGE_COST, _FREE_COLOUR_EDGE = 0.04, 0.7
_OUTLINE_DISCOUNT = 0.3  # an object's own outline is less of a barrier
_STRANGE_COLOUR_STEPS = 4  # added for a colour that is nothing like the ground's
_BOX_STEPS, _UNSEEN_COST = 8, 0.2

# What is kept
_LEAST_LIKENESS = 0.1
_ROUGHNESS_DOUBT, _UNREACHED_DOUBT = 0.3, 3
_SOLID_BLUR, _SOLID_SHARE = 1.5, 0.65  # a cell is solid if this share of those around it was reached
_DOUBT_BLUR = 2
_KEPT = 0.75  # the surest share of what was reached
_SURE = 0.8  # a cell with less doubt is kept whatever its rank
_SCRAP = 0.1  # of the largest region's area

# Two rings below and beside a base; the upper half of a box has walls and trees behind it.
# Each row is x and y as shares of the box, then steps outwards in x and y.
_PROBES = np.array(
    [(x, 1, 0, step) for step in (1, 2) for x in (0, 0.25, 0.5, 0.75, 1)]
    + [(x, y, step * (2 * x - 1), 0) for step in (1, 2) for x in (0, 1) for y in (0.7, 0.95)]
)


class _Surface(NamedTuple):
    """What each cell looks like."""

    colour: Ints  # a flat index into _COLOUR_BINS
    edges: Floats  # of lightness
    colour_edges: Floats
    roughness: Floats  # log2 of the edges nearby
    lit: Flags


class _Probes(NamedTuple):
    """Cells around the bases, with a row for each object."""

    cells: Ints  # flat indices
    usable: Flags


def estimate_road(image: Pixels, objects: Objects, ignored: Boxes) -> Runs:
    """A map at most 320 cells long, without the boxes. It is empty if no object stands on visible ground.

    Args:
        image: (H, W, 3) uint8 RGB.
        objects: those that stand in it.
        ignored: (N, 4) regions that are neither learnt from nor mapped.
    """
    size = image.shape[1], image.shape[0]
    shrink = min(_LONG_SIDE / max(size), 1)
    width, height = max(round(size[0] * shrink), 1), max(round(size[1] * shrink), 1)
    to_cells, shape = Warp.resizing(size, (width, height)), (height, width)
    boxes = geometry.clip(to_cells.boxes(objects.boxes), (width, height))
    in_view = geometry.has_area(boxes)
    boxes, trust = boxes[in_view], _TRUST.take(objects.occlusion[in_view], mode="clip")
    sizes = np.sqrt(geometry.areas(boxes))

    covered = grid.paint(shape, boxes)
    outlined = grid.dilate(covered, 1)  # the objects' own edges must not make the ground look rough
    surface = _describe(image, (width, height), outlined)
    visible = surface.lit & ~covered & ~grid.paint(shape, to_cells.boxes(ignored))
    probes = _probe(boxes, sizes, visible)
    if not probes.usable.any():
        return Runs.from_mask(np.zeros(shape, bool))

    # Of the things that objects stand beside, the ground is among the smoother.
    votes = probes.usable * trust[:, None]
    usual_roughness = _weighted_quantile(surface.roughness.take(probes.cells), votes, _GROUND_QUANTILE)
    excess = np.maximum(surface.roughness - usual_roughness, 0)
    # A far object's probes blur the ground with its neighbours, so they count for less.
    votes = votes * np.exp2(-excess.take(probes.cells)) * np.sqrt(sizes.clip(*_VOTING_SIZES))[:, None]
    likeness = grid.blur_around(_likeness(surface.colour, probes, votes, covered) * surface.lit, covered, 1)
    too_rough = max(usual_roughness + _ROUGHNESS_MARGIN, _LEAST_ROUGHNESS_LIMIT)

    # Boxes and unseen cells are dear to cross: anything may be behind.
    step = 1 / (_REACH * _size_by_row(boxes, sizes, height).clip(*_REACH_SIZES)[:, None])
    barriers = _EDGE_COST * np.maximum(surface.edges - _FREE_EDGE * 2**usual_roughness, 0)
    barriers += _COLOUR_EDGE_COST * np.maximum(surface.colour_edges - _FREE_COLOUR_EDGE, 0)
    barriers[outlined] *= _OUTLINE_DISCOUNT
    cost = step * (1 + _STRANGE_COLOUR_STEPS * np.maximum(1 - 2 * likeness, 0)) + barriers
    cost = np.where(visible, cost, np.where(covered, _BOX_STEPS * step, _UNSEEN_COST))
    start = _starting_costs(probes, trust, (likeness > _START_LIKENESS) & (surface.roughness < too_rough))
    spent = grid.cheapest_paths(start, cost, _UPWARD_COST)

    passable = (likeness > _LEAST_LIKENESS) & (surface.roughness < too_rough + _ROUGHNESS_MARGIN)
    reached = visible & passable & (spent < 1)
    doubt = spent + (1 - likeness) + _ROUGHNESS_DOUBT * excess
    return Runs.from_mask(_surest(reached, doubt, visible, covered))


def _describe(image: Pixels, size: Size, outlined: Flags) -> _Surface:
    def halved(values: Pixels) -> Pixels:
        return cv2.resize(values, size, interpolation=cv2.INTER_AREA)

    # Leaves and tiles blur away at the grid's size, so edges are measured at twice that.
    fine = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    grey = cv2.cvtColor(fine, cv2.COLOR_RGB2GRAY)
    # Opening erases thin bright lines, so that lane markings are no barrier.
    unmarked = cv2.morphologyEx(
        cv2.GaussianBlur(grey, (3, 3), _NOISE_BLUR), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)
    )
    lightness: Pixels = cv2.LUT(unmarked, _LIGHTNESS)
    edges = halved(grid.slope(lightness))
    lab = cv2.cvtColor(halved(fine), cv2.COLOR_RGB2LAB).astype(np.float32)
    red, yellow = (cv2.GaussianBlur(lab[..., axis] - _LAB_GREY, (3, 3), 0) for axis in (1, 2))
    bins = (
        halved(lightness) / _BIN_WIDTHS[0],
        red / _BIN_WIDTHS[1] + _COLOUR_BINS[1] / 2,
        yellow / _BIN_WIDTHS[2] + _COLOUR_BINS[2] / 2,
    )
    return _Surface(
        colour=np.ravel_multi_index(tuple(axis.astype(int) for axis in bins), _COLOUR_BINS, mode="clip"),
        edges=edges,
        colour_edges=np.add(grid.slope(red), grid.slope(yellow)),
        roughness=grid.blur_around(np.log2(edges + _LEAST_EDGE), outlined, 1),
        lit=cv2.blur(halved(grey), (3, 3)) > _BLACK,
    )


def _probe(boxes: Boxes, sizes: Floats, visible: Flags) -> _Probes:
    steps = np.clip(_PROBE_STEP * sizes, *_PROBE_STEP_RANGE)[:, None, None]
    points = boxes[:, None, :2] + _PROBES[:, :2] * geometry.sizes(boxes)[:, None] + _PROBES[:, 2:] * steps
    x, y = np.floor(points).astype(int).transpose(2, 0, 1)
    height, width = visible.shape
    cells = np.ravel_multi_index((y, x), (height, width), mode="clip")
    return _Probes(cells, visible.take(cells) & (x >= 0) & (x < width) & (y < height))


def _likeness(colour: Ints, probes: _Probes, votes: Floats, covered: Flags) -> Floats:
    """0 to 1 for each cell: high if its colour is common at the bases, and not far commoner elsewhere."""
    seen = colour.take(probes.cells)
    anywhere = _colour_shares(colour[~covered])
    at_bases = _colour_shares(seen, votes)
    # A second ballot discounts objects whose surroundings disagree with the others'.
    typical = (at_bases / (at_bases + anywhere + 1e-9))[seen] * probes.usable
    votes = votes * (typical.sum(axis=1) / probes.usable.sum(axis=1).clip(1))[:, None]
    at_bases = _colour_shares(seen, votes)
    common = _weighted_quantile(at_bases[seen], votes, 0.5)
    return (at_bases / (at_bases + _ELSEWHERE_WEIGHT * anywhere + _RARITY_WEIGHT * common))[colour]


def _colour_shares(colours: Ints, votes: Floats | None = None) -> Floats:
    """A flat histogram that sums to about 1, spread to neighbouring bins so that few samples suffice."""
    counts = np.bincount(colours.ravel(), None if votes is None else votes.ravel(), np.prod(_COLOUR_BINS))
    shares = (counts / counts.sum()).astype(np.float32).reshape(_COLOUR_BINS)
    for axis in range(len(_COLOUR_BINS)):
        sharp = np.moveaxis(shares, axis, 0)
        spread = _OWN_BIN * sharp
        spread[1:] += _NEXT_BIN * sharp[:-1]
        spread[:-1] += _NEXT_BIN * sharp[1:]
        shares = np.moveaxis(spread, 0, axis)
    return shares.ravel()


def _weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    order = values.argsort(axis=None, kind="stable")
    totals = weights.take(order).cumsum()
    return float(values.take(order[totals.searchsorted(share * totals[-1])]))


def _size_by_row(boxes: Boxes, sizes: Floats, height: int) -> Floats:
    """The geometric mean size of the objects that stand near each row."""
    bases, rows = (boxes[:, 3] - 0.5).astype(int), np.arange(height)
    nearness = np.exp(-np.abs(rows[:, None] - rows) / (_SIZE_SMOOTHING * height))
    totals = (nearness * np.bincount(bases, np.log(sizes.clip(1)), height)).sum(axis=1)
    return np.exp(totals / (nearness * np.bincount(bases, minlength=height)).sum(axis=1)).astype(np.float32)


def _starting_costs(probes: _Probes, trust: Floats, like_ground: Flags) -> Floats:
    """Growth starts at objects with ground on most sides; the clearer the case, the more budget is left."""
    on_ground = like_ground.take(probes.cells) & probes.usable
    support = on_ground.sum(axis=1) / probes.usable.sum(axis=1).clip(_LEAST_PROBES)
    owners, which = (on_ground & ((support > _LEAST_SUPPORT) & (trust > _TRUST[-1]))[:, None]).nonzero()
    costs = _DOUBTFUL_START_COST * (1 - support * np.sqrt(trust))
    start = np.full(like_ground.size, _NO_START, np.float32)
    np.minimum.at(start, probes.cells[owners, which], costs[owners].astype(np.float32))
    return start.reshape(like_ground.shape)


def _surest(reached: Flags, doubt: Floats, visible: Flags, covered: Flags) -> Flags:
    """Mistakes gather at the rim and in scraps. Boxes are no rim, so the map still runs between objects."""
    solid = visible & (grid.blur_around(reached, covered, _SOLID_BLUR) > _SOLID_SHARE)
    if not solid.any():
        return solid
    doubt = grid.blur_around(np.where(reached, doubt, _UNREACHED_DOUBT), covered, _DOUBT_BLUR)
    sure = solid & (doubt <= max(float(np.quantile(doubt[solid], _KEPT)), _SURE))
    wide = grid.dilate(~grid.dilate(~sure, 1), 1)  # nothing fits on a sliver
    return grid.without_scraps(wide, covered, _SCRAP)
