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
        scores = soft_nms_op(boxes.view(-1, 4), scores.flatten(), groups, torch.tensor(_SOFT_FLOOR)).view(
            batch, count
        )
        keep = scores > 0
    else:
        keep = hard_nms(boxes.view(-1, 4), scores.flatten(), groups, settings.nms_iou).view(batch, count)

    slots, kept = torch.arange(count, device=boxes.device), keep.sum(dim=1, keepdim=True)
    order = (~keep).byte().argsort(dim=1, stable=True).gather(1, slots % kept.clamp(min=1))
    return Proposals(boxes[images, order], scores.gather(1, order), labels.gather(1, order), slots < kept)


def hard_nms(boxes: Tensor, scores: Tensor, groups: Tensor, iou: float) -> Tensor:
    """(N,) flags of the boxes that NMS keeps. torchvision's `batched_nms` would loop over the groups.

    Args:
        boxes: (N, 4) xyxy.
        scores: (N,) confidences.
        groups: (N,) integers; a box suppresses only those of its own group.
        iou: the overlap above which it does.
    """
    keep = torch.zeros_like(groups, dtype=torch.bool)
    if boxes.shape[0] == 0:
        return keep
    # In doubles, since moving the groups apart would cost float32 its fractions of a cell.
    apart = boxes.double() + groups[:, None] * (boxes.max() - boxes.min() + 1).double()
    return keep.index_fill_(0, nms(apart, scores.double(), iou), True)


def final_detections(
    boxes: Tensor, scores: Tensor, labels: Tensor, size: Tensor, min_score: Tensor, cap: int
) -> tuple[Tensor, Tensor, Tensor]:
    """One image's boxes, scores and labels after clipping and soft-NMS, most confident first.

    Args:
        boxes: (N, 4) xyxy pixels.
        scores: (N,) confidences.
        labels: (N,) classes.
        size: the image's width and height.
        min_score: the lowest confidence that is kept.
        cap: the most detections that are kept.
    """
    boxes = boxes.clamp(min=0).minimum(size.repeat(2))
    has_area = (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])
    scores = soft_nms_op(boxes, scores * has_area, labels, min_score)
    order = scores.argsort(descending=True, stable=True)[: torch.sym_min(cap, scores.shape[0])]
    order = order[scores[order] > 0]
    return boxes[order], scores[order], labels[order]


@torch.library.custom_op("rrtrain::soft_nms", mutates_args=())
def soft_nms_op(boxes: Tensor, scores: Tensor, groups: Tensor, min_score: Tensor) -> Tensor:
    """`soft_nms` as a torch operator, so that an exported graph can hold it."""
    arrays = [tensor.cpu().numpy() for tensor in (boxes, scores, groups)]
    return scores.new_tensor(soft_nms(arrays[0], arrays[1], arrays[2], min_score.item()))


@soft_nms_op.register_fake
def _soft_nms_shape(boxes: Tensor, scores: Tensor, groups: Tensor, min_score: Tensor) -> Tensor:
    return torch.empty_like(scores)
