"""A split as a sequence of samples; surveying it; preparing its caches."""

from rrdata.datasets.dataset import AnyPath, Dataset, open_dataset, with_roadmaps
from rrdata.datasets.preparing import prepare_roads
from rrdata.datasets.surveying import Survey, survey

__all__ = ["AnyPath", "Dataset", "Survey", "open_dataset", "prepare_roads", "survey", "with_roadmaps"]
