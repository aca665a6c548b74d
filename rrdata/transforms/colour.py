"""Changes of colour, as one matrix that is applied when the window is rendered."""

from dataclasses import dataclass

import numpy as np

from rrdata.geometry import Floats
from rrdata.imaging import Recolour
from rrdata.sample import Sample
from rrdata.transforms.base import Transform, require_probability
from rrdata.utils import InputError

_TO_GREY = np.tile([0.299, 0.587, 0.114], (3, 1))  # ITU-R BT.601
_ABOUT_GREY = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)  # the cross product with that axis
_PIVOT = 114  # contrast turns about ImageNet's mean grey, since the picture's own would need its pixels


def colour_matrix(brightness: float, contrast: float, saturation: float, hue: float) -> Floats:
    """(3, 4) for three factors, where 1 changes nothing, and a `hue` shift in turns. Grey stays grey."""
    angle = 2 * np.pi * hue
    rotation = np.eye(3) + np.sin(angle) * _ABOUT_GREY + (1 - np.cos(angle)) * _ABOUT_GREY @ _ABOUT_GREY
    linear = brightness * contrast * (saturation * np.eye(3) + (1 - saturation) * _TO_GREY) @ rotation
    return np.column_stack([linear, np.full(3, brightness * (1 - contrast) * _PIVOT)])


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
        changes = rng.uniform(-1, 1, 4) * (self.brightness, self.contrast, self.saturation, self.hue)
        layer = Recolour(colour_matrix(*(np.add(changes, (1, 1, 1, 0)))), sample.unpadded)
        return sample.edited(canvas=sample.canvas.with_layer(layer))
