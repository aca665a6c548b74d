"""The recipe, or FillDuck alone, in an Ultralytics dataset. Ultralytics is AGPL, and is never imported."""

from rrdata.adapters.ultralytics.pasting import add_fillduck
from rrdata.adapters.ultralytics.recipe import map_classes, use_recipe
from rrdata.adapters.ultralytics.samples import TrainingSamples

__all__ = ["TrainingSamples", "add_fillduck", "map_classes", "use_recipe"]
