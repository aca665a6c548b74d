"""A road map that follows its sample through every warp, and loads only when used."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from rrdata.geometry import Boxes, Colour, Flags, Floats, Size, View, Warp, intersect, nearest_pixels
from rrdata.roads.ground import Ground
from rrdata.roads.runs import Runs

_NO_ROAD = Ground(Runs.from_mask(np.zeros((1, 1), bool)), (0, 0, 0))


class Spots(NamedTuple):
    """Points `xy` on the road and the `clearance` of each, in the sample's pixels."""

    xy: Floats  # (N, 2)
    clearance: Floats  # (N,) distance along the row to the nearer edge of the road


class Road(NamedTuple):
    """The road that a sample shows now.

    Args:
        runs: the visible road, in the map's cells.
        warp: takes those cells to the sample's pixels.
        colour: the road's typical RGB.
    """

    runs: Runs
    warp: Warp
    colour: Colour

    @property
    def is_empty(self) -> bool:
        return not len(self.runs.rows)

    @property
    def pixels(self) -> float:
        return self.runs.area * abs(self.warp.scale_x * self.warp.scale_y)

    @property
    def share_of_photo(self) -> float:
        """The same at any scale, and smaller after a crop."""
        return self.runs.area / (self.runs.size[0] * self.runs.size[1])

    def draw_spots(self, count: int, rng: np.random.Generator) -> Spots:
        """`count` uniform points, drawn with `rng`, on a road that is neither empty nor on its side."""
        _, rows, starts, ends = self.runs
        totals = (ends - starts).cumsum()
        along = rng.random(count) * totals[-1]
        run = totals.searchsorted(along, side="right")
        x = ends[run] - (totals[run] - along)
        y = rows[run] + rng.random(count)
        clearance = np.minimum(x - starts[run], ends[run] - x) * abs(self.warp.scale_x)
        return Spots(self.warp.points(np.array([x, y]).T), clearance)


class _Loaded:
    """Calls `load` once for all the samples that derive from one photo."""

    def __init__(self, load: Ground | Callable[[], Ground]) -> None:
        self._state = load

    def get(self) -> Ground:
        if not isinstance(self._state, Ground):
            self._state = self._state()
        return self._state


class RoadMap(NamedTuple):
    """A map of any resolution laid over a picture. Make one with `over` or `empty`.

    Args:
        source: loads the map once.
        photo_size: the picture's width and height.
        view: what the sample shows of the picture.
        holes: sets of (N, 4) boxes with no road, in the picture's pixels.
        is_given: whether the user supplied the map, which is then not estimated again.
    """

    source: _Loaded
    photo_size: Size
    view: View
    holes: tuple[Boxes, ...] = ()
    is_given: bool = False

    @classmethod
    def over(cls, photo_size: Size, load: Ground | Callable[[], Ground], is_given: bool = False) -> Self:
        """The map of a whole picture.

        Args:
            photo_size: the picture's width and height.
            load: the ground, or a function that is called when it is first needed.
            is_given: whether the user supplied it.
        """
        return cls(_Loaded(load), photo_size, View.whole(photo_size), is_given=is_given)

    @classmethod
    def empty(cls, photo_size: Size) -> Self:
        """A map with no road, for a picture of `photo_size`."""
        return cls.over(photo_size, _NO_ROAD)

    def moved(self, warp: Warp, size: Size) -> RoadMap:
        """The map after `warp`, seen through a window of `size`."""
        return RoadMap(self.source, self.photo_size, self.view.moved(warp, size), self.holes, self.is_given)

    def without(self, boxes: Boxes) -> RoadMap:
        """The map with no road in `boxes`, which are in the sample's present pixels."""
        return self._replace(holes=(*self.holes, self.view.warp.inverse().boxes(boxes)))

    def road(self) -> Road:
        """The visible road, less the holes. This loads or estimates the map."""
        runs, colour = self.source.get()
        to_cells = Warp.resizing(self.photo_size, runs.size)
        warp = to_cells.inverse().then(self.view.warp)
        whole = (0, 0, *runs.size)
        runs = runs.inside(*nearest_pixels(intersect(warp.inverse().rect(self.view.visible), whole)))
        holes = [
            nearest_pixels(intersect(to_cells.rect(hole), whole))
            for some in self.holes
            for hole in some.tolist()
        ]
        if holes:
            runs = runs.outside(np.array(holes))
        return Road(runs, warp, colour)

    def render(self) -> Flags:
        """(H, W) flags at the sample's size, from the nearest cell."""
        runs, warp, _ = self.road()
        left, top, right, bottom = nearest_pixels(self.view.visible)
        cells = runs.to_mask().T if warp.transposed else runs.to_mask()
        back = warp._replace(transposed=False).inverse()
        columns = ((np.arange(left, right) + 0.5) * back.scale_x + back.shift_x).astype(int)
        rows = ((np.arange(top, bottom) + 0.5) * back.scale_y + back.shift_y).astype(int)
        mask = np.zeros(self.view.size[::-1], bool)
        mask[top:bottom, left:right] = cells.take(columns, 1, mode="clip").take(rows, 0, mode="clip")
        return mask
