"""Re-regression's box coding. Sizes count as `x2 - x1 + 1`, and `decode` is the exact inverse of `encode`."""

import torch
from torch import Tensor

_MAX_LOG_GROWTH = 4.0


def encode(proposals: Tensor, targets: Tensor) -> Tensor:
    """The deltas that take xyxy `proposals` to their `targets`."""
    (centres, sizes), (target_centres, target_sizes) = _split(proposals), _split(targets)
    return torch.cat([(target_centres - centres) / sizes, (target_sizes / sizes).log()], dim=-1)


def decode(proposals: Tensor, deltas: Tensor) -> Tensor:
    """The xyxy boxes that `deltas` make of `proposals`."""
    centres, sizes = _split(proposals)
    centres = centres + deltas[..., :2] * sizes
    halves = (sizes * deltas[..., 2:].clamp(max=_MAX_LOG_GROWTH).exp() - 1).clamp(min=0) / 2
    return torch.cat([centres - halves, centres + halves], dim=-1)


def _split(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2] + 1
