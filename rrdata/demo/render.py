"""Light, shadows and the painting of solids."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from rrdata.demo.camera import HEIGHT, WIDTH, Bytes, Camera, Floats
from rrdata.demo.mesh import Solid

OVERSAMPLING = 2
# Marks say what a pixel shows. Zero is the ground, and labelled objects count up from one.
UNLABELLED, FOLIAGE = 254, 255

_SKIES = [  # the sun's elevation in degrees, sunlight, skylight, the blur of shadows in pixels
    (58, (0.50, 0.47, 0.39), (0.60, 0.63, 0.71), 3),  # noon
    (31, (0.92, 0.73, 0.42), (0.60, 0.61, 0.69), 5),  # evening
    (65, (0.20, 0.20, 0.19), (0.76, 0.79, 0.83), 9),  # overcast
]


@dataclass(frozen=True)
class Light:
    direction: Floats  # towards the sun
    sun: Floats
    sky: Floats
    blur: int

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        degrees, sun, sky, blur = _SKIES[rng.choice(len(_SKIES), p=[0.45, 0.35, 0.2])]
        rise, turn = np.radians(degrees + rng.uniform(-4, 4)), rng.uniform(0, 2 * np.pi)
        direction = np.array([np.cos(turn) * np.cos(rise), np.sin(turn) * np.cos(rise), np.sin(rise)])
        return cls(direction, np.array(sun), np.array(sky), blur)

    def on(self, normals: Floats) -> Floats:
        """RGB gains (N, 3) of surfaces with these normals (N, 3)."""
        sunlit = np.maximum(normals @ self.direction, 0)[:, None]
        return self.sky * (0.92 + 0.08 * normals[:, 2:]) + self.sun * sunlit


def light_ground(ground: Bytes, solids: Iterable[Solid], camera: Camera, light: Light) -> Bytes:
    shade = np.zeros((HEIGHT, WIDTH), np.uint8)
    slant = light.direction[:2] / light.direction[2]
    for solid in solids:
        fallen = camera.project(solid.points[:, :2] - solid.points[:, 2:] * slant)[0].astype(np.int32)
        # The lowest layer falls apart from the rest, or a tree's trunk would be as wide as its crown.
        split = 4 * int(solid.mesh.layers.searchsorted(1))
        girth = max(int(solid.mesh.radii[-1] * solid.scale * 1.6), 1)
        for part in (fallen[: split + 4], fallen[split:]):
            outline = cv2.convexHull(part)
            cv2.fillConvexPoly(shade, outline, 255)
            cv2.polylines(shade, [outline], True, 255, girth)
    soft = cv2.GaussianBlur(shade, (light.blur + 2, light.blur + 2), 0)
    gains = light.sky + light.sun * light.direction[2] * np.linspace(1, 0.1, 256)[:, None, None]
    lit = cv2.applyColorMap(soft, (gains * 128).astype(np.uint8))
    return np.asarray(cv2.multiply(ground, lit, scale=1 / 128), np.uint8)


class ScenePainter:
    """An oversampled picture whose fourth channel holds marks, so that one stroke records both."""

    def __init__(self, ground: Bytes, camera: Camera, light: Light) -> None:
        self._camera, self._light = camera, light
        marked = cv2.cvtColor(ground, cv2.COLOR_RGB2RGBA)
        marked[..., 3] = 0
        self._pixels = cv2.resize(
            marked, None, fx=OVERSAMPLING, fy=OVERSAMPLING, interpolation=cv2.INTER_NEAREST
        )

    def paint(self, solid: Solid, mark: int) -> None:
        mesh = solid.mesh
        eye = solid.rotation @ (self._camera.position - solid.origin)
        facing = np.einsum("ij,ij->i", eye - mesh.corners[:, 0], mesh.normals) > 0
        order = np.lexsort((mesh.centres @ eye, mesh.layers))
        order = order[(facing | (mesh.radii > 0))[order]]
        colours = np.full((len(order), 4), float(mark))
        colours[:, :3] = mesh.colours[order] * self._light.on(mesh.normals[order] @ solid.rotation)
        polygons = (solid.pixels.reshape(-1, 4, 2)[order] * OVERSAMPLING).astype(np.int32)
        radii = mesh.radii[order] * solid.scale * OVERSAMPLING
        for polygon, colour, radius in zip(polygons, colours.tolist(), radii.tolist(), strict=True):
            if not radius:
                cv2.fillConvexPoly(self._pixels, polygon, colour)
                continue
            start, _, _, end = polygon.tolist()
            if radius > 3.5 and mark != FOLIAGE:  # a dark underside makes a thick rod look round
                dark = [0.68 * colour[0], 0.68 * colour[1], 0.72 * colour[2], mark]
                cv2.line(self._pixels, start, end, dark, round(2 * radius))
                start[1], end[1], radius = start[1] - 1, end[1] - 1, radius - 1.2
            cv2.line(self._pixels, start, end, colour, max(round(2 * radius), 1))

    def marked(self, box: Floats, mark: int) -> tuple[int, list[int]]:
        """How many samples near `box` bear `mark`, and their xyxy bounds in the picture."""
        left, top, right, bottom = (np.maximum(box + np.array([-2, -2, 3, 3]), 0) * OVERSAMPLING).astype(int)
        mask = (self._pixels[top:bottom, left:right, 3] == mark).view(np.uint8)
        x, y, width, height = cv2.boundingRect(mask)
        start, end = (left + x, top + y), (left + x + width, top + y + height)
        return cv2.countNonZero(mask), [v // OVERSAMPLING for v in start] + [
            -(-v // OVERSAMPLING) for v in end
        ]

    def finish(self) -> tuple[Bytes, Bytes]:
        """The RGB picture, and a mask that is 1 where only ground shows."""
        small = cv2.resize(self._pixels, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        image, marks = cv2.cvtColor(small, cv2.COLOR_RGBA2RGB), cv2.extractChannel(small, 3)
        leaves = cv2.multiply(image, _leaf_grain(), scale=1 / 128)
        cv2.copyTo(leaves, (marks == FOLIAGE).view(np.uint8), image)
        return np.asarray(image, np.uint8), (marks == 0).view(np.uint8)


@cache
def _leaf_grain() -> Bytes:
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(128, 52, (HEIGHT, WIDTH)), (0, 0), 0.8)
    return noise.clip(0, 255).astype(np.uint8)[..., None].repeat(3, axis=2)
