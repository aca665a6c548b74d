"""CenterNet-style targets: a Gaussian at each object's centre, with its size and offset."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rrdata import geometry
from rrdata.geometry import Floats, Ints, Size
from rrdata.sample import VISDRONE_CLASSES, Sample
from rrdata.utils import InputError

_MIN_OVERLAP = 0.7


class Heatmap(NamedTuple):
    """Targets for N objects; sizes and offsets are in cells."""

    heatmap: Floats  # (classes, rows, columns) float32, exactly 1 at each centre
    sizes: Floats  # (N, 2) width, height
    offsets: Floats  # (N, 2) x, y of the centre within its cell
    indices: Ints  # (N,) row * columns + column


@dataclass(frozen=True)
class HeatmapTargets:
    """Encode a sample at `stride`. `num_classes` defaults to the sample's classes, or VisDrone's ten."""

    stride: int = 4
    num_classes: int | None = None

    def __post_init__(self) -> None:
        if self.stride < 1:
            raise InputError(f"stride must be at least 1, not {self.stride}")

    def __call__(self, sample: Sample) -> Heatmap:
        """The targets of one `sample`, as NumPy arrays."""
        return self.draw(sample, np.zeros(self.shape(sample, sample.size), np.float32))

    def shape(self, sample: Sample, size: Size) -> tuple[int, int, int]:
        """The heatmap's shape for the sample when it is padded to `size`."""
        classes = self.num_classes or len(sample.classes or VISDRONE_CLASSES)
        return classes, -(-size[1] // self.stride), -(-size[0] // self.stride)

    def draw(self, sample: Sample, heatmap: Floats) -> Heatmap:
        """Encode `sample` into a zeroed `heatmap`, such as a batch's slice."""
        classes, rows, columns = heatmap.shape
        if sample.labels.max(initial=0) >= classes:
            raise InputError(
                f"label {sample.labels.max()} needs more than {classes} heatmaps: "
                "pass HeatmapTargets(num_classes=...) or Sample(classes=...)"
            )
        boxes = sample.boxes / np.float32(self.stride)
        sizes, centres = geometry.sizes(boxes), geometry.centres(boxes)
        cells = np.minimum(np.maximum(centres, 0), (columns - 1, rows - 1)).astype(np.int64)
        peaks = zip(sample.labels.tolist(), cells.tolist(), gaussian_radii(sizes).tolist(), strict=True)
        for label, (x, y), radius in peaks:
            left, top = min(x, radius), min(y, radius)
            window = heatmap[label, y - top : y + radius + 1, x - left : x + radius + 1]
            height, width = window.shape
            bump = _gaussian(radius)[
                radius - top : radius - top + height, radius - left : radius - left + width
            ]
            np.maximum(window, bump, out=window)
        return Heatmap(
            heatmap, sizes, (centres - cells).astype(np.float32), cells[:, 1] * columns + cells[:, 0]
        )


def gaussian_radii(sizes: Floats) -> Ints:
    """CornerNet's radius. It is not the true root of the overlap equations, but published results rest on it.

    Only its third term is needed: that is below 0.14 (w + h), and the other two exceed 0.9 (w + h).
    """
    width, height = np.ceil(sizes, dtype=np.float64).T
    b, c = 2 * _MIN_OVERLAP * (width + height), 16 * _MIN_OVERLAP * (1 - _MIN_OVERLAP) * width * height
    return ((np.sqrt(b**2 + c) - b) / 2 + 1e-9).astype(np.int64)  # a whole number must not round down


@lru_cache(maxsize=128)
def _gaussian(radius: int) -> Floats:
    sigma = (2 * radius + 1) / 6
    profile = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * sigma**2))
    return np.outer(profile, profile).astype(np.float32)
