from .datasets import Dataset as Dataset
from .datasets import open_dataset as open_dataset
from .export import export_dataset as export_dataset
from .fillduck import FillDuck as FillDuck
from .loading import AnchorBatch as AnchorBatch
from .loading import Batch as Batch
from .loading import Loader as Loader
from .loading import collate as collate
from .loading import make_loader as make_loader
from .loading import train_recipe as train_recipe
from .sample import Sample as Sample
from .targets import AnchorTargets as AnchorTargets
from .targets import HeatmapTargets as HeatmapTargets
from .tools import check_dataset as check_dataset
from .transforms import Compose as Compose
from .transforms import HorizontalFlip as HorizontalFlip
from .transforms import MaskIgnore as MaskIgnore
from .transforms import MultiScale as MultiScale
from .transforms import Normalize as Normalize
from .transforms import RandomCrop as RandomCrop
from .utils import InputError as InputError

__version__: str
