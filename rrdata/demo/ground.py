"""Painting the flat ground: lawns, paving, asphalt and markings."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rrdata.demo.camera import HEIGHT, WIDTH, Bytes, Camera, Floats
from rrdata.demo.town import BAY_LENGTH, BAY_WIDTH, BAYS, CYCLE_LANE, LANE, LOT, PAVEMENT, REACH, Lot, Town

_WHITE, _YELLOW = (222, 222, 216), (214, 184, 96)
_TILE, _TEXELS_PER_METRE = 512, 7


class _Brush:
    def __init__(self, camera: Camera, grass: Floats) -> None:
        self.camera, self.bounds = camera, camera.ground_bounds()
        self.image = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        self.paved = np.zeros((HEIGHT, WIDTH), np.uint8)
        cv2.rectangle(self.image, (0, 0), (WIDTH, HEIGHT), grass.tolist(), cv2.FILLED)

    def fill(
        self, centres: ArrayLike, size: ArrayLike, colour: ArrayLike, axis: int = 0, pave: bool = False
    ) -> None:
        """Equal rectangles, given as (along, across) `axis`."""
        unit = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
        corners = (np.reshape(centres, (-1, 1, 2)) + unit * np.asarray(size))[..., :: -1 if axis else 1]
        corners = corners.clip(*self.bounds)  # which also keeps them in front of the camera
        corners = corners[(corners[:, 2] > corners[:, 0]).all(axis=1)]
        pixels = (self.camera.project(corners.reshape(-1, 2))[0] - 0.5) * 16
        rgb = np.asarray(colour).tolist()
        for polygon in pixels.astype(np.int32).reshape(-1, 4, 2):
            cv2.fillConvexPoly(self.image, polygon, rgb, cv2.LINE_AA, 4)
            if pave:
                cv2.fillConvexPoly(self.paved, polygon, 1, cv2.LINE_8, 4)


def paint_ground(town: Town, camera: Camera, rng: np.random.Generator) -> tuple[Bytes, Bytes]:
    """The unlit RGB picture, and a mask that is 1 on road, pavement and plaza."""
    grass = np.array([112, 146, 76]) + rng.uniform(-1, 1) * np.array([14, 4, 2])
    asphalt = np.array([104, 107, 113]) + rng.uniform(-10, 14)
    paving = np.array([184, 176, 164]) + rng.uniform(-1, 1) * np.array([5, 0, -7])
    brush = _Brush(camera, grass)
    for lot in town.lots:
        _paint_lot(brush, lot, grass, asphalt, paving)
    for axis in (0, 1):
        brush.fill((0, 0), (2 * REACH, 2 * (town.kerb(axis) + PAVEMENT)), paving, axis, pave=True)
    for axis in (0, 1):
        width = 2 * (town.kerb(axis) + PAVEMENT)
        joints = np.arange(town.kerb(1 - axis) + PAVEMENT, REACH, 3)
        brush.fill([(a * end, 0) for a in joints for end in (-1, 1)], (0.01, width), paving * 0.95, axis)
        brush.fill((0, 0), (2 * REACH, 2 * town.kerb(axis) + 0.7), paving * 1.14, axis)
    for axis in (0, 1):
        brush.fill((0, 0), (2 * REACH, 2 * town.kerb(axis)), asphalt, axis)
    cycle_lane = asphalt + ((20, 0, -8) if rng.random() < 0.5 else (5, 5, 5))
    for axis in (0, 1):
        _paint_markings(brush, town, axis, asphalt, cycle_lane)
    return _weather(brush, rng), brush.paved


def _paint_lot(brush: _Brush, lot: Lot, grass: Floats, asphalt: Floats, paving: Floats) -> None:
    centre = np.array(lot[:2])
    if lot.use == "park":
        brush.fill([(lot.x + x, lot.y) for x in np.arange(-8, 9, 4)], (2, LOT - 2), grass * 1.05)
    elif lot.use == "plaza":
        brush.fill(centre, (LOT, LOT), paving * 0.93, pave=True)
        slabs = (np.mgrid[-3:4, -3:4].reshape(2, -1).T * LOT / 7) + centre
        brush.fill(slabs[::2], (2.7, 2.7), paving * (1.05, 1.02, 0.98))
        brush.fill(slabs[1::2], (2.7, 2.7), paving * (1.02, 0.97, 0.93))
    elif lot.use == "car park":
        brush.fill(centre, (LOT, LOT), asphalt + 14, pave=True)
        lines = [(lot.x + (bay - BAYS / 2) * BAY_WIDTH, lot.y) for bay in range(BAYS + 1)]
        brush.fill(lines, (0.04, 2 * BAY_LENGTH), _WHITE)
        brush.fill(centre, (BAYS * BAY_WIDTH, 0.04), _WHITE)


def _paint_markings(brush: _Brush, town: Town, axis: int, asphalt: Floats, cycle_lane: Floats) -> None:
    kerb, junction, lanes = town.kerb(axis), town.kerb(1 - axis), town.lanes[axis]
    start = junction + 6
    for end in (-1, 1):
        middle, length = end * (start + REACH) / 2, REACH - start
        tracks = [(middle, (lane + 0.5) * LANE) for lane in range(-lanes, lanes)]
        brush.fill(tracks, (length, 1.5), asphalt * 0.97, axis)
        brush.fill([(middle, s * (kerb - CYCLE_LANE / 2)) for s in (-1, 1)], (length, 2), cycle_lane, axis)
        brush.fill([(middle, s * lanes * LANE) for s in (-1, 1)], (length, 0.04), _WHITE, axis)
        brush.fill([(middle, -0.2), (middle, 0.2)], (length, 0.04), _YELLOW, axis)
        if lanes > 1:
            dashes = [(end * a, s * LANE) for a in np.arange(start + 2, REACH, 6) for s in (-1, 1)]
            brush.fill(dashes, (2.5, 0.06), _WHITE, axis)
        stripes = np.linspace(0.8 - kerb, kerb - 0.8, round(1.6 * kerb))
        brush.fill([(end * (junction + 2.6), across) for across in stripes], (3.4, 0.45), _WHITE, axis)
        brush.fill((end * start, end * (1 - 2 * axis) * lanes * LANE / 2), (0.3, lanes * LANE), _WHITE, axis)


def _weather(brush: _Brush, rng: np.random.Generator) -> Bytes:
    """Mottles the ground in perspective, lawns more than paving."""
    (x, y), step = rng.uniform(-70, 0, 2), 1 / _TEXELS_PER_METRE
    warp = brush.camera.homography @ np.array([[step, 0, x], [0, step, y], [0, 0, 1]])
    gain = cv2.warpPerspective(_mottling(), warp, (WIDTH, HEIGHT), borderMode=cv2.BORDER_WRAP)
    cv2.copyTo(cv2.convertScaleAbs(gain, alpha=0.375, beta=80), brush.paved, gain)
    return np.asarray(
        cv2.multiply(brush.image, cv2.cvtColor(gain, cv2.COLOR_GRAY2RGB), scale=1 / 128), np.uint8
    )


@cache
def _mottling() -> Bytes:
    """Seamless noise around 128, with detail at every scale."""
    frequency = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE))
    white = np.fft.rfft2(np.random.default_rng(0).normal(size=(_TILE, _TILE)))
    noise = np.fft.irfft2(white / (frequency + 0.004))
    return (128 + 12 * (noise - noise.mean()) / noise.std()).astype(np.uint8)
