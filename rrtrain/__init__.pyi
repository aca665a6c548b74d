from .inference import Detections as Detections
from .inference import Detector as Detector
from .inference import load as load
