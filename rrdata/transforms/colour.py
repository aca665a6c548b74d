"""Changes of colour, as one matrix that is applied when the window is rendered."""

import math
from dataclasses import dataclass

import numpy as np

from rrdata.geometry import Floats
from rrdata.imaging import Recolour
from rrdata.sample import Sample
from rrdata.transforms.base import Transform, require_probability
from rrdata.utils import InputError

_TO_GREY = np.tile([0.299, 0.587, 0.114], (3, 1))  # ITU-R BT.601
_ABOUT_GREY = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)  # the cross product with that axis
_SAME = np.eye(3)
_TURNING = np.dstack([_SAME, _ABOUT_GREY, _ABOUT_GREY @ _ABOUT_GREY])  # the terms of Rodrigues' formula
_PIVOT = 114  # contrast turns about ImageNet's mean grey, since the picture's own would need its pixels


def colour_matrix(brightness: float, contrast: float, saturation: float, hue: float) -> Floats:
    """(3, 4) for three factors, where 1 changes nothing, and a `hue` shift in turns. Grey stays grey."""
    angle, gain = 2 * math.pi * hue, brightness * contrast
    turn = np.array([1, math.sin(angle), 1 - math.cos(angle)])
    matrix = np.full((3, 4), brightness * (1 - contrast) * _PIVOT, np.float64)
    matrix[:, :3] = gain * (saturation * _SAME + (1 - saturation) * _TO_GREY) @ (_TURNING @ turn)
    return matrix


@dataclass(frozen=True)
class ColorJitter(Transform):
    """Change the colours at random. It renders nothing, so it costs the same anywhere in a recipe.

    Args:
        brightness: its factor is drawn uniformly from 1 - this to 1 + this.
        contrast: likewise.
        saturation: likewise.
        hue: the largest shift either way, in turns of the colour wheel; at most 0.5.
        p: how often it changes anything.
    """

    brightness: float = 0.25
    contrast: float = 0.15
    saturation: float = 0.3
    hue: float = 0.015
    p: float = 1.0

    def __post_init__(self) -> None:
        for name in ("brightness", "contrast", "saturation", "p"):
            require_probability(name, getattr(self, name))
        if not 0 <= self.hue <= 0.5:
            raise InputError(f"hue must be between 0 and 0.5, not {self.hue}")

    def apply(self, sample: Sample, rng: np.random.Generator) -> Sample:
        if rng.random() >= self.p:
            return sample
        limits = self.brightness, self.contrast, self.saturation, self.hue
        brightness, contrast, saturation, hue = (limit * (2 * rng.random() - 1) for limit in limits)
        layer = Recolour(colour_matrix(1 + brightness, 1 + contrast, 1 + saturation, hue), sample.unpadded)
        return sample.edited(canvas=sample.canvas.with_layer(layer))
