"""RRNet: a dense first stage, proposals and re-regression, with their losses."""

from rrtrain.model import deltas
from rrtrain.model.layers import STRIDE
from rrtrain.model.losses import LOSSES, rrnet_losses
from rrtrain.model.proposals import hard_nms
from rrtrain.model.rrnet import Outputs, RRNet, TileDetections
from rrtrain.model.targets import box_targets

__all__ = [
    "LOSSES",
    "STRIDE",
    "Outputs",
    "RRNet",
    "TileDetections",
    "box_targets",
    "deltas",
    "hard_nms",
    "rrnet_losses",
]
