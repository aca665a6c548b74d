"""The cells at which stage 1 is taught each object's size and offset."""

from typing import NamedTuple

import torch
from torch import Tensor

from rrdata.loading import Batch

_SIGMAS_ACROSS, _LEAST_SIGMA = 6, 0.5


class BoxTargets(NamedTuple):
    cells: Tensor  # (B, M) row * columns + column
    sizes: Tensor  # (B, M, 2) in cells
    offsets: Tensor  # (B, M, 2) from the cell's corner to the object's centre
    weights: Tensor  # (B, M); an object's sum to 1, and padding has 0


def box_targets(batch: Batch, reach: int) -> BoxTargets:
    """Each centre's cell in `batch`, and those up to `reach` away, weighted by a Gaussian of its box.

    A predicted peak often misses the centre by a cell, and the box is then read from that neighbour.
    """
    rows, columns = batch.heatmaps.shape[2:]
    along = torch.arange(-reach, reach + 1, device=batch.indices.device)
    steps = torch.stack(torch.meshgrid(along, along, indexing="xy"), dim=-1).view(-1, 2)
    x, y = batch.indices[..., None] % columns + steps[:, 0], batch.indices[..., None] // columns + steps[:, 1]
    inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
    offsets = batch.offsets[:, :, None] - steps
    sizes = batch.sizes[:, :, None].expand_as(offsets)
    distances = ((offsets - 0.5) / (sizes / _SIGMAS_ACROSS).clamp(min=_LEAST_SIGMA)).square().sum(dim=-1)
    weights = (-distances / 2).where(inside, -torch.inf).softmax(dim=-1) * batch.valid[..., None]
    fields = (y * columns + x) * inside, sizes, offsets, weights
    return BoxTargets._make(field.flatten(1, 2) for field in fields)
