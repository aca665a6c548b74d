"""Samples stacked into tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, overload

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rrdata.imaging import MEAN_COLOUR
from rrdata.sample import Sample
from rrdata.targets import AnchorMatches, AnchorTargets, HeatmapTargets, Targets, mark_unlabelled
from rrdata.utils import InputError


@dataclass(frozen=True)
class _Stack:
    """B images. Per-object tensors are padded with zeros to the longest, N; `valid` marks real rows."""

    images: Tensor  # (B, 3, H, W) uint8 RGB, channels last in memory
    boxes: Tensor  # (B, N, 4) float32 xyxy pixels
    labels: Tensor  # (B, N) int64
    valid: Tensor  # (B, N) bool
    pasted: Tensor  # (B, N) bool
    unlabelled: Tensor  # (B, H / stride, W / stride) bool, at the targets' finest stride
    names: list[str]

    def __len__(self) -> int:
        return len(self.names)

    def to(self, device: torch.device | str, non_blocking: bool = False) -> Self:
        """A copy on `device`; `non_blocking` is as for a tensor."""
        return self.map(lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> Self:
        """Called by a DataLoader with `pin_memory=True`."""
        return self.map(Tensor.pin_memory)

    def map(self, change: Callable[[Tensor], Any]) -> Self:
        """A copy with `change` applied to each tensor."""
        changed = {name: change(value) for name, value in vars(self).items() if isinstance(value, Tensor)}
        return replace(self, **changed)


@dataclass(frozen=True)
class Batch(_Stack):
    """Images with heatmap targets."""

    heatmaps: Tensor  # (B, classes, H / stride, W / stride) float32
    sizes: Tensor  # (B, N, 2) float32 width, height in cells
    offsets: Tensor  # (B, N, 2) float32 x, y in cells
    indices: Tensor  # (B, N) int64 row * columns + column


@dataclass(frozen=True)
class AnchorBatch(_Stack):
    """Images with anchor targets."""

    matches: list[AnchorMatches]  # for each stride

    def map(self, change: Callable[[Tensor], Any]) -> Self:
        """A copy with `change` applied to each tensor."""
        matches = [AnchorMatches._make(change(field) for field in level) for level in self.matches]
        return replace(super().map(change), matches=matches)


@overload
def collate(samples: Sequence[Sample], targets: HeatmapTargets | None = None) -> Batch: ...
@overload
def collate(samples: Sequence[Sample], targets: AnchorTargets) -> AnchorBatch: ...
def collate(samples: Sequence[Sample], targets: Targets | None = None) -> Batch | AnchorBatch:
    """Render, encode and stack samples. Smaller images are padded at the right and bottom.

    Args:
        samples: one or more, with one class list.
        targets: `HeatmapTargets()`, which is the default, or `AnchorTargets()`.
    """
    if not len(samples):
        raise InputError("a batch needs at least one sample")
    if len({sample.classes for sample in samples}) > 1:
        raise InputError("the samples of a batch must share one class list")
    if not isinstance(targets, Targets | None):
        raise InputError(f"targets must be HeatmapTargets() or AnchorTargets(), not {targets!r}")
    width, height = max(sample.size[0] for sample in samples), max(sample.size[1] for sample in samples)
    images = np.empty((len(samples), height, width, 3), np.uint8)
    for image, sample in zip(images, samples, strict=True):
        if sample.size != (width, height):
            image[:] = MEAN_COLOUR
        sample.render_into(image[: sample.size[1], : sample.size[0]])
    counts = np.array([len(sample.boxes) for sample in samples])
    valid = np.arange(counts.max()) < counts[:, None]

    def padded(rows: list[NDArray[Any]]) -> Tensor:
        joined = np.concatenate(rows)
        array = np.zeros(valid.shape + joined.shape[1:], joined.dtype)
        array[valid] = joined
        return torch.from_numpy(array)

    targets = targets or HeatmapTargets()
    stride = min(targets.strides) if isinstance(targets, AnchorTargets) else targets.stride
    unlabelled = np.zeros((len(samples), -(-height // stride), -(-width // stride)), bool)
    for sample, cells in zip(samples, unlabelled, strict=True):
        mark_unlabelled(sample, stride, cells)

    stack = _Stack(
        images=torch.from_numpy(images).permute(0, 3, 1, 2),
        boxes=padded([sample.boxes for sample in samples]),
        labels=padded([sample.labels for sample in samples]),
        valid=torch.from_numpy(valid),
        pasted=padded([sample.pasted for sample in samples]),
        unlabelled=torch.from_numpy(unlabelled),
        names=[sample.name for sample in samples],
    )
    if isinstance(targets, AnchorTargets):
        matches = [AnchorMatches._make(map(torch.tensor, level)) for level in targets(samples)]
        return AnchorBatch(**vars(stack), matches=matches)

    heatmaps = np.zeros((len(samples), *targets.shape(samples[0], (width, height))), np.float32)
    encoded = [targets.draw(sample, heatmap) for sample, heatmap in zip(samples, heatmaps, strict=True)]
    return Batch(
        **vars(stack),
        heatmaps=torch.from_numpy(heatmaps),
        sizes=padded([target.sizes for target in encoded]),
        offsets=padded([target.offsets for target in encoded]),
        indices=padded([target.indices for target in encoded]),
    )
