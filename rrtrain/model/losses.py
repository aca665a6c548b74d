"""RRNet's four losses, in float32, each normalised over one device's batch."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from rrdata.loading import Batch
from rrtrain.model import deltas
from rrtrain.model.decoding import at_cells
from rrtrain.model.layers import STRIDE
from rrtrain.model.rrnet import Outputs
from rrtrain.model.targets import BoxTargets

LOSSES = ("heatmap", "size", "offset", "refine")
_MAX_LOGIT = math.log(9999)  # the paper's clamp of p to [1e-4, 1 - 1e-4], which half precision cannot hold
_MATCH_IOU = 0.5
_WORTHLESS_IOU, _PERFECT_IOU = 0.4, 0.9  # between them, quality is about the share of AP's thresholds passed


def rrnet_losses(
    outputs: Outputs,
    batch: Batch,
    boxes: BoxTargets,
    log_sizes: bool,
    refine_beta: float,
    masked: bool = False,
) -> Tensor:
    """(4,) unweighted, in the order of `LOSSES`. The first three are averaged over stacks.

    The last holds all of stage 2: its boxes and, if it rescores them, their quality.

    Args:
        outputs: the network's.
        batch: the targets.
        boxes: the cells at which sizes and offsets are taught.
        log_sizes: whether the network predicts the sizes' logarithms.
        refine_beta: of stage 2's smooth L1.
        masked: whether unlabelled cells are left out of the heatmap loss.
    """
    true_sizes = _as_predicted(boxes.sizes, log_sizes)
    per_stack = [
        [
            focal_loss(logits, batch.heatmaps, batch.unlabelled if masked else None)
            for logits in outputs.logits
        ],
        [weighted_l1(sizes, true_sizes, boxes.weights) for sizes in outputs.sizes],
        [weighted_l1(offsets, boxes.offsets, boxes.weights) for offsets in outputs.offsets],
    ]
    proposals = outputs.proposals
    refine = refine_loss(outputs.deltas, proposals.boxes * STRIDE, proposals.valid, batch.boxes, refine_beta)
    if outputs.qualities.shape[2]:
        refined = deltas.decode(proposals.boxes * STRIDE, outputs.deltas.detach())
        refine = refine + quality_loss(outputs.qualities, refined, proposals.valid, batch.boxes, batch.labels)
    return torch.stack([*(torch.stack(losses).mean() for losses in per_stack), refine])


def heatmap_losses(
    logits: Tensor, sizes: Tensor, offsets: Tensor, batch: Batch, log_sizes: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """CenterNet's heatmap, size and offset losses, unweighted. It weighs sizes in cells by 0.1.

    Args:
        logits: (B, classes, H, W), before the sigmoid.
        sizes: (B, 2, H, W) widths and heights, in cells.
        offsets: (B, 2, H, W) x and y of the centre within its cell.
        batch: the targets, on the same device.
        log_sizes: whether `sizes` are logarithms.
    """
    weights = batch.valid.float()
    return (
        focal_loss(logits, batch.heatmaps),
        weighted_l1(at_cells(sizes, batch.indices), _as_predicted(batch.sizes, log_sizes), weights),
        weighted_l1(at_cells(offsets, batch.indices), batch.offsets, weights),
    )


def _as_predicted(sizes: Tensor, log_sizes: bool) -> Tensor:
    return sizes.clamp(min=0.01).log() if log_sizes else sizes


def focal_loss(logits: Tensor, target: Tensor, unlabelled: Tensor | None = None) -> Tensor:
    """CenterNet's heatmap loss, summed and divided by the number of objects.

    Args:
        logits: (B, classes, H, W), before the sigmoid.
        target: the same shape, as `batch.heatmaps`.
        unlabelled: (B, H, W) flags, as `batch.unlabelled`, of cells that are not taught as background.
    """
    peaks = target == 1
    logits = logits.float().clamp(-_MAX_LOGIT, _MAX_LOGIT)
    wrong = logits.where(~peaks, -logits)  # the logit of the wrong answer, which gives both cases one form
    weights = (1 - target).square().square() + peaks
    if unlabelled is not None:
        weights = weights * ~unlabelled[:, None]
    return (weights * wrong.sigmoid().square() * functional.softplus(wrong)).sum() / peaks.sum().clamp(min=1)


def weighted_l1(predicted: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    return ((predicted.float() - target).abs() * weights[..., None]).sum() / (2 * weights.sum()).clamp(min=1)


def refine_loss(predicted: Tensor, proposals: Tensor, valid: Tensor, truth: Tensor, beta: float) -> Tensor:
    """Smooth L1 of (B, K, 4) deltas towards each proposal's best true box. Padding never matches."""
    truth = functional.pad(truth, (0, 0, 0, 1))  # a batch may have no object at all
    best_ious, best = _ious(proposals, truth).max(dim=2)
    matched = valid & (best_ious > _MATCH_IOU)
    wanted = deltas.encode(proposals, truth.gather(1, best[..., None].expand(-1, -1, 4)))
    errors = functional.smooth_l1_loss(predicted.float(), wanted, reduction="none", beta=beta).mean(dim=2)
    return ((errors * matched).sum(dim=1) / matched.sum(dim=1).clamp(min=1)).mean()


def quality_loss(logits: Tensor, boxes: Tensor, valid: Tensor, truth: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of (B, K, classes) logits towards each box's fit to its best true one, in that class."""
    best_ious, best = _ious(boxes, functional.pad(truth, (0, 0, 0, 1))).max(dim=2)
    quality = ((best_ious - _WORTHLESS_IOU) / (_PERFECT_IOU - _WORTHLESS_IOU)).clamp(0, 1)
    classes = torch.arange(logits.shape[2], device=logits.device)
    wanted = quality[..., None] * (functional.pad(labels, (0, 1)).gather(1, best)[..., None] == classes)
    errors = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none").sum(dim=2)
    return (errors * valid).sum() / valid.sum().clamp(min=1)


def _ious(a: Tensor, b: Tensor) -> Tensor:
    """(B, K, N) for (B, K, 4) and (B, N, 4)."""
    a, b = a[:, :, None], b[:, None]
    shared = _area(torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2]))
    return shared / (_area(a[..., 2:] - a[..., :2]) + _area(b[..., 2:] - b[..., :2]) - shared).clamp(min=1e-9)


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0].clamp(min=0) * sides[..., 1].clamp(min=0)
