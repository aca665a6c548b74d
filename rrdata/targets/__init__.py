"""What a detector is trained to output for a sample."""

from rrdata.targets.anchors import AnchorMatches, AnchorTargets
from rrdata.targets.heatmap import HeatmapTargets
from rrdata.targets.unlabelled import mark_unlabelled

Targets = HeatmapTargets | AnchorTargets

__all__ = ["AnchorMatches", "AnchorTargets", "HeatmapTargets", "Targets", "mark_unlabelled"]
