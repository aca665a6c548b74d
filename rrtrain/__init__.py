"""RRNet training, evaluation and prediction on top of rrdata."""

from typing import TYPE_CHECKING

from rrdata.lazy import lazy_exports

if TYPE_CHECKING:
    from rrtrain.detector import Detections as Detections
    from rrtrain.detector import Detector as Detector
    from rrtrain.detector import load as load

_MODULES = {"Detections": "detector", "Detector": "detector", "load": "detector"}
__all__ = list(_MODULES)
__getattr__ = lazy_exports(__name__, _MODULES)
