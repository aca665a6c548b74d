"""The plan of a town: two streets that cross at the origin, and the lots around them."""

from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple, Self

import numpy as np

from rrdata.demo.camera import Camera

LANE, CYCLE_LANE, PAVEMENT, LOT = 3.6, 2.2, 4.5, 21.0
BAY_WIDTH, BAY_LENGTH, BAYS = 2.6, 5.2, 6
REACH = 110.0  # from the origin: beyond anything in view

Use = Literal["plaza", "car park", "park", "building"]


class Lot(NamedTuple):
    """A square of side `LOT` around (x, y)."""

    x: float
    y: float
    use: Use


@dataclass(frozen=True)
class Town:
    lanes: tuple[int, int]  # in each direction, of the streets along x and along y
    lots: list[Lot]  # only those in view

    @classmethod
    def random(cls, camera: Camera, rng: np.random.Generator) -> Self:
        town = cls((2, int(rng.integers(1, 3))), [])
        corner_uses: list[Use] = ["plaza", "car park", "park", "building"]
        for (side_x, side_y), use in zip(product((-1, 1), repeat=2), rng.permutation(4), strict=True):
            steps = np.array(list(product(range(4), repeat=2)))
            corner = np.array([town.kerb(1), town.kerb(0)]) + PAVEMENT
            centres = (corner + (steps + 0.5) * LOT) * (side_x, side_y)
            town.lots.append(Lot(centres[0, 0], centres[0, 1], corner_uses[use]))
            for x, y in centres[1:][camera.sees(centres[1:], margin=0.65 * LOT)]:
                town.lots.append(Lot(x, y, "building" if rng.random() < 0.6 else "park"))
        return town

    def kerb(self, axis: int) -> float:
        """Half the width of the street that runs along `axis`."""
        return self.lanes[axis] * LANE + CYCLE_LANE

    def lot(self, use: Use) -> Lot:
        return next(lot for lot in self.lots if lot.use == use)
