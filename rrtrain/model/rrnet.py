"""The whole network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rrtrain.config import HOURGLASS, ModelSettings, ProposalSettings
from rrtrain.model import deltas
from rrtrain.model.heads import DenseHeads, OffsetHead, ReRegression
from rrtrain.model.hourglass import Hourglass
from rrtrain.model.layers import STRIDE, Backbone
from rrtrain.model.proposals import Proposals, survivors

_MAX_CELLS = 1024  # RoIAlign's work grows with a box's size, so a diverging net must not propose huge ones


class StackMaps(NamedTuple):
    features: Tensor  # (B, channels, H, W)
    logits: Tensor  # (B, classes, H, W)
    sizes: Tensor  # (B, 2, H, W)


class Outputs(NamedTuple):
    """What the losses need; the lists have an entry for each stack."""

    logits: list[Tensor]
    sizes: list[Tensor]  # (B, N, 2) at the objects' cells
    offsets: list[Tensor]
    proposals: Proposals
    deltas: Tensor  # (B, K, 4)


class TileDetections(NamedTuple):
    """Detections in one image; boxes are xyxy pixels."""

    stage1_boxes: Tensor
    boxes: Tensor
    scores: Tensor
    labels: Tensor


class DenseNetwork(nn.Module):
    """The part with fixed shapes and no data-dependent step, which is the part that is compiled."""

    def __init__(self, backbone: Backbone, classes: int, settings: ModelSettings) -> None:
        super().__init__()
        self.backbone = backbone
        self.heads = nn.ModuleList(
            DenseHeads(backbone.channels, classes, settings) for _ in range(backbone.stacks)
        )

    def forward(self, images: Tensor, last_only: bool = False) -> list[StackMaps]:
        maps = self.backbone(images)
        first = len(maps) - 1 if last_only else 0
        return [StackMaps(maps[stack], *self.heads[stack](maps[stack])) for stack in range(first, len(maps))]


class RRNet(nn.Module):
    def __init__(self, classes: int, settings: ModelSettings, proposals: ProposalSettings) -> None:
        super().__init__()
        backbone = _backbone(settings)
        self.log_sizes, self.proposal_settings = settings.log_sizes, proposals
        self.dense = DenseNetwork(backbone, classes, settings)
        self.offsets = nn.ModuleList(
            OffsetHead(backbone.channels, settings.width) for _ in range(backbone.stacks)
        )
        self.refine = ReRegression(backbone.channels)

    def forward(self, images: Tensor, cells: Tensor) -> Outputs:
        """Both stages on (B, 3, H, W) uint8 images whose objects are at the (B, N) flat cells."""
        stacks = self.dense(self.dense.backbone.normalize(images))
        last = stacks[-1]
        proposals = self.propose(last, last.logits, self.proposal_settings.training_candidates)
        return Outputs(
            [stack.logits for stack in stacks],
            [_at_cells(stack.sizes, cells) for stack in stacks],
            [head(stack.features, cells) for head, stack in zip(self.offsets, stacks, strict=True)],
            proposals,
            self.refine(last.features, proposals.boxes),
        )

    def detect(
        self, image: Tensor, window: tuple[slice, slice], peaks_only: bool, min_score: float
    ) -> TileDetections:
        """Detections in a (1, 3, H, W) uint8 image, centred in the window of rows and columns of cells."""
        (maps,) = self.dense(self.dense.backbone.normalize(image), last_only=True)
        allowed = torch.zeros_like(maps.logits, dtype=torch.bool)
        allowed[(..., *window)] = True
        if peaks_only:
            allowed &= maps.logits == functional.max_pool2d(maps.logits, 3, stride=1, padding=1)
        proposals = self.propose(
            maps, maps.logits.where(allowed, -torch.inf), self.proposal_settings.candidates
        )
        keep = proposals.valid & (proposals.scores >= min_score)
        cells = proposals.boxes[keep]
        refined = deltas.decode(cells * STRIDE, self.refine(maps.features, cells[None])[0])
        return TileDetections(cells * STRIDE, refined, proposals.scores[keep], proposals.labels[keep])

    @torch.no_grad()
    def propose(self, maps: StackMaps, logits: Tensor, count: int) -> Proposals:
        """Boxes at the `count` highest logits, after NMS. They are cut off from the graph."""
        _, classes, height, width = logits.shape
        top, places = logits.flatten(1).topk(min(count, classes * height * width))
        labels, cells = places // (height * width), places % (height * width)
        offsets = self.offsets[-1](maps.features, cells).nan_to_num().clamp(-_MAX_CELLS, _MAX_CELLS)
        centres = torch.stack([cells % width, cells // width], dim=-1) + offsets
        sizes = _at_cells(maps.sizes, cells)
        halves = (sizes.exp() if self.log_sizes else sizes).nan_to_num().clamp(0, _MAX_CELLS) / 2
        boxes = torch.cat([centres - halves, centres + halves], dim=-1)
        return survivors(boxes, top.sigmoid().nan_to_num(), labels, self.proposal_settings)


def _backbone(settings: ModelSettings) -> Backbone:
    if settings.backbone == HOURGLASS:
        return Hourglass(settings.stacks)
    from rrtrain.model.timm_backbone import TimmBackbone

    return TimmBackbone(settings)


def _at_cells(maps: Tensor, cells: Tensor) -> Tensor:
    """(B, N, C) from (B, C, H, W)."""
    return maps.flatten(2).transpose(1, 2).gather(1, cells[..., None].expand(-1, -1, maps.shape[1]))
