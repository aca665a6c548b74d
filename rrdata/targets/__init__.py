"""What a detector is trained to output for a sample."""

from rrdata.targets.anchors import AnchorTargets
from rrdata.targets.heatmap import HeatmapTargets

Targets = HeatmapTargets | AnchorTargets
