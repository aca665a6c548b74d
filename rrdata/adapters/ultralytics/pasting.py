"""FillDuck alone, ahead of Ultralytics' own augmentation."""

from pathlib import Path
from typing import Any, TypeVar, Unpack

import cv2
import numpy as np

from rrdata.adapters.paster import FillDuckOptions, Paster
from rrdata.adapters.ultralytics.samples import TrainingSamples, as_shares, require_unhooked
from rrdata.datasets import AnyPath
from rrdata.geometry import Warp
from rrdata.imaging import Canvas
from rrdata.transforms import resize
from rrdata.utils import FileError

YoloDataset = TypeVar("YoloDataset")


def add_fillduck(
    dataset: YoloDataset, roadmaps: AnyPath | None = None, **options: Unpack[FillDuckOptions]
) -> YoloDataset:
    """Make a dataset paste in every image that it loads, and return it.

    The hook is on `get_image_and_label`, so every mosaic tile passes through it, also after `close_mosaic`.

    Args:
        dataset: an Ultralytics YOLO or RT-DETR training dataset.
        roadmaps: as for `TrainingSamples`.
        options: see `rrdata.adapters.paster.FillDuckOptions`.
    """
    samples = TrainingSamples(dataset, options.get("class_map"), roadmaps)
    require_unhooked(dataset)
    paster = Paster(names=samples.numbering.names, **options)
    samples.numbering = paster.numbering or samples.numbering
    samples.classes = samples.numbering.classes
    vars(dataset)["get_image_and_label"] = _Hook(dataset, samples, paster)
    return dataset


class _Hook:
    def __init__(self, dataset: Any, samples: TrainingSamples, paster: Paster) -> None:
        self._dataset, self._samples, self._paster = dataset, samples, paster

    def __call__(self, index: int) -> dict[str, Any]:
        item = type(self._dataset).get_image_and_label(self._dataset, index)
        sample, size = self._samples[index], item["img"].shape[1::-1]
        if tuple(item["ori_shape"][::-1]) != sample.size:
            raise FileError(
                Path(item["im_file"]), None, "Ultralytics reads it at another size; save it again"
            )
        # Plan at the photo's size, where donors are large enough and not stretched, but over the pixels that
        # are loaded already, so that the photo is not decoded again.
        loaded = Canvas.of(cv2.cvtColor(item["img"], cv2.COLOR_BGR2RGB))
        sample = sample.edited(canvas=loaded.moved(Warp.resizing(size, sample.size), sample.size))
        pasted = self._paster.fillduck(sample, self._paster.draws.from_torch())
        added = self._paster.added(sample, resize(pasted, size))
        if added is None:
            return item
        boxes = as_shares(added.boxes, size)
        instances = item["instances"]
        instances.convert_bbox("xywh")
        instances.normalize(*size)
        instances.update(np.concatenate([instances.bboxes, boxes], dtype=instances.bboxes.dtype))
        item["cls"] = np.concatenate([item["cls"], added.labels[:, None]], dtype=item["cls"].dtype)
        item["img"] = cv2.cvtColor(added.image, cv2.COLOR_RGB2BGR)
        return item
