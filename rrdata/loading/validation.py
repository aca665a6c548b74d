"""Whole photos, unaugmented and in order, for scoring a detector of your own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rrdata import geometry
from rrdata.geometry import Boxes, Ints, Size, Warp
from rrdata.sample import Sample, require_samples
from rrdata.utils import InputError, in_parallel


class ValidationBatch(NamedTuple):
    """B photos. Everything but `images` is in each photo's own pixels."""

    images: Tensor  # (B, 3, H, W) uint8 RGB, times `scale`, padded at the right and bottom
    scale: float  # divide a detector's boxes by this
    names: list[str]
    sizes: list[Size]
    boxes: list[Boxes]
    labels: list[Ints]
    ignored: list[Boxes]


class ValidationLoader:
    """Each photo once, with nothing painted over. Photos are decoded ahead, on threads.

    Args:
        data: the samples, such as a validation split.
        batch_size: photos in a batch. Each is padded to the largest.
        scale: resizes every photo. Use the working scale that the detector was trained at.
        multiple: the sides of `images` are padded to a multiple of this.
    """

    def __init__(
        self, data: Sequence[Sample], batch_size: int = 1, scale: float = 1.0, multiple: int = 32
    ) -> None:
        require_samples(data)
        if batch_size < 1 or multiple < 1 or not 0 < scale < np.inf:
            raise InputError("batch_size, scale and multiple must be positive")
        self.data, self.batch_size, self.scale, self.multiple = data, batch_size, scale, multiple

    def __len__(self) -> int:
        return -(-len(self.data) // self.batch_size)

    def __iter__(self) -> Iterator[ValidationBatch]:
        return iter(in_parallel(self._batch, len(self), "validating"))

    def _batch(self, number: int) -> ValidationBatch:
        indices = range(len(self.data))[number * self.batch_size :][: self.batch_size]
        samples = [self.data[index] for index in indices]
        sizes = [geometry.scaled_size(sample.size, self.scale) for sample in samples]
        width, height = (
            -(-max(sides) // self.multiple) * self.multiple for sides in zip(*sizes, strict=True)
        )
        images = np.empty((len(samples), height, width, 3), np.uint8)
        for sample, image in zip(samples, images, strict=True):
            sample.canvas.moved(Warp(self.scale, self.scale), (width, height)).render_into(image)
        return ValidationBatch(
            images=torch.from_numpy(images).permute(0, 3, 1, 2),
            scale=self.scale,
            names=[sample.name for sample in samples],
            sizes=[sample.size for sample in samples],
            boxes=[sample.boxes for sample in samples],
            labels=[sample.labels for sample in samples],
            ignored=[sample.ignored for sample in samples],
        )
