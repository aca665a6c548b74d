"""A trained detector, its evaluation, and prediction on files."""

from rrtrain.inference.detector import Detector, load
from rrtrain.inference.evaluation import Evaluation, evaluate, inherited_map, require_same_classes
from rrtrain.inference.prediction import predict_files, result_ids

__all__ = [
    "Detector",
    "Evaluation",
    "evaluate",
    "inherited_map",
    "load",
    "predict_files",
    "require_same_classes",
    "result_ids",
]
