"""Buildings and trees."""

from functools import cache

import numpy as np

from rrdata.demo.camera import Camera
from rrdata.demo.mesh import BACK, FRONT, LEFT, RIGHT, TOP, Builder, Mesh, Solid
from rrdata.demo.town import LOT, REACH, Town

_VARIANTS = 12  # of each, made once: building meshes would take longer than drawing them
_WALLS = [(238, 226, 204), (226, 200, 170), (240, 238, 232), (196, 138, 112)]
_ROOFS = [(188, 100, 72), (84, 126, 168), (160, 82, 66), (92, 140, 134), (200, 122, 84)]
_LEAVES = [(84, 136, 56), (106, 150, 58), (66, 120, 66), (134, 156, 60)]


def place_buildings(town: Town, camera: Camera, rng: np.random.Generator) -> list[Solid]:
    return [
        Solid.place(_building(int(rng.integers(_VARIANTS))), camera, x, y, np.pi / 2 * rng.integers(4))
        for x, y, use in town.lots
        if use == "building"
    ]


def place_trees(town: Town, camera: Camera, rng: np.random.Generator) -> list[Solid]:
    """Groves in the parks, and rows along the pavements away from the junction."""
    grove = LOT * 0.3 * np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])
    groups = [grove + lot[:2] + rng.uniform(-1.3, 1.3, grove.shape) for lot in town.lots if lot.use == "park"]
    for axis in (0, 1):
        along = np.arange(town.kerb(1 - axis) + LOT + 8, REACH, 9)
        row = [
            (a * end, (town.kerb(axis) + 3.9) * side) for a in along for end in (-1, 1) for side in (-1, 1)
        ]
        groups.append(np.roll(row, axis, axis=1))
    spots = np.concatenate(groups)
    spots = spots[camera.sees(spots, margin=4) & (rng.random(len(spots)) < 0.62)]
    return [
        Solid.place(_tree(int(rng.integers(_VARIANTS))), camera, x, y, rng.uniform(0, 7)) for x, y in spots
    ]


@cache
def _building(variant: int) -> Mesh:
    rng = np.random.default_rng(variant)
    length, depth, storeys = rng.uniform(7, 8.8), rng.uniform(5, 7), int(rng.integers(1, 3))
    height, roof = 0.8 + 2.9 * storeys, _ROOFS[variant % len(_ROOFS)]
    shape = Builder()
    shape.block((-length, length), (-depth, depth), (0, height), _WALLS[variant % len(_WALLS)])
    for storey in range(storeys):
        window = (2.9 * storey + 1.1) / height, (2.9 * storey + 2.6) / height
        shape.panels((LEFT, RIGHT), (0.25, 0.75), window, (74, 98, 120), 6)
        shape.panels((FRONT, BACK), (0.25, 0.75), window, (74, 98, 120), 4)
    if variant % 3:
        shape.next_layer()
        x, y, slope = length + 0.5, depth + 0.5, rng.uniform(0.55, 1) * depth
        shape.block((-x, x), (-y, y), (height, height + 2.8), roof, (slope, slope, y - 0.1))
        course = roof[0] * 0.88, roof[1] * 0.86, roof[2] * 0.86
        for up in np.arange(0.08, 1, 0.13):
            shape.panels((FRONT, LEFT, BACK, RIGHT), (0, 1), (up, up + 0.02), course)
    else:
        shape.panels((TOP,), (0.03, 0.97), (0.04, 0.96), roof)
        for up in (0.12, 0.34):
            shape.panels((TOP,), (0.16, 0.9), (up, up + 0.16), (44, 62, 104), 5)  # solar cells
        shape.next_layer()
        shape.block((-length + 2, -length + 6), (1.2, depth - 1), (height, height + 1.3), (226, 222, 212))
    return shape.build()


@cache
def _tree(variant: int) -> Mesh:
    """A crown of leaf clumps, each lit as the side of the crown that it lies on."""
    rng = np.random.default_rng(variant)
    radius, leaves = rng.uniform(1.7, 2.7), np.array(_LEAVES[variant % len(_LEAVES)])
    shape = Builder()
    shape.rod((0, 0, 0), (0, 0, 3), 0.2, (84, 62, 46))
    shape.next_layer()
    shape.ball((0, 0, 1.8 + radius), radius * 0.9, tuple(leaves * 0.5))
    for index, rise in enumerate(np.linspace(-0.45, 0.98, 60)):
        turn, spread = (
            index * 2.4 + rng.normal(0, 0.2),
            np.sqrt(1 - rise**2),
        )  # the golden angle spreads evenly
        outward = np.array([np.cos(turn) * spread, np.sin(turn) * spread, rise])
        x, y, z = outward * radius * rng.uniform(0.78, 1.02)
        colour = tuple(leaves * rng.uniform(0.85, 1.18))
        shape.ball((x, y, 1.8 + radius + z), radius * rng.uniform(0.17, 0.29), colour, outward)
    return shape.build()
