"""The drone's pinhole camera. The world is in metres with z up; streets run along x and y."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bytes = NDArray[np.uint8]
WIDTH, HEIGHT = 960, 540


@dataclass(frozen=True)
class Camera:
    position: Floats  # (3,)
    matrix: Floats  # (3, 3): from an offset from `position` to homogeneous pixels
    focal: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        """Looks near the origin, askew to both streets so that traffic shows its side."""
        pitch = np.radians(rng.uniform(32, 43))
        heading = np.radians(rng.uniform(20, 70) + 90 * rng.integers(4))
        # The lens follows the pitch, so that the bottom row is always about twice as near as the top row.
        focal = HEIGHT / 2 / (rng.uniform(0.3, 0.34) * np.tan(pitch))
        pixels_per_metre = rng.uniform(11, 12.2)
        forward = np.array([np.cos(heading) * np.cos(pitch), np.sin(heading) * np.cos(pitch), -np.sin(pitch)])
        right = np.array([np.sin(heading), -np.cos(heading), 0])
        lens = np.array([[focal, 0, WIDTH / 2], [0, focal, HEIGHT / 2], [0, 0, 1]])
        position = np.append(rng.uniform(-11, 11, 2), 0) - forward * focal / pixels_per_metre
        return cls(position, lens @ np.array([right, np.cross(forward, right), forward]), focal)

    @property
    def homography(self) -> Floats:
        """From the ground plane to pixels."""
        return np.column_stack([self.matrix[:, :2], -self.matrix @ self.position])

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """Pixels (N, 2) and pixels per metre (N,) of points (N, 3), or of ground points (N, 2)."""
        seen = points @ self.matrix.T[: points.shape[1]] - self.matrix @ self.position
        depth = np.maximum(seen[:, 2], 1)
        return seen[:, :2] / depth[:, None], self.focal / depth

    def sees(self, points: Floats, margin: float = 0) -> NDArray[np.bool_]:
        """Which points are in the picture, or within about `margin` metres of it."""
        pixels, scale = self.project(points)
        centre = np.array([WIDTH, HEIGHT]) / 2
        return np.all(np.abs(pixels - centre) < centre + margin * np.minimum(scale, 20)[:, None], axis=1)

    def ground_bounds(self) -> tuple[Floats, Floats]:
        """The least and greatest (x, y) of the ground in view."""
        corners = np.array([[x, y, 1] for x in (0, WIDTH) for y in (0, HEIGHT)])
        points = corners @ np.linalg.inv(self.homography).T
        points = points[:, :2] / points[:, 2:]
        return points.min(axis=0) - 1, points.max(axis=0) + 1
