"""The whole network."""

from collections.abc import Callable
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from rrtrain.config import HOURGLASS, ModelSettings, ProposalSettings
from rrtrain.model import deltas
from rrtrain.model.decoding import at_cells, boxes_at, local_maxima, top_cells
from rrtrain.model.heads import DenseHeads, OffsetHead, Refinement, ReRegression
from rrtrain.model.hourglass import Hourglass
from rrtrain.model.layers import STRIDE, Backbone
from rrtrain.model.proposals import Proposals, survivors

_WORTH_RESCORING = 0.01
_STAGE2_SHARE = 0.6  # in the geometric mean of the two stages' scores; 0.5 to 0.75 do equally well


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
    deltas: Tensor  # these two are stage 2's `Refinement`
    qualities: Tensor


class Candidates(NamedTuple):
    """K places for detections in each of B images. An unused place scores 0."""

    stage1_boxes: Tensor  # (B, K, 4) xyxy pixels
    stage1_scores: Tensor  # (B, K)
    boxes: Tensor  # (B, K, 4)
    scores: Tensor  # (B, K)
    labels: Tensor  # (B, K)


class DenseNetwork(nn.Module):
    """The part with fixed shapes and no data-dependent step, which is the part that is compiled."""

    def __init__(self, backbone: Backbone, classes: int, settings: ModelSettings) -> None:
        super().__init__()
        self.backbone = backbone
        self.heads = nn.ModuleList(
            DenseHeads(backbone.channels, classes, settings) for _ in range(backbone.stacks)
        )

    def forward(self, images: Tensor) -> list[StackMaps]:
        stacks = zip(self.backbone(images), self.heads, strict=True)
        return [StackMaps(features, *heads(features)) for features, heads in stacks]


class RRNet(nn.Module):
    """Both stages.

    Args:
        classes: how many there are.
        settings: the backbone and the heads.
        proposals: how many boxes pass from the first stage to the second, and how they are suppressed.
    """

    def __init__(self, classes: int, settings: ModelSettings, proposals: ProposalSettings) -> None:
        super().__init__()
        backbone = _backbone(settings)
        self.log_sizes, self.proposal_settings = settings.log_sizes, proposals
        self.dense = DenseNetwork(backbone, classes, settings)
        self.offsets = nn.ModuleList(
            OffsetHead(backbone.channels, settings.width) for _ in range(backbone.stacks)
        )
        self.refine = ReRegression(backbone.channels, classes if settings.rescore else 0)

    def forward(self, images: Tensor, cells: Tensor) -> Outputs:
        """For training: (B, 3, H, W) uint8 `images`, whose objects are at the (B, N) flat `cells`."""
        stacks = self.dense(self.dense.backbone.normalize(images))
        last = stacks[-1]
        sizes = [at_cells(stack.sizes, cells) for stack in stacks]
        # Before the proposals: older autocasts keep a weight's first cast, even one made with no gradient.
        offsets = [head(stack.features, cells) for head, stack in zip(self.offsets, stacks, strict=True)]
        proposals = self.propose(last, last.logits, self.proposal_settings.training_candidates)
        return Outputs(
            [stack.logits for stack in stacks],
            sizes,
            offsets,
            proposals,
            *self.refine(last.features, proposals.boxes),
        )

    def detect(
        self, images: Tensor, windows: Tensor, peaks_only: bool, min_score: float | Tensor
    ) -> Candidates:
        """Both stages, for inference. No shape depends on what the images show.

        Args:
            images: (B, 3, H, W) uint8 RGB.
            windows: (B, 4) xyxy pixels; only cells that touch its window propose a box in an image.
            peaks_only: whether only local maxima of the heatmap do.
            min_score: the lowest confidence that is wanted. Some lower ones may be given too.
        """
        features = self.dense.backbone(self.dense.backbone.normalize(images))[-1]
        heads = cast(DenseHeads, self.dense.heads[-1])
        logits = heads.logits(features).contiguous()
        logits = local_maxima(logits) if peaks_only else logits
        left, top, right, bottom = windows.T[..., None, None, None]
        ys, xs = (torch.arange(length, device=images.device) * STRIDE for length in logits.shape[2:])
        owned = ((xs + STRIDE > left) & (xs < right)) & (
            (ys[:, None] + STRIDE > top) & (ys[:, None] < bottom)
        )
        boxes, scores, labels, valid = self._propose(
            features, logits.where(owned, -torch.inf), self.proposal_settings.candidates, heads.sizes_at
        )
        # Stage 2 may raise a score past a high `min_score`.
        hopeful = scores >= (_WORTH_RESCORING if self.refine.rescores else torch.inf)
        valid = valid & ((scores >= min_score) | hopeful)
        boxes = boxes * valid[..., None]  # so that RoIAlign spends no time on the rest
        refinement, final = self._refine_in_rows(features, boxes), scores
        if self.refine.rescores:
            quality = refinement.logits.gather(2, labels[..., None])[..., 0].sigmoid()
            final = scores ** (1 - _STAGE2_SHARE) * quality**_STAGE2_SHARE
        refined = deltas.decode(boxes * STRIDE, refinement.deltas)
        return Candidates(boxes * STRIDE, scores * valid, refined, final * valid, labels)

    def _refine_in_rows(self, features: Tensor, boxes: Tensor) -> Refinement:
        """`refine`, with memory read from the top down, which more than halves its time on a CPU."""
        features = features.transpose(1, 2).contiguous().transpose(1, 2)  # turns channels first, row by row
        order = boxes[..., 1:2].argsort(dim=1, stable=True)
        found = torch.cat(self.refine(features, boxes.gather(1, order.expand_as(boxes))), dim=2)
        found = torch.zeros_like(found).scatter(1, order.expand_as(found), found)
        return Refinement(found[..., :4], found[..., 4:])

    def propose(self, maps: StackMaps, logits: Tensor, count: int) -> Proposals:
        """Boxes from `maps` at the `count` highest `logits`, after NMS. They are cut off from the graph."""
        with torch.no_grad():
            return self._propose(maps.features, logits, count, lambda _, cells: at_cells(maps.sizes, cells))

    def _propose(
        self, features: Tensor, logits: Tensor, count: int, sizes_at: Callable[[Tensor, Tensor], Tensor]
    ) -> Proposals:
        scores, labels, cells = top_cells(logits, count)
        sizes, offsets = sizes_at(features, cells), self.offsets[-1](features, cells)
        boxes = boxes_at(cells, logits.shape[3], sizes, offsets, self.log_sizes)
        return survivors(boxes, scores, labels, self.proposal_settings)


def _backbone(settings: ModelSettings) -> Backbone:
    if settings.backbone == HOURGLASS:
        return Hourglass(settings.stacks)
    from rrtrain.model.timm_backbone import TimmBackbone

    return TimmBackbone(settings)
