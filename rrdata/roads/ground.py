"""What is kept about a photo's ground, so that pastes can be planned without its pixels."""

from typing import NamedTuple, Self

import numpy as np

from rrdata.geometry import Colour, Pixels
from rrdata.roads.runs import Runs

_COLOUR_SAMPLES = 256


class Ground(NamedTuple):
    """A photo's road, as `runs`, and its `colour`."""

    runs: Runs
    colour: Colour  # typical of the road, and so of the light on it

    @classmethod
    def of(cls, image: Pixels, runs: Runs) -> Self:
        """The road `runs`, of any resolution, with their median colour in `image`."""
        if not len(runs.rows):
            return cls(runs, (0, 0, 0))
        lengths = (runs.ends - runs.starts).cumsum()
        along = np.arange(_COLOUR_SAMPLES) * (lengths[-1] / _COLOUR_SAMPLES)
        run = lengths.searchsorted(along, side="right")
        columns = (runs.ends[run] - lengths[run] + along) * image.shape[1] / runs.size[0]
        rows = (runs.rows[run] + 0.5) * image.shape[0] / runs.size[1]
        colours = np.sort(image[rows.astype(int), columns.astype(int)], axis=0, kind="stable")
        red, green, blue = colours[_COLOUR_SAMPLES // 2].tolist()
        return cls(runs, (red, green, blue))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """The ground whose `to_bytes` gave `content`."""
        return cls(Runs.from_bytes(content[4:]), (content[0], content[1], content[2]))

    def to_bytes(self) -> bytes:
        """The colour, a spare byte and the runs, for the cache."""
        return bytes([*self.colour, 0]) + self.runs.to_bytes()
