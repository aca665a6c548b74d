"""FillDuck alone, ahead of Ultralytics' own augmentation."""

from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import cv2
import numpy as np

from rrdata.adapters.paster import FillDuckOptions, Paster
from rrdata.adapters.ultralytics.samples import TrainingSamples, as_shares, require_unhooked
from rrdata.datasets import AnyPath
from rrdata.geometry import Floats, Ints, Pixels, Warp
from rrdata.imaging import Canvas
from rrdata.sample import NO_BOXES
from rrdata.transforms import resize
from rrdata.utils import FileError


def add_fillduck[YoloDataset](
    dataset: YoloDataset, roadmaps: AnyPath | None = None, **options: Unpack[FillDuckOptions]
) -> YoloDataset:
    """Make a dataset paste in every image that it loads, and return it.

    The hook is on `get_image_and_label`, and stays after `close_mosaic`. Every tile of a mosaic has pastes.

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
    hook, for_tiles = _Hook(dataset, samples, paster), copy(dataset)
    vars(dataset)["get_image_and_label"], vars(for_tiles)["get_image_and_label"] = hook, hook.tile
    for mosaic in _buffered_mosaics(vars(dataset)["transforms"]):
        mosaic.dataset = for_tiles
    return dataset


def _buffered_mosaics(step: Any) -> Iterator[Any]:
    if getattr(step, "buffer_enabled", False):
        yield step
    for inner in getattr(step, "transforms", ()):
        yield from _buffered_mosaics(inner)


class _Pasted(NamedTuple):
    image: Pixels  # BGR
    boxes: Floats  # as Ultralytics holds them
    labels: Ints


class _Hook:
    """Ultralytics fills its mosaics from a buffer of recent images, which keep their pastes while there."""

    def __init__(self, dataset: Any, samples: TrainingSamples, paster: Paster) -> None:
        self._dataset, self._samples, self._paster = dataset, samples, paster
        self._buffered: dict[int, _Pasted] = {}

    def __call__(self, index: int) -> dict[str, Any]:
        self._buffered.pop(index, None)
        return self.tile(index)

    def tile(self, index: int) -> dict[str, Any]:
        item = type(self._dataset).get_image_and_label(self._dataset, index)
        pasted = self._buffered.get(index)
        if pasted is None:
            pasted = self._buffered[index] = self._paste(index, item)
            for gone in self._buffered.keys() - set(self._dataset.buffer):
                del self._buffered[gone]
        instances = item["instances"]
        instances.convert_bbox("xywh")
        instances.normalize(*item["img"].shape[1::-1])
        instances.update(np.concatenate([instances.bboxes, pasted.boxes], dtype=instances.bboxes.dtype))
        item["cls"] = np.concatenate([item["cls"], pasted.labels[:, None]], dtype=item["cls"].dtype)
        item["img"] = pasted.image
        return item

    def _paste(self, index: int, item: dict[str, Any]) -> _Pasted:
        sample, size = self._samples[index], item["img"].shape[1::-1]
        if tuple(item["ori_shape"][::-1]) != sample.size:
            raise FileError(
                Path(item["im_file"]), None, "Ultralytics reads it at another size; save it again"
            )
        # Plan at the photo's size, where donors are large enough and not stretched, but over the pixels that
        # are loaded already, so that the photo is not decoded again.
        loaded = Canvas.of(cv2.cvtColor(item["img"], cv2.COLOR_BGR2RGB))
        sample = sample.edited(canvas=loaded.moved(Warp.resizing(size, sample.size), sample.size))
        result = self._paster.fillduck(sample, self._paster.draws.from_torch())
        added = self._paster.added(sample, resize(result, size))
        if added is None:
            return _Pasted(item["img"], NO_BOXES, sample.labels[:0])
        return _Pasted(
            cv2.cvtColor(added.image, cv2.COLOR_RGB2BGR), as_shares(added.boxes, size), added.labels
        )
