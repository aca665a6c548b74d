from .inference import Detector as Detector
from .inference import load as load
from .model import decode_heatmaps as decode_heatmaps
from .scoring import Detections as Detections
from .scoring import compare as compare
from .scoring import score as score

__version__: str
from .model import focal_loss as focal_loss
from .model import heatmap_losses as heatmap_losses
