"""Small 3D shapes made of flat quadrilaterals and round-ended rods."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rrdata.demo.camera import Camera, Floats

Colour = tuple[float, float, float]
Point = tuple[float, float, float]
Extent = tuple[float, float]

FRONT, LEFT, BACK, RIGHT, TOP = range(5)
_SIDES = np.array([[1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7], [0, 1, 5, 4], [4, 5, 6, 7]])
_UP = np.array([0.0, 0.0, 1.0])


class Mesh(NamedTuple):
    """Faces are painted by layer, then far parts first, then in the order given. The front is towards +x."""

    corners: Floats  # (N, 4, 3); a rod runs from its first corner to its last
    normals: Floats  # (N, 3)
    colours: Floats  # (N, 3)
    radii: Floats  # (N,), zero for flat faces
    layers: Floats  # (N,)
    centres: Floats  # (N, 3) of the part that each face belongs to


class Builder:
    """Collects faces. Whatever is added after `next_layer` is painted over what came before."""

    def __init__(self) -> None:
        self._faces: list[tuple[Floats, Floats, Colour, float, int, Floats]] = []
        self._layer = 0
        self._sides = np.zeros((5, 4, 3))
        self._normals = np.zeros((5, 3))
        self._centre = np.zeros(3)

    def next_layer(self) -> None:
        self._layer += 1

    def block(self, x: Extent, y: Extent, z: Extent, colour: Colour, taper: Point = (0, 0, 0)) -> None:
        """A box whose top is drawn in by `taper` at the back, the front and the sides."""
        levels = (*x, *y, z[0]), (x[0] + taper[0], x[1] - taper[1], y[0] + taper[2], y[1] - taper[2], z[1])
        rings = [[(x0, y0, h), (x1, y0, h), (x1, y1, h), (x0, y1, h)] for x0, x1, y0, y1, h in levels]
        self._sides = sides = np.array(rings, float).reshape(8, 3)[_SIDES]
        normals = np.cross(sides[:, 1] - sides[:, 0], sides[:, 3] - sides[:, 0])
        self._normals = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)
        self._centre = np.array([sum(x), sum(y), sum(z)]) / 2
        for corners, normal in zip(sides, self._normals, strict=True):
            self._faces.append((corners, normal, colour, 0, self._layer, self._centre))

    def panels(
        self, sides: tuple[int, ...], across: Extent, up: Extent, colour: Colour, count: int = 1
    ) -> None:
        """Paints on the last block: `across` and `up` are shares of each of `count` equal bays of a side."""
        u = ((np.arange(count)[:, None] + np.array(across)[[0, 1, 1, 0]]) / count)[..., None]
        v = np.array(up)[[0, 0, 1, 1], None]
        weights = np.concatenate([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=2)
        for side in sides:
            for corners in weights @ self._sides[side]:
                self._faces.append((corners, self._normals[side], colour, 0, self._layer, self._centre))

    def rod(self, start: Point, end: Point, radius: float, colour: Colour, normal: Floats = _UP) -> None:
        corners = np.array([start, start, end, end], float)
        self._faces.append((corners, normal, colour, radius, self._layer, (corners[0] + corners[3]) / 2))

    def ball(self, centre: Point, radius: float, colour: Colour, normal: Floats = _UP) -> None:
        self.rod(centre, centre, radius, colour, normal)

    def build(self) -> Mesh:
        return Mesh(*(np.array(column, float) for column in zip(*self._faces, strict=True)))


@dataclass(frozen=True)
class Solid:
    """A mesh standing in the world, as one camera sees it."""

    mesh: Mesh
    origin: Floats  # (3,)
    rotation: Floats  # (3, 3), for row vectors
    points: Floats  # (4N, 3) in the world
    pixels: Floats  # (4N, 2)
    scale: float  # pixels per metre
    box: Floats  # xyxy, not clipped to the picture

    @classmethod
    def place(cls, mesh: Mesh, camera: Camera, x: float, y: float, heading: float = 0) -> Self:
        cos, sin = np.cos(heading), np.sin(heading)
        origin, rotation = np.array([x, y, 0]), np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        points = mesh.corners.reshape(-1, 3) @ rotation + origin
        pixels, scales = camera.project(points)
        reach = mesh.radii.repeat(4) * scales[0]
        across, down = pixels.T
        box = [(across - reach).min(), (down - reach).min(), (across + reach).max(), (down + reach).max()]
        return cls(mesh, origin, rotation, points, pixels, float(scales[0]), np.array(box))
