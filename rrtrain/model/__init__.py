"""RRNet: a dense first stage, proposals and re-regression, with their losses."""

from rrtrain.model import deltas
from rrtrain.model.decoding import decode_heatmaps
from rrtrain.model.folding import folded
from rrtrain.model.layers import STRIDE
from rrtrain.model.losses import LOSSES, focal_loss, heatmap_losses, rrnet_losses
from rrtrain.model.proposals import final_detections, hard_nms
from rrtrain.model.rrnet import Candidates, Outputs, RRNet
from rrtrain.model.targets import box_targets

__all__ = [
    "LOSSES",
    "STRIDE",
    "Candidates",
    "Outputs",
    "RRNet",
    "box_targets",
    "decode_heatmaps",
    "deltas",
    "final_detections",
    "focal_loss",
    "folded",
    "hard_nms",
    "heatmap_losses",
    "rrnet_losses",
]
