"""What is kept about a photo's ground, so that pastes can be planned without its pixels."""

from typing import NamedTuple, Self

import numpy as np

from rrdata.arrays import Boxes, Colour, Pixels
from rrdata.roads.runs import Runs


class Ground(NamedTuple):
    runs: Runs
    colour: Colour  # typical of the road, and so of the light on it
    black: int = 0  # what haze and glare make of the darkest parts of objects

    @classmethod
    def of(cls, image: Pixels, runs: Runs, boxes: Boxes) -> Self:
        if not len(runs.rows):
            return cls(runs, (0, 0, 0))
        lengths = (runs.ends - runs.starts).cumsum()
        along = np.linspace(0, lengths[-1], 256, endpoint=False)
        run = lengths.searchsorted(along, side="right")
        columns = (runs.ends[run] - lengths[run] + along) * image.shape[1] / runs.size[0]
        rows = (runs.rows[run] + 0.5) * image.shape[0] / runs.size[1]
        red, green, blue = (
            np.median(image[rows.astype(int), columns.astype(int)], axis=0).astype(int).tolist()
        )
        return cls(runs, (red, green, blue), black_level(image, boxes))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(
            Runs.from_bytes(content[4:]),
            (content[0], content[1], content[2]),
            content[3],
        )

    def to_bytes(self) -> bytes:
        return bytes([*self.colour, self.black]) + self.runs.to_bytes()


def black_level(image: Pixels, boxes: Boxes) -> int:
    if not len(boxes):
        return 0
    # Points that are spread evenly over the boxes in turn, by the golden ratio's two-dimensional kin.
    turns = np.arange(1024)
    chosen = boxes[turns * len(boxes) // len(turns)]
    points = chosen[:, :2] + np.outer(turns, (0.7549, 0.5698)) % 1 * (chosen[:, 2:] - chosen[:, :2])
    columns, rows = np.clip(points, 0, (image.shape[1] - 1, image.shape[0] - 1)).astype(int).T
    # By the darkest channel, which a strong colour has near 0 unless haze lifts it.
    return int(np.sort(image[rows, columns].min(axis=1))[:50].mean())
