"""A toolkit for drone imagery: datasets, road-aware copy-paste, targets and batches."""

from typing import TYPE_CHECKING

from rrdata.lazy import lazy_exports

if TYPE_CHECKING:
    from rrdata.batch import AnchorBatch as AnchorBatch
    from rrdata.batch import Batch as Batch
    from rrdata.batch import collate as collate
    from rrdata.checking import check_dataset as check_dataset
    from rrdata.dataset import Dataset as Dataset
    from rrdata.dataset import open_dataset as open_dataset
    from rrdata.errors import InputError as InputError
    from rrdata.export import export_dataset as export_dataset
    from rrdata.loader import Loader as Loader
    from rrdata.loader import make_loader as make_loader
    from rrdata.sample import Sample as Sample
    from rrdata.targets.anchors import AnchorTargets as AnchorTargets
    from rrdata.targets.heatmap import HeatmapTargets as HeatmapTargets
    from rrdata.transforms.compose import Compose as Compose
    from rrdata.transforms.fillduck.transform import FillDuck as FillDuck
    from rrdata.transforms.geometry import HorizontalFlip as HorizontalFlip
    from rrdata.transforms.geometry import MultiScale as MultiScale
    from rrdata.transforms.geometry import RandomCrop as RandomCrop
    from rrdata.transforms.ignore import MaskIgnore as MaskIgnore
    from rrdata.transforms.normalize import Normalize as Normalize
    from rrdata.transforms.recipes import train_recipe as train_recipe

_MODULES = {
    "AnchorBatch": "batch",
    "AnchorTargets": "targets.anchors",
    "check_dataset": "checking",
    "export_dataset": "export",
    "Batch": "batch",
    "collate": "batch",
    "Dataset": "dataset",
    "open_dataset": "dataset",
    "InputError": "errors",
    "Loader": "loader",
    "make_loader": "loader",
    "Sample": "sample",
    "HeatmapTargets": "targets.heatmap",
    "Compose": "transforms.compose",
    "FillDuck": "transforms.fillduck.transform",
    "HorizontalFlip": "transforms.geometry",
    "MultiScale": "transforms.geometry",
    "RandomCrop": "transforms.geometry",
    "MaskIgnore": "transforms.ignore",
    "Normalize": "transforms.normalize",
    "train_recipe": "transforms.recipes",
}
__all__ = list(_MODULES)
__getattr__ = lazy_exports(__name__, _MODULES)
