from .inference import Detector as Detector
from .inference import load as load
from .scoring import Detections as Detections

__version__: str
