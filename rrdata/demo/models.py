"""What moves in the streets.

Each class has a shape and colours of its own, and people and two-wheelers are larger than life, so that a
small detector can learn them from scratch in minutes.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np

from rrdata.demo.mesh import BACK, FRONT, LEFT, RIGHT, TOP, Builder, Colour, Mesh

IGNORED, PEDESTRIAN, RIDER, BICYCLE, CAR, VAN, TRUCK, TRICYCLE, AWNING_TRICYCLE, BUS, MOTOR, OTHER = range(12)

_TYRE, _GLASS, _WHITE = (24, 24, 28), (34, 48, 66), (244, 244, 240)
_SKIN, _HAIR, _DENIM = (236, 186, 150), (44, 32, 28), (36, 48, 92)
_FLANKS = (LEFT, RIGHT)


def _chassis(shape: Builder, back: float, front: float, half_width: float, radius: float) -> None:
    for x in (back, front):
        for y in (-half_width, half_width):
            shape.ball((x, y, radius), radius, _TYRE)
    shape.next_layer()


def _lamps(shape: Builder) -> None:
    for across in ((0.05, 0.27), (0.73, 0.95)):
        shape.panels((FRONT,), across, (0.2, 0.5), (255, 250, 215))
        shape.panels((BACK,), across, (0.2, 0.5), (200, 30, 30))


def _wheel(shape: Builder, x: float, radius: float, thickness: float, colour: Colour) -> None:
    rim = [(x + radius * np.cos(a), 0, radius * (1 + np.sin(a))) for a in np.linspace(0, 2 * np.pi, 9)]
    for start, end in pairwise(rim):
        shape.rod(start, end, thickness, colour)


def _pedestrian(shape: Builder, paint: Colour) -> None:
    for side in (-1, 1):
        shape.rod((0.4 * side, 0.2 * side, 0.15), (0, 0.15 * side, 1.15), 0.17, _DENIM)
    shape.next_layer()
    shape.rod((0, 0, 1.3), (0, 0, 1.75), 0.38, paint)
    for side in (-1, 1):
        shape.rod((0, 0.36 * side, 1.85), (-0.2 * side, 0.52 * side, 1.35), 0.15, paint)
        shape.ball((-0.28 * side, 0.56 * side, 1.15), 0.13, _SKIN)
    shape.next_layer()
    shape.ball((0.04, 0, 2.33), 0.28, _SKIN)
    shape.ball((-0.04, 0, 2.47), 0.26, _HAIR)


def _rider(shape: Builder, paint: Colour) -> None:
    for side in (-0.16, 0.16):
        shape.rod((-0.3, side, 1.5), (0.15, side, 1.3), 0.15, _DENIM)
        shape.rod((0.15, side, 1.3), (0, side, 0.8), 0.12, _DENIM)
    shape.next_layer()
    shape.rod((-0.35, 0, 1.75), (-0.15, 0, 2.2), 0.37, paint)
    for side in (-1, 1):
        shape.rod((-0.15, 0.34 * side, 2.25), (0.55, 0.48 * side, 1.8), 0.13, paint)
    shape.next_layer()
    shape.ball((0.02, 0, 2.68), 0.25, _SKIN)
    shape.ball((-0.04, 0, 2.83), 0.3, _WHITE)


def _bicycle(shape: Builder, paint: Colour) -> None:
    for x in (-1, 1):
        _wheel(shape, x, 0.6, 0.085, paint)
    shape.next_layer()
    frame = [(-1, 0.6), (-0.4, 1.35), (0.7, 1.4), (-0.1, 0.55), (-1, 0.6)]
    for (x0, z0), (x1, z1) in [*pairwise(frame), ((1, 0.6), (0.62, 1.7))]:
        shape.rod((x0, 0, z0), (x1, 0, z1), 0.09, paint)
    shape.next_layer()
    shape.rod((0.62, -0.5, 1.72), (0.62, 0.5, 1.72), 0.07, _TYRE)
    shape.rod((-0.55, 0, 1.48), (-0.3, 0, 1.48), 0.12, _TYRE)


def _motor(shape: Builder, paint: Colour) -> None:
    for x in (-1.05, 1.15):
        shape.ball((x, 0, 0.44), 0.44, _TYRE)
    shape.next_layer()
    shape.block((-1.5, 0.5), (-0.42, 0.42), (0.5, 1.25), paint, (0.1, 0.3, 0.08))
    shape.panels((TOP,), (0.3, 1), (0.1, 0.9), _TYRE)
    shape.block((0.5, 1.4), (-0.45, 0.45), (0.55, 1.65), paint, (0.1, 0.5, 0.1))
    shape.panels((FRONT,), (0.3, 0.7), (0.6, 0.9), _WHITE)
    shape.next_layer()
    shape.rod((0.65, -0.55, 1.78), (0.65, 0.55, 1.78), 0.08, _TYRE)


def _tricycle(shape: Builder, paint: Colour) -> None:
    shape.ball((1.15, 0, 0.42), 0.42, _TYRE)
    _chassis(shape, -1.6, -1.6, 0.72, 0.42)
    shape.block((-2.4, -0.7), (-0.85, 0.85), (0.55, 1.3), paint)
    shape.panels((TOP,), (0.12, 0.88), (0.14, 0.86), (176, 128, 72))
    shape.block((-0.7, 0.5), (-0.35, 0.35), (0.5, 1.05), paint)
    shape.block((0.5, 1.25), (-0.38, 0.38), (0.6, 1.6), paint, (0.1, 0.45, 0.1))
    shape.next_layer()
    shape.rod((0.65, -0.55, 1.72), (0.65, 0.55, 1.72), 0.08, _TYRE)


def _awning_tricycle(shape: Builder, paint: Colour) -> None:
    shape.ball((1.4, 0, 0.38), 0.38, _TYRE)
    _chassis(shape, -0.95, -0.95, 0.7, 0.38)
    shape.block((-1.5, 0.6), (-0.8, 0.8), (0.4, 1.15), paint)
    shape.panels((TOP,), (0.08, 0.92), (0.1, 0.9), _TYRE)
    shape.block((0.6, 1.55), (-0.5, 0.5), (0.45, 1.3), paint, (0, 0.45, 0.1))
    shape.next_layer()
    for x in (-1.42, 0.55):
        for y in (-0.74, 0.74):
            shape.rod((x, y, 1.15), (x, y, 2.1), 0.06, _WHITE)
    shape.next_layer()
    shape.block((-1.6, 1.1), (-0.92, 0.92), (2.05, 2.35), paint, (0.1, 0.1, 0.12))
    shape.panels((TOP, *_FLANKS), (0.3, 0.7), (0, 1), _WHITE, 3)


def _car(shape: Builder, paint: Colour) -> None:
    _chassis(shape, -1.35, 1.35, 0.72, 0.38)
    shape.block((-2.2, 2.2), (-0.95, 0.95), (0.35, 1), paint, (0.08, 0.2, 0.06))
    _lamps(shape)
    shape.next_layer()
    shape.block((-1.65, 1.05), (-0.87, 0.87), (1, 1.55), paint, (0.5, 0.7, 0.14))
    shape.panels((FRONT, BACK), (0.06, 0.94), (0.05, 0.92), _GLASS)
    shape.panels(_FLANKS, (0.08, 0.92), (0.1, 0.82), _GLASS, 2)


def _van(shape: Builder, paint: Colour) -> None:
    _chassis(shape, -1.5, 1.5, 0.8, 0.4)
    shape.block((-2.4, 2.4), (-1.03, 1.03), (0.38, 1.3), paint, (0, 0.12, 0))
    _lamps(shape)
    shape.next_layer()
    shape.block((-2.4, 2.05), (-1.03, 1.03), (1.3, 2.2), paint, (0.1, 0.7, 0.12))
    shape.panels((FRONT, BACK), (0.08, 0.92), (0.1, 0.85), _GLASS)
    shape.panels(_FLANKS, (0.12, 0.88), (0.15, 0.72), _GLASS, 3)
    shape.panels((TOP,), (0.05, 0.9), (0.42, 0.58), (205, 210, 216))


def _truck(shape: Builder, paint: Colour) -> None:
    _chassis(shape, -2, 2.2, 0.88, 0.52)
    shape.block((-3.2, 1.3), (-1.2, 1.2), (0.75, 3), paint)
    shape.panels((TOP, *_FLANKS), (0.44, 0.56), (0.06, 0.94), (176, 84, 26), 5)
    shape.block((1.45, 3.2), (-1.1, 1.1), (0.5, 2.35), (52, 96, 170), (0, 0.3, 0.06))
    shape.panels((FRONT, *_FLANKS), (0.12, 0.88), (0.55, 0.9), _GLASS)


def _bus(shape: Builder, paint: Colour) -> None:
    _chassis(shape, -2.4, 2.5, 0.9, 0.5)
    shape.block((-4, 4), (-1.2, 1.2), (0.42, 2.8), paint, (0.05, 0.15, 0.06))
    shape.panels(_FLANKS, (0.08, 0.92), (0.48, 0.86), _GLASS, 6)
    shape.panels(_FLANKS, (0, 1), (0.26, 0.32), _WHITE)
    shape.panels((FRONT, BACK), (0.08, 0.92), (0.42, 0.88), _GLASS)
    shape.next_layer()
    for x in (-2.9, 0.6):
        shape.block((x, x + 2), (-0.65, 0.65), (2.8, 3.05), _WHITE, (0.1, 0.1, 0.1))


def _digger(shape: Builder, paint: Colour) -> None:
    for y in (-1.15, 0.55):
        shape.block((-1.6, 1.4), (y, y + 0.6), (0, 0.7), (44, 42, 42), (0.2, 0.2, 0))
    shape.next_layer()
    shape.block((-1.5, -0.2), (-0.95, 0.95), (0.7, 1.6), paint)
    shape.block((-0.2, 1), (-0.8, 0.8), (0.7, 2.4), paint, (0, 0.2, 0.05))
    shape.panels((FRONT, *_FLANKS), (0.15, 0.85), (0.45, 0.9), _GLASS)
    shape.rod((1.1, 0, 1.2), (2.2, 0, 3), 0.2, paint)
    shape.rod((2.2, 0, 3), (3.1, 0, 1.4), 0.16, paint)
    shape.ball((3.1, 0, 1), 0.42, (60, 56, 54))


_MODELS: dict[int, tuple[Callable[[Builder, Colour], None], list[Colour]]] = {
    PEDESTRIAN: (_pedestrian, [(228, 40, 44), (240, 72, 48), (214, 32, 70)]),
    RIDER: (_rider, [(255, 218, 36), (244, 230, 60)]),
    BICYCLE: (_bicycle, [(20, 226, 244), (0, 204, 240)]),
    CAR: (_car, [(196, 40, 44), (44, 104, 206), (146, 30, 46), (96, 160, 226), (34, 66, 150)]),
    VAN: (_van, [(248, 248, 246), (232, 238, 246), (248, 242, 226)]),
    TRUCK: (_truck, [(244, 136, 36), (232, 116, 40)]),
    TRICYCLE: (_tricycle, [(110, 214, 44), (80, 204, 60)]),
    AWNING_TRICYCLE: (_awning_tricycle, [(244, 76, 150), (232, 60, 132)]),
    BUS: (_bus, [(20, 168, 140), (30, 160, 112)]),
    MOTOR: (_motor, [(156, 70, 232), (178, 76, 226)]),
    OTHER: (_digger, [(236, 184, 40)]),
}


def random_model(category: int, rng: np.random.Generator) -> Mesh:
    paints = _MODELS[category][1]
    return _model(category, paints[rng.integers(len(paints))])


@cache
def _model(category: int, paint: Colour) -> Mesh:
    shape = Builder()
    _MODELS[category][0](shape, paint)
    return shape.build()
