"""From CenterNet-style maps to boxes. RRNet's proposals and `decode_heatmaps` share these steps."""

from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

from rrdata.utils import InputError
from rrtrain.model.layers import STRIDE
from rrtrain.scoring import Detections

_MAX_CELLS = 1024  # RoIAlign's work grows with a box's size, so a diverging net must not propose huge ones


@torch.no_grad()
def decode_heatmaps(
    logits: Tensor,
    sizes: Tensor,
    offsets: Tensor,
    *,
    stride: int = STRIDE,
    count: int = 500,
    min_score: float = 0.01,
    peaks_only: bool = True,
    log_sizes: bool = False,
) -> list[Detections]:
    """Each image's detections, most confident first, from outputs that were trained on `HeatmapTargets`.

    The boxes are in the pixels of the network's input. They are neither clipped nor suppressed.

    Args:
        logits: (B, classes, H, W) heatmaps, before the sigmoid.
        sizes: (B, 2, H, W) widths and heights, in cells.
        offsets: (B, 2, H, W) x and y of the centre from its cell's top left corner, in cells.
        stride: the pixels to a cell's side.
        count: the most detections in an image.
        min_score: the lowest confidence that is kept.
        peaks_only: take only cells that none of their eight neighbours outscores, in place of NMS.
        log_sizes: whether `sizes` holds natural logarithms.
    """
    if logits.ndim != 4 or not sizes.shape == offsets.shape == (len(logits), 2, *logits.shape[2:]):
        shapes = ", ".join(str(tuple(maps.shape)) for maps in (logits, sizes, offsets))
        raise InputError(f"expected (B, classes, H, W) logits, (B, 2, H, W) sizes and offsets, not {shapes}")
    scores, labels, cells = top_cells(local_maxima(logits.float()) if peaks_only else logits.float(), count)
    picked = at_cells(sizes, cells).float(), at_cells(offsets, cells).float()
    boxes = boxes_at(cells, logits.shape[3], *picked, log_sizes) * stride
    arrays = (field.cpu().numpy() for field in (boxes, scores, labels))
    # A cell that is no peak scores exactly 0.
    return [Detections(*image).above(max(min_score, 1e-30)) for image in zip(*arrays, strict=True)]


def local_maxima(logits: Tensor) -> Tensor:
    """The logits, with minus infinity wherever one of the eight neighbours is higher."""
    # On a CPU, max_pool2d takes several times as long as these shifted maxima.
    around = functional.pad(logits, (1, 1, 1, 1), value=-torch.inf)
    around = reduce(torch.maximum, (around[..., :-2, :], around[..., 1:-1, :], around[..., 2:, :]))
    around = reduce(torch.maximum, (around[..., :-2], around[..., 1:-1], around[..., 2:]))
    return logits.where(logits == around, -torch.inf)


def top_cells(logits: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The (B, K) scores, labels and flat cell indices of the `count` highest logits."""
    _, classes, height, width = logits.shape
    top, places = logits.flatten(1).topk(torch.sym_min(count, classes * height * width))
    return top.sigmoid().nan_to_num(), *divide(places, height * width)


def at_cells(maps: Tensor, cells: Tensor) -> Tensor:
    """(B, N, C) from (B, C, H, W), at the (B, N) flat cell indices."""
    return maps.flatten(2).transpose(1, 2).gather(1, cells[..., None].expand(-1, -1, maps.shape[1]))


def boxes_at(cells: Tensor, width: int, sizes: Tensor, offsets: Tensor, log_sizes: bool) -> Tensor:
    """(B, K, 4) xyxy in cells, from the (B, K, 2) sizes and offsets at flat cells of maps `width` wide."""
    corners = torch.stack(divide(cells, width)[::-1], dim=-1)
    centres = corners + offsets.nan_to_num().clamp(-_MAX_CELLS, _MAX_CELLS)
    halves = (sizes.exp() if log_sizes else sizes).nan_to_num().clamp(0, _MAX_CELLS) / 2
    return torch.cat([centres - halves, centres + halves], dim=-1)


def divide(indices: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """Quotients and remainders. The ONNX exporter cannot translate `%` by a size that varies."""
    quotients = indices // length
    return quotients, indices - quotients * length
