"""The heads of both stages. All return float32, whatever precision they compute in."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import roi_align

from rrtrain.config import ModelSettings
from rrtrain.model.decoding import at_cells, divide
from rrtrain.model.layers import conv_bn

_QUALITY_WIDTH, _QUALITY_BIAS = 256, -3.0
_LEAST_SIZE = 0.25  # cells


class DenseHeads(nn.Module):
    """Heatmap logits, and sizes in cells or their logarithms, at every cell."""

    def __init__(self, channels: int, classes: int, settings: ModelSettings) -> None:
        super().__init__()
        width, strip = settings.width, settings.strip
        self.heatmap_hidden = nn.Conv2d(channels, width, 3, padding=1)
        self.heatmap = nn.Conv2d(width, classes, 1)
        self.size_hidden = nn.Conv2d(channels, width, 3, padding=1)
        self.width = nn.Conv2d(width, 1, (1, strip), padding="same")
        self.height = nn.Conv2d(width, 1, (strip, 1), padding="same")
        nn.init.constant_(self.heatmap.get_parameter("bias"), settings.heatmap_bias)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(features), self.sizes(features)

    def logits(self, features: Tensor) -> Tensor:
        return self.heatmap(self.heatmap_hidden(features).relu_()).float()

    def sizes(self, features: Tensor) -> Tensor:
        return self._sizes_from(self.size_hidden(features))

    def sizes_at(self, features: Tensor, cells: Tensor) -> Tensor:
        """(B, N, 2) at the (B, N) flat cell indices. With no strips to feed, no other cell is computed."""
        if self.width.kernel_size != (1, 1):
            return at_cells(self.sizes(features), cells)
        weight = self.size_hidden.weight.permute(0, 2, 3, 1).flatten(1)
        hidden = functional.linear(_neighbourhoods(features, cells), weight, self.size_hidden.bias)
        return self._sizes_from(hidden.transpose(1, 2)[..., None])[..., 0].transpose(1, 2)

    def _sizes_from(self, hidden: Tensor) -> Tensor:
        hidden = hidden.relu_()
        return torch.cat([self.width(hidden), self.height(hidden)], dim=1).float()


class OffsetHead(nn.Module):
    """The paper's 3x3 and 1x1 convolutions, evaluated only at the cells that are asked for."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(9 * channels, width)  # inputs ordered by row, column, channel
        self.offset = nn.Linear(width, 2)

    def forward(self, features: Tensor, cells: Tensor) -> Tensor:
        """(B, N, 2) at the (B, N) flat cell indices."""
        return self.offset(self.hidden(_neighbourhoods(features, cells)).relu_()).float()


class Refinement(NamedTuple):
    """What stage 2 says of (B, K) proposals."""

    deltas: Tensor  # (B, K, 4)
    logits: Tensor  # (B, K, classes): how well the refined box fits an object of each class; or (B, K, 0)


class ReRegression(nn.Module):
    """Stage 2: a 3x3 RoIAlign, a bottleneck, four deltas, and a logit for each of `classes`, if any."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        narrow = max(channels // 4, 32)
        self.bottleneck = nn.Sequential(
            conv_bn(channels, narrow, 1), conv_bn(narrow, narrow, 3), conv_bn(narrow, channels, 1, relu=False)
        )
        self.deltas = nn.Conv2d(channels, 4, 1)
        # Until it is trained, this stage leaves boxes as they are.
        for parameter in self.deltas.parameters():
            nn.init.zeros_(parameter)
        self.rescores = classes > 0
        if self.rescores:
            self.quality_hidden = nn.Linear(9 * channels + 2, _QUALITY_WIDTH)
            self.quality = nn.Linear(_QUALITY_WIDTH, classes)
            nn.init.zeros_(self.quality.weight)  # likewise, it leaves the order of the scores as it is
            nn.init.constant_(self.quality.bias, _QUALITY_BIAS)

    def forward(self, features: Tensor, boxes: Tensor) -> Refinement:
        """For (B, K, 4) xyxy boxes in cells."""
        images = (
            torch.arange(boxes.shape[0], device=boxes.device).view(-1, 1, 1).expand(-1, boxes.shape[1], 1)
        )
        rois = torch.cat([images.float(), boxes], dim=2).flatten(0, 1)
        # RoIAlign wants float32 with channels first, and would otherwise copy the features twice.
        features = features.to(torch.float32, memory_format=torch.contiguous_format)
        pooled = roi_align(features, rois, 3, aligned=False).contiguous(memory_format=torch.channels_last)
        grid = (self.bottleneck(pooled) + pooled).relu_()
        deltas = self.deltas(grid.mean(dim=(2, 3), keepdim=True)).float().view(boxes.shape)
        if not self.rescores:
            return Refinement(deltas, deltas[..., :0])
        log_sizes = (rois[:, 3:] - rois[:, 1:3] + _LEAST_SIZE).log()  # which pooling hides
        hidden = self.quality_hidden(torch.cat([grid.flatten(1), log_sizes.to(grid.dtype)], dim=1)).relu_()
        return Refinement(deltas, self.quality(hidden).float().unflatten(0, boxes.shape[:2]))


def _neighbourhoods(features: Tensor, cells: Tensor) -> Tensor:
    """(B, N, 9 * channels): the 3x3 features around each of the (B, N) flat cells, zero past the edge."""
    batch, channels, height, width = features.shape
    steps = torch.arange(-1, 2, device=cells.device)
    row, column = divide(cells[..., None, None], width)
    rows, columns = row + steps[:, None], column + steps
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    images = torch.arange(batch, device=cells.device).view(-1, 1, 1, 1)
    flat = ((images * height + rows) * width + columns) * inside
    around = features.permute(0, 2, 3, 1).reshape(-1, channels).index_select(0, flat.flatten())
    return (around * inside.reshape(-1, 1)).view(*cells.shape, 9 * channels)
