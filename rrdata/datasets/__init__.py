"""A split as a sequence of samples; surveying it; preparing its caches."""

from rrdata.datasets.dataset import Dataset
from rrdata.datasets.opening import AnyPath, open_dataset, open_split, with_roadmaps
from rrdata.datasets.preparing import prepare_roads
from rrdata.datasets.records import Records
from rrdata.datasets.surveying import Survey, survey

__all__ = [
    "AnyPath",
    "Dataset",
    "Records",
    "Survey",
    "open_dataset",
    "open_split",
    "prepare_roads",
    "survey",
    "with_roadmaps",
]
