"""Suppressing overlapping candidates, for a whole batch at once and with shapes that never change."""

from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import nms

from rrdata.geometry import soft_nms
from rrtrain.config import ProposalSettings

_SOFT_FLOOR = 0.001


class Proposals(NamedTuple):
    boxes: Tensor  # (B, K, 4) xyxy in cells
    scores: Tensor  # (B, K)
    labels: Tensor  # (B, K)
    valid: Tensor  # (B, K); the rest repeat valid ones, so that batch statistics see only survivors


def survivors(boxes: Tensor, scores: Tensor, labels: Tensor, settings: ProposalSettings) -> Proposals:
    """The (B, K) candidates after NMS, in their order, with survivors first."""
    batch, count = scores.shape
    images = torch.arange(batch, device=boxes.device).view(-1, 1)
    groups = (labels * (settings.nms != "agnostic") * batch + images).flatten()
    if settings.nms == "soft":
        arrays = [tensor.cpu().numpy() for tensor in (boxes.view(-1, 4), scores.flatten(), groups)]
        scores = scores.new_tensor(soft_nms(arrays[0], arrays[1], arrays[2], _SOFT_FLOOR)).view(batch, count)
        keep = scores > 0
    else:
        keep = hard_nms(boxes.view(-1, 4), scores.flatten(), groups, settings.nms_iou).view(batch, count)

    slots, kept = torch.arange(count, device=boxes.device), keep.sum(dim=1, keepdim=True)
    order = (~keep).byte().argsort(dim=1, stable=True).gather(1, slots % kept.clamp(min=1))
    return Proposals(boxes[images, order], scores.gather(1, order), labels.gather(1, order), slots < kept)


def hard_nms(boxes: Tensor, scores: Tensor, groups: Tensor, iou: float) -> Tensor:
    """(N,) flags. torchvision's `batched_nms` would loop over the groups for large inputs."""
    keep = torch.zeros_like(groups, dtype=torch.bool)
    if not len(boxes):
        return keep
    # In doubles, since moving the groups apart would cost float32 its fractions of a cell.
    apart = boxes.double() + groups[:, None] * (boxes.max() - boxes.min() + 1).double()
    return keep.index_fill_(0, nms(apart, scores.double(), iou), True)
