"""The whole recipe, in place of Ultralytics' own augmentation."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from rrdata.adapters.classes import CallerClasses
from rrdata.adapters.draws import Draws
from rrdata.adapters.paster import announce
from rrdata.adapters.ultralytics.samples import TrainingSamples, as_shares, class_names, require_unhooked
from rrdata.datasets import AnyPath
from rrdata.fillduck import default_fillduck
from rrdata.loading import DataConfig, fixed_size_recipe, updated
from rrdata.transforms import Compose, Mosaic
from rrdata.utils import InputError, compile_all


def use_recipe(
    dataset: Any,
    *,
    class_map: Mapping[str, str] | None = None,
    roadmaps: AnyPath | None = None,
    **settings: Any,
) -> int:
    """Make a dataset give the recipe's crops, `imgsz` pixels square, of photos at the working scale.

    Ultralytics' own augmentation no longer runs, but `close_mosaic` ends the mosaics as usual.

    Args:
        dataset: an Ultralytics YOLO or RT-DETR training dataset.
        class_map: as for `rrdata.open_dataset`. Call `map_classes` on the validation dataset too.
        roadmaps: as for `TrainingSamples`.
        settings: any key of a config's [recipe] table but `crop`, such as `weights={"bicycle": 8}`.

    Returns:
        The `imgsz` at which to validate and predict, so that objects are as large as in training.
    """
    samples = TrainingSamples(dataset, class_map, roadmaps)
    require_unhooked(dataset)
    if dataset.rect or "crop" in settings or not isinstance(dataset.imgsz, int):
        raise InputError(
            "the recipe's crops are imgsz pixels square, so it takes neither rect=True nor crop="
        )
    changes = {f"recipe.{key}": value for key, value in (settings | {"crop": dataset.imgsz}).items()}
    chosen = updated(DataConfig(), changes).recipe
    announce(f"preparing {len(samples)} photos for the recipe")
    chosen.prepare(samples)
    recipe, chosen, test_size = fixed_size_recipe(chosen, samples)
    if (pasting := default_fillduck(recipe)) and pasting.forecast:
        announce(str(pasting.forecast))
    announce(f"training at working scale {chosen.scale:g}; validate and predict with imgsz={test_size}")
    feed = _Feed(dataset, samples, recipe)
    compile_all()
    vars(dataset).update(get_image_and_label=feed, close_mosaic=feed.close_mosaic)
    dataset.transforms = dataset.transforms[-1]  # the one that makes tensors
    return test_size


def map_classes(dataset: Any, class_map: Mapping[str, str] | None = None) -> None:
    """Relabel a validation dataset, in memory, as `use_recipe` relabels the training one.

    Classes keep Ultralytics' numbers, so one that is merged, ignored or dropped is left with no objects.

    Args:
        dataset: an Ultralytics dataset.
        class_map: as for `rrdata.open_dataset`.
    """
    numbering = CallerClasses.of(class_names(dataset), class_map)
    numbers = numbering.numbers()
    for entry in dataset.labels:
        labels = numbering.table[entry["cls"].ravel().astype(np.int64)]
        entry["cls"] = numbers[labels[labels >= 0], None].astype(entry["cls"].dtype)
        entry["bboxes"] = entry["bboxes"][labels >= 0]


class _Feed:
    def __init__(self, dataset: Any, samples: TrainingSamples, recipe: Compose) -> None:
        self._dataset, self._samples, self.recipe = dataset, samples, recipe
        self._numbers, self._draws = samples.numbering.numbers(), Draws()

    def __call__(self, index: int) -> dict[str, Any]:
        sample = self.recipe(self._samples[index], self._draws.from_torch())
        item = {
            "im_file": self._dataset.im_files[index],
            "img": cv2.cvtColor(sample.image, cv2.COLOR_RGB2BGR),
            "ori_shape": sample.size[::-1],
            "resized_shape": sample.size[::-1],
            "cls": self._numbers[sample.labels, None].astype(np.float32),
            "bboxes": as_shares(sample.boxes, sample.size),
            "bbox_format": "xywh",
            "normalized": True,
        }
        return self._dataset.update_labels_info(item)

    def close_mosaic(self, hyp: Any) -> None:
        self.recipe = Compose(step for step in self.recipe.steps if not isinstance(step, Mosaic))
